"""What kinds and emitters are called and whether they count as occupied: the tables that the user edits."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sslspec.errors import InputError
from sslspec.io.tables import read_table, write_table

NAMES_FILE = "names.csv"
EMITTER_NAMES_FILE = "emitter_names.csv"
SPLITS_FILE = "splits.csv"
UNKNOWN_NAME = "unknown"
_MEASURES = ("centre_hz", "bandwidth_hz", "mean_db", "duration", "symbol_rate_hz")  # that an emitter can be split by
_FORMAT = 1  # a names.csv without a `format` column is of the first format


class Split(NamedTuple):
    """An emitter's transmissions whose `measure` is `above` a value are an emitter of their own."""

    number: int
    emitter: int
    measure: str
    above: float
    name: str
    occupied: bool


@dataclasses.dataclass(frozen=True)
class Names:
    """In the methods, `cluster` and `emitter` are arrays, with -1 for an unknown kind and for no emitter."""

    name: tuple[str, ...]  # these three have an entry per cluster
    occupied: tuple[bool, ...]
    found_occupied: tuple[bool, ...]  # as the run found it, before any edit
    emitter_name: tuple[str, ...] = ()  # these two have one per emitter; without a name it takes its kind's
    emitter_occupied: tuple[bool, ...] = ()
    model: str = ""  # whose clusters these are; format 1 does not say
    splits: tuple[Split, ...] = ()

    def of_tiles(self, cluster: np.ndarray) -> np.ndarray:
        return np.array([*self.name, UNKNOWN_NAME], object)[cluster]

    def of_boxes(self, cluster: np.ndarray, emitter: np.ndarray) -> np.ndarray:
        own = np.array([*self.emitter_name, ""], object)[emitter]
        return np.where(own != "", own, self.of_tiles(cluster))

    def dismissed(self, cluster: np.ndarray, emitter: np.ndarray) -> np.ndarray:
        """Whether the user has set the kind or the emitter to unoccupied."""
        kinds = np.array([*(np.less(self.occupied, self.found_occupied)), False], bool)
        return kinds[cluster] | ~np.array([*self.emitter_occupied, True], bool)[emitter]

    def tile_occupancy(self, cluster: np.ndarray, detected: np.ndarray, occupancy_per_tile: bool) -> np.ndarray:
        """A tile follows its cluster, or with `occupancy_per_tile` the detector unless the user has overruled it."""
        follows_cluster = np.not_equal(self.occupied, self.found_occupied) | (not occupancy_per_tile)
        return np.where(np.append(follows_cluster, False)[cluster], np.append(self.occupied, False)[cluster], detected)

    def with_emitters(self, listed_as: Mapping[int, str]) -> "Names":
        """With room for these emitters, which take the given names unless they have one."""
        count = max([len(self.emitter_name), *(number + 1 for number in listed_as)])
        names = (*self.emitter_name, *[""] * count)[:count]
        return dataclasses.replace(
            self,
            emitter_name=tuple(name or listed_as.get(number, "") for number, name in enumerate(names)),
            emitter_occupied=(*self.emitter_occupied, *[True] * count)[:count],
        )

    def with_parts(self) -> "Names":
        """With the part that each split makes as one more emitter."""
        return dataclasses.replace(
            self,
            emitter_name=(*self.emitter_name, *(split.name for split in self.splits)),
            emitter_occupied=(*self.emitter_occupied, *(split.occupied for split in self.splits)),
        )

    def to_json(self) -> dict[str, Any]:
        fields = dataclasses.asdict(self).items()
        content = {"format": _FORMAT} | {key: value if key == "model" else list(value) for key, value in fields}
        return content | {"splits": [split._asdict() for split in self.splits]}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Names":
        _check_format(content["format"], "the saved list of names")
        lists = {key: tuple(value) for key, value in content.items() if isinstance(value, list)}
        lists["splits"] = tuple(Split(**split) for split in lists.get("splits", ()))
        return cls(**lists, model=content.get("model", ""))


def names_in(folder: Path, defaults: Names) -> Names:
    """The names as the tables in a run's folder give them now."""
    names = read_emitter_names(folder / EMITTER_NAMES_FILE, read_names(folder / NAMES_FILE, defaults))
    return read_splits(folder / SPLITS_FILE, names)


def read_names(path: Path, defaults: Names) -> Names:
    """The kinds' names in the file. A cluster keeps its defaults where the file, its row or a cell is missing."""
    name, occupied = list(defaults.name), list(defaults.occupied)
    for cluster, text, flag in _rows(path, "cluster", len(name), defaults.model):
        name[cluster], occupied[cluster] = text or name[cluster], occupied[cluster] if flag is None else flag
    return dataclasses.replace(defaults, name=tuple(name), occupied=tuple(occupied))


def read_emitter_names(path: Path, defaults: Names) -> Names:
    """Likewise for emitters, except that an empty name gives an emitter its kind's again."""
    name, occupied = list(defaults.emitter_name), list(defaults.emitter_occupied)
    for emitter, text, flag in _rows(path, "emitter", len(name), defaults.model):
        name[emitter], occupied[emitter] = text, occupied[emitter] if flag is None else flag
    return dataclasses.replace(defaults, emitter_name=tuple(name), emitter_occupied=tuple(occupied))


def read_splits(path: Path, defaults: Names) -> Names:
    """The file, if there is one, lists all the splits."""
    if not path.exists():
        return defaults
    table = read_table(path, ("split", "emitter", "measure", "above", "name"))
    rules = zip(table.integers("emitter").tolist(), table.text("measure"), table.numbers("above").tolist(), strict=True)
    splits = tuple(
        Split(number, *rule, name, flag is not False)
        for (number, name, flag), rule in zip(_rows(path, "split", 2**31, defaults.model), rules, strict=True)
    )
    for row, split in enumerate(splits):
        if split.measure not in _MEASURES or not np.isfinite(split.above):
            raise table.error(row, f"a split needs a number under above, and a measure from {', '.join(_MEASURES)}")
        if not 0 <= split.emitter < len(defaults.emitter_name):
            raise table.error(row, f"there is no emitter {split.emitter} to split")
    return dataclasses.replace(defaults, splits=splits)


def write_splits(path: Path, names: Names) -> None:
    headings = ("split", *Split._fields[1:])
    columns = {heading: [split[place] for split in names.splits] for place, heading in enumerate(headings)}
    write_table(path, columns, editable=True)


def write_names(path: Path, names: Names) -> None:
    columns = {"cluster": range(len(names.name)), "name": names.name, "occupied": names.occupied}
    write_table(path, columns | ({"model": [names.model] * len(names.name)} if names.model else {}), editable=True)


def write_emitter_names(path: Path, names: Names, emitters: Sequence[int], about: Sequence[str]) -> None:
    """A row for each of the `emitters`, with a few words `about` it to know it by."""
    columns = {
        "emitter": list(emitters),
        "name": [names.emitter_name[number] for number in emitters],
        "occupied": [names.emitter_occupied[number] for number in emitters],
        "about": list(about),
        "model": [names.model] * len(emitters),
    }
    write_table(path, columns, editable=True)


def _rows(path: Path, key: str, count: int, model: str) -> Iterator[tuple[int, str, bool | None]]:
    if not path.exists():
        return
    table = read_table(path, (key, "name"))
    if "format" in table and len(table):
        _check_format(int(table.integers("format").max()), str(path))
    if "model" in table and (others := set(table.text("model")) - {"", model}):
        raise InputError(
            f"{path} names the {key}s of another model ({min(others)}), whose numbers mean something else here; "
            "delete it and run sslspec report to get this run's own"
        )
    flags: dict[int, bool] = {}
    if "occupied" in table:
        given = np.flatnonzero(np.array(table.text("occupied"), str) != "")
        filled = dataclasses.replace(table, cells=table.cells[given], lines=table.lines[given])
        flags = dict(zip(given.tolist(), filled.flags("occupied").tolist(), strict=True))
    seen: dict[int, int] = {}
    for row, (number, text) in enumerate(zip(table.integers(key).tolist(), table.text("name"), strict=True)):
        if not 0 <= number < count:
            raise table.error(row, f"there is no {key} {number}; this run has {key}s 0 to {count - 1}")
        if seen.setdefault(number, row) != row:
            raise table.error(row, f"{key} {number} is on line {table.lines[seen[number]]} too; keep one of them")
        yield number, text, flags.get(row)


def _check_format(version: int, what: str) -> None:
    if version > _FORMAT:
        raise InputError(f"{what} has format {version}, but this sslspec reads only up to {_FORMAT}; upgrade sslspec")
