"""`suggestions.csv`, the one record of the labels that a user fills in, and the run's data with those labels."""

import dataclasses
import hashlib
import re
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

from sslspec.errors import InputError
from sslspec.io.array_conversion import UNKNOWN
from sslspec.io.labels import distinct_classes, find_classes, means_unknown
from sslspec.io.signals import Signals
from sslspec.io.tables import Table, read_table
from sslspec.runs.classification import job
from sslspec.runs.classification.classifier import Layout
from sslspec.runs.folder import read_record

TABLE = "suggestions.csv"
HEADINGS = ("source", "index", "label")
_CHECKSUM = re.compile(r"([0-9a-f]{16})\.png$")


class Answered(NamedTuple):
    config: ConfigDict
    own: Signals  # the run's data as it is now, with its own labels only
    changed: bool  # whether that differs from what the run learnt from
    signals: Signals  # with the table's labels too
    table: Table | None
    answers: int  # of the signals that the table labels
    offered: np.ndarray  # the rows that the table lists, with a label or without


def read_answers(workdir: Path, layout: Layout) -> Answered:
    """A name that is not yet a class, in any spelling, becomes one."""
    record = read_record(workdir)
    if record["command"] != "train":
        raise InputError(f"{workdir} holds a prediction; give the folder of a training run")
    config = ConfigDict(record["config"])
    own = job.load_data(config, layout)
    changed = own.fingerprint != record["fingerprint"]
    if not (workdir / TABLE).is_file():
        return Answered(config, own, changed, own, None, 0, np.empty(0, int))
    table = read_table(workdir / TABLE, HEADINGS)
    names, classes = table.text("label"), own.classes.tolist()
    known = find_classes(names, classes)
    new = [name for name, index in zip(names, known, strict=True) if index == UNKNOWN and not means_unknown(name)]
    # A class of an earlier round keeps its spelling.
    earlier = [layout.classes[index] for index in find_classes(new, layout.classes) if index != UNKNOWN]
    classes += distinct_classes(new + earlier)
    label, answers, offered = own.label.copy(), dict[int, int](), [np.empty(0, int)]
    for line, (index, rows) in enumerate(zip(find_classes(names, classes), rows_of(table, own), strict=True)):
        if isinstance(rows, str):
            if index != UNKNOWN:
                raise table.error(line, rows)
            continue
        offered.append(rows)
        if index == UNKNOWN:
            continue
        if changed and not _is_the_same(table, line, own, rows, config.data.path):
            raise table.error(
                line, f"{own.name_of(rows[0])} has changed since it was suggested; restore the file, or delete the line"
            )
        if (first := answers.setdefault(rows[0], index)) != index:
            raise table.error(line, f"an earlier line labels the same signal {classes[first]!r}; keep one of them")
        label[rows] = index
    signals = dataclasses.replace(own, label=label, classes=np.array(classes, str))
    return Answered(config, own, changed, signals, table, len(answers), np.concatenate(offered))


def picture_of(signals: Signals, row: int) -> str:
    """Named by the signal's checksum, which tells later whether its index still leads to the same signal."""
    return f"suggestions/{_checksum(signals, row)}.png"


def _checksum(signals: Signals, row: int) -> str:
    # Without the padding of series of unequal length, which grows when a longer one joins them.
    values = signals.x[row].T
    return hashlib.sha256(values[(values != values[-1]).any(1)].tobytes() + values[-1].tobytes()).hexdigest()[:16]


def rows_of(table: Table, signals: Signals) -> list[np.ndarray | str]:
    """Each line's rows, or why it has none. A file that was moved is found by its name, if no other has that."""
    by_path = {source.name: [number] for number, source in enumerate(signals.sources)}
    by_name: dict[str, list[int]] = {}
    for number, source in enumerate(signals.sources):
        by_name.setdefault(PurePath(source.name).name, []).append(number)

    def find(path: str, position: float) -> np.ndarray | str:
        found = by_path.get(path) or by_name.get(PurePath(path).name, [])
        if len(found) != 1:
            return f"this run's data has no source {path!r}; restore the file, or delete the line"
        rows = (signals.source == found[0]) & signals.main
        if not signals.sources[found[0]].whole:
            rows &= signals.index == position
        return np.flatnonzero(rows) if rows.any() else f"{path} has no signal at index {position:.15g}"

    return list(map(find, table.text("source"), table.numbers("index").tolist()))


def _is_the_same(table: Table, line: int, signals: Signals, rows: np.ndarray, data_path: str) -> bool:
    """Without a checksum, a file is trusted if it is one of several: then it may be the others that changed."""
    if signals.sources[signals.source[rows[0]]].whole:
        return True
    checksum = _CHECKSUM.search(table.text("picture")[line]) if "picture" in table else None
    return checksum[1] == _checksum(signals, rows[0]) if checksum else not Path(data_path).is_file()
