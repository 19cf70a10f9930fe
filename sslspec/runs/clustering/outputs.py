"""What a clustering run, or a prediction, leaves in its folder for the user."""

import contextlib
import logging
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.activity.units import format_frequency, format_place
from sslspec.errors import InputError
from sslspec.io.atomic import write_text
from sslspec.report import clustering_page
from sslspec.report.page_events import PackedWaterfall, page_events
from sslspec.results.assignments import Assignments
from sslspec.results.catalogue import Catalogue
from sslspec.results.emitters import EMITTERS_FILE, Emitter, summarise, what_it_is, write_emitters
from sslspec.results.events import Event, event_summary, named_events, write_events
from sslspec.results.names import (
    EMITTER_NAMES_FILE,
    NAMES_FILE,
    Names,
    names_in,
    read_emitter_names,
    read_names,
    write_emitter_names,
    write_names,
)
from sslspec.results.services import Services
from sslspec.results.splits import Parted, with_splits
from sslspec.results.store import Store, load_store, save_store
from sslspec.results.transmissions import TransmissionTable
from sslspec.runs.folder import model_of

_LISTED_NAMES, _LISTED_EMITTERS = 8, 20
_logger = logging.getLogger(__name__)


def automatic_names(catalogue: Catalogue, services: Services | None = None, model: str = "") -> Names:
    """Each cluster's name from its description. Emitters have names of their own only if they are listed."""
    described = catalogue.descriptions[: catalogue.k]
    occupied = tuple(description.occupied for description in described)
    names = Names(tuple(description.name for description in described), occupied, occupied, model=model)
    return _with_emitters(names, emitters_of(catalogue, services or Services()))


def emitters_of(catalogue: Catalogue, services: Services) -> list[Emitter] | None:
    table = catalogue.transmissions
    return None if table is None else summarise(table, catalogue.grid.recording.segments, services)


def write(
    folder: Path,
    catalogue: Catalogue,
    names: Names,
    occupancy_per_tile: bool,
    history: list[dict[str, float]],
    metrics: dict[str, Any],
    title: str,
    services: Services,
) -> list[str]:
    """Write every output, and return the closing lines. Edited names in `folder` are kept and applied."""
    with ThreadPoolExecutor(1) as other_core:  # zlib, which takes most of the time, lets another thread run
        learnt = other_core.submit(_learnt_for, folder, catalogue.events)
        emitters = other_core.submit(emitters_of, catalogue, services)
        page = clustering_page.page_content(catalogue, history, metrics, title)
    told = {one["emitter"]: "" for one in catalogue.events or ()}
    names = _with_emitters(names, emitters.result()).with_emitters(told)
    store = Store(Assignments.of(catalogue, occupancy_per_tile), names, page, emitters.result(), catalogue.events)
    # Names go first: should the run die in between, the next one finds names that equal its own.
    _write_names(
        folder, store, [name for name in (NAMES_FILE, EMITTER_NAMES_FILE) if not _is_edited(folder / name, store)]
    )
    if catalogue.transmissions is not None:
        catalogue.transmissions.write(folder)
    save_store(folder, store)
    return _draw(folder, store, learnt.result())


def redraw(folder: Path) -> list[str]:
    """Write the page and the tables again, with the names as they are now."""
    store = load_store(folder)
    _write_names(folder, store, [name for name in (NAMES_FILE, EMITTER_NAMES_FILE) if not (folder / name).exists()])
    return _draw(folder, store, _learnt_for(folder, store.events))


def _with_emitters(names: Names, emitters: list[Emitter] | None) -> Names:
    return names.with_emitters({row["emitter"]: row["listed_as"] for row in emitters or ()})


def _write_names(folder: Path, store: Store, files: list[str]) -> None:
    if NAMES_FILE in files:
        write_names(folder / NAMES_FILE, store.names)
    if EMITTER_NAMES_FILE in files and store.emitters is not None:
        named = zip(store.names.emitter_name, store.names.emitter_occupied, strict=True)
        about = {number: "not heard here" for number, (name, occupied) in enumerate(named) if name or not occupied}
        about = dict(sorted((about | {row["emitter"]: _about(row) for row in store.emitters}).items()))
        write_emitter_names(folder / EMITTER_NAMES_FILE, store.names, list(about), list(about.values()))


def _is_edited(path: Path, new: Store) -> bool:
    if not path.exists():
        return False
    try:
        old = load_store(path.parent)
        if (read_names if path.name == NAMES_FILE else read_emitter_names)(path, old.names) == old.names:
            return False
    except InputError:
        return True  # there is no telling, so the file stays
    if not np.array_equal(old.assignments.columns["cluster"], new.assignments.columns["cluster"]):
        _logger.warning(f"The clusters have changed since {path} was edited. It is kept: check it, or delete it.")
    return True


def _draw(folder: Path, store: Store, learnt: PackedWaterfall | None) -> list[str]:
    names, report, assignments = names_in(folder, store.names), folder / "report.html", store.assignments
    parted = None
    if store.emitters is None:
        lines, advice = _tile_summary(assignments, names), f"To rename clusters, edit {folder / NAMES_FILE}"
    else:
        table, emitters, names = parted = with_splits(TransmissionTable.read(folder), store.emitters, names)
        assignments = assignments.as_edited(table, names)
        write_emitters(folder, emitters, names, assignments.timezone)
        lines = _emitter_summary(emitters, names, folder)
        advice = f"To name kinds or emitters, edit {NAMES_FILE} or {EMITTER_NAMES_FILE} there"
    if store.events is not None:
        write_events(folder, events := named_events(store.events, names, assignments.timezone))
        lines = event_summary(events, folder) + lines
    assignments.write(folder, names)
    write_text(report, clustering_page.render(_page(folder, store, names, parted, learnt)))
    return [*lines, f"Open {report}. {advice} and run: sslspec report --workdir={folder}"]


def page_of(folder: Path, store: Store) -> dict[str, Any]:
    """What `clustering_page.render` takes, with the names as they are now."""
    names, learnt = names_in(folder, store.names), _learnt_for(folder, store.events)
    if store.emitters is None:
        return _page(folder, store, names, None, learnt)
    parted = with_splits(TransmissionTable.read(folder), store.emitters, names)
    return _page(folder, store, parted.names, parted, learnt)


def _page(
    folder: Path, store: Store, names: Names, parted: Parted | None, learnt: PackedWaterfall | None
) -> dict[str, Any]:
    data, model = store.page["data"] | clustering_page.names_data(names, store.names), model_of(folder)
    data |= clustering_page.emitters_data(parted, data) if parted else {}
    data |= {"occupancyPerTile": store.assignments.occupancy_per_tile, "model": model and model.name}
    if store.events is not None:
        data["events"] = page_events(store.events, data, learnt)
    return store.page | {"data": data}


def _learnt_for(folder: Path, events: list[Event] | None) -> PackedWaterfall | None:
    return learnt_waterfall(model_of(folder)) if events else None


def learnt_waterfall(model: Path | None) -> PackedWaterfall | None:
    """That of a model's own page, if its run is still there."""
    with contextlib.suppress(InputError):
        return PackedWaterfall(load_store(model).page["data"]) if model else None
    return None


def _about(emitter: Emitter) -> str:
    """Such as "433.92 MHz, 12 kHz, OOK PWM, 360/1,064 µs"."""
    if emitter["centre_hz"] is None:
        width = emitter["bandwidth_hz"]
        words = (
            [format_frequency(width, "Hz")]
            if width
            else [format_place(emitter["place_low"], emitter["place_high"], "bin", 1)]
        )
    else:
        width, low, high = emitter["bandwidth_hz"], emitter["freq_low_hz"], emitter["freq_high_hz"]
        low, high = (low, high) if high - low > 4 * width else (emitter["centre_hz"],) * 2
        words = [format_place(low, high, "Hz", max(width, (high - low) / 10) / 10), format_frequency(width, "Hz")]
    return ", ".join(filter(None, [*words, what_it_is(emitter)]))


def _emitter_summary(emitters: list[Emitter], names: Names, folder: Path) -> list[str]:
    cluster, number = (np.array([row[key] for row in emitters], int) for key in ("cluster", "emitter"))
    rows = zip(emitters, names.of_boxes(cluster, number), names.dismissed(cluster, number), strict=True)
    heard = [(row, name) for row, name, dismissed in rows if not dismissed]
    kinds, count = {row["cluster"] for row, _ in heard}, sum(row["transmissions"] for row, _ in heard)
    lines = [f"Transmissions: {count:,}. Emitters: {len(heard):,}. Kinds: {len(kinds):,}."]
    # What is unknown comes first, and then the strongest.
    shown = sorted(heard, key=lambda pair: (pair[0]["cluster"] >= 0, -pair[0]["peak_db"]))[:_LISTED_EMITTERS]
    about = {row["emitter"]: _about(row) for row, _ in shown}
    for row, name in sorted(shown, key=lambda pair: pair[0]["place"]):
        # An automatic name would only say the same again.
        told = name if not re.match(r"-?[\d.]+(–[\d.]+| to [\d.]+)? [kMG]?Hz, |bins? \d", name) else ""
        figures = f"{row['peak_db']:6.1f} dB  on {row['duty_cycle']:6.1%}  {row['transmissions']:>5,}×"
        words = [f"{row['emitter']:>4}", about[row["emitter"]].ljust(max(map(len, about.values()))), figures, told]
        lines.append("  ".join([*words, "not listed" * (row["listed"] is False)]).rstrip())
    return lines + (
        [f"  and {len(heard) - len(shown):,} more in {folder / EMITTERS_FILE}"] if len(heard) > len(shown) else []
    )


def _tile_summary(assignments: Assignments, names: Names) -> list[str]:
    tiles = assignments.named(names)
    count, clusters = len(tiles["cluster"]), len(np.unique(tiles["cluster"][tiles["cluster"] >= 0]))
    on_air = Counter(tiles["name"][tiles["occupied"] | (tiles["cluster"] < 0)].tolist())
    lines = [f"Tiles: {count:,}, {tiles['occupied'].mean():.0%} of them occupied. Clusters: {clusters}."]
    lines += [f"  {size / count:6.1%}  {name}" for name, size in on_air.most_common(_LISTED_NAMES)]
    return lines + ([f"  and {len(on_air) - _LISTED_NAMES} more"] if len(on_air) > _LISTED_NAMES else [])
