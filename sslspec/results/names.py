"""What clusters are called and whether they count as occupied: `names.csv`, which the user edits."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.errors import InputError
from sslspec.io.tables import read_table, write_table

NAMES_FILE = "names.csv"
UNKNOWN_NAME = "unknown"
_FORMAT = 1  # a names.csv without a `format` column is of the first format


@dataclasses.dataclass(frozen=True)
class Names:
    """Each field has an entry per cluster. In the methods, `cluster` is (tiles,), with -1 for an unknown tile."""

    name: tuple[str, ...]
    occupied: tuple[bool, ...]
    found_occupied: tuple[bool, ...]  # as the run found it, before any edit

    def of_tiles(self, cluster: np.ndarray) -> np.ndarray:
        return np.array([*self.name, UNKNOWN_NAME], object)[cluster]

    def tile_occupancy(self, cluster: np.ndarray, detected: np.ndarray, occupancy_per_tile: bool) -> np.ndarray:
        """A tile follows its cluster, or with `occupancy_per_tile` the detector unless the user has overruled it."""
        follows_cluster = np.not_equal(self.occupied, self.found_occupied) | (not occupancy_per_tile)
        return np.where(np.append(follows_cluster, False)[cluster], np.append(self.occupied, False)[cluster], detected)

    def to_json(self) -> dict[str, Any]:
        return {"format": _FORMAT} | {field: list(values) for field, values in dataclasses.asdict(self).items()}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Names":
        _check_format(content["format"], "the saved list of names")
        return cls(*(tuple(content[field.name]) for field in dataclasses.fields(cls)))


def read_names(path: Path, defaults: Names) -> Names:
    """The names in the file. A cluster keeps its defaults where the file, its row or a cell is missing."""
    if not path.exists():
        return defaults
    table = read_table(path, ("cluster", "name"))
    if "format" in table and len(table):
        _check_format(int(table.integers("format").max()), str(path))
    name, occupied = list(defaults.name), np.array(defaults.occupied)
    seen: dict[int, int] = {}
    clusters = table.integers("cluster")
    for row, (cluster, text) in enumerate(zip(clusters.tolist(), table.text("name"), strict=True)):
        if not 0 <= cluster < len(name):
            raise table.error(row, f"there is no cluster {cluster}; this run has clusters 0 to {len(name) - 1}")
        if seen.setdefault(cluster, row) != row:
            raise table.error(row, f"cluster {cluster} is on line {table.lines[seen[cluster]]} too; keep one of them")
        name[cluster] = text or name[cluster]
    if "occupied" in table:
        given = np.flatnonzero(np.array(table.text("occupied"), str) != "")
        filled = dataclasses.replace(table, cells=table.cells[given], lines=table.lines[given])
        occupied[clusters[given]] = filled.flags("occupied")
    return dataclasses.replace(defaults, name=tuple(name), occupied=tuple(occupied.tolist()))


def write_names(path: Path, names: Names) -> None:
    write_table(
        path, {"cluster": range(len(names.name)), "name": names.name, "occupied": names.occupied}, editable=True
    )


def _check_format(version: int, what: str) -> None:
    if version > _FORMAT:
        raise InputError(f"{what} has format {version}, but this sslspec reads only up to {_FORMAT}; upgrade sslspec")
