"""What a clustering run, or a prediction, leaves in its folder for the user."""

import logging
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.errors import InputError
from sslspec.io.atomic import write_text
from sslspec.report import clustering_page
from sslspec.results.assignments import Assignments
from sslspec.results.catalogue import Catalogue
from sslspec.results.names import NAMES_FILE, Names, read_names, write_names
from sslspec.results.store import Store, load_store, save_store

_LISTED_NAMES = 8
_logger = logging.getLogger(__name__)


def automatic_names(catalogue: Catalogue) -> Names:
    """Each cluster's name from its description. A cluster is occupied if most of its tiles are."""
    known = catalogue.cluster >= 0
    balance = np.bincount(catalogue.cluster[known], np.where(catalogue.detected[known], 1, -1), catalogue.k)
    occupied = tuple((balance > 0).tolist())
    return Names(tuple(description.name for description in catalogue.descriptions[: catalogue.k]), occupied, occupied)


def write(
    folder: Path,
    catalogue: Catalogue,
    names: Names,
    occupancy_per_tile: bool,
    history: list[dict[str, float]],
    metrics: dict[str, Any],
    title: str,
) -> list[str]:
    """Write every output, and return the closing lines. An edited `names.csv` in `folder` is kept and applied."""
    page = clustering_page.page_content(catalogue, history, metrics, title)
    store = Store(Assignments.of(catalogue, occupancy_per_tile), names, page)
    # Names go first: should the run die in between, the next one finds a names.csv that equals its own.
    if not _is_edited(folder, store):
        write_names(folder / NAMES_FILE, names)
    save_store(folder, store)
    return _draw(folder, store)


def redraw(folder: Path) -> list[str]:
    """Write `report.html` and `assignments.csv` again, with `names.csv` as it is now."""
    store = load_store(folder)
    if not (folder / NAMES_FILE).exists():
        write_names(folder / NAMES_FILE, store.names)
    return _draw(folder, store)


def _is_edited(folder: Path, new: Store) -> bool:
    path = folder / NAMES_FILE
    if not path.exists():
        return False
    try:
        old = load_store(folder)
        if read_names(path, old.names) == old.names:
            return False
    except InputError:
        return True  # there is no telling, so the file stays
    if not np.array_equal(old.assignments.columns["cluster"], new.assignments.columns["cluster"]):
        _logger.warning(f"The clusters have changed since {path} was edited. It is kept: check it, or delete it.")
    return True


def _draw(folder: Path, store: Store) -> list[str]:
    names, report = read_names(folder / NAMES_FILE, store.names), folder / "report.html"
    store.assignments.write(folder, names)
    write_text(report, clustering_page.render(store.page, names, store.assignments.occupancy_per_tile))
    return [
        *_summary(store.assignments, names),
        f"Open {report}. To rename clusters, edit {folder / NAMES_FILE} and run: sslspec report --workdir={folder}",
    ]


def _summary(assignments: Assignments, names: Names) -> list[str]:
    tiles = assignments.named(names)
    count, clusters = len(tiles["cluster"]), len(np.unique(tiles["cluster"][tiles["cluster"] >= 0]))
    on_air = Counter(tiles["name"][tiles["occupied"] | (tiles["cluster"] < 0)].tolist())
    lines = [f"Tiles: {count:,}, {tiles['occupied'].mean():.0%} of them occupied. Clusters: {clusters}."]
    lines += [f"  {size / count:6.1%}  {name}" for name, size in on_air.most_common(_LISTED_NAMES)]
    return lines + ([f"  and {len(on_air) - _LISTED_NAMES} more"] if len(on_air) > _LISTED_NAMES else [])
