"""A series in each row of a text table: the UCR archive's files, and tables with a header such as Epileptic Seizure
Recognition's."""

import re
from pathlib import Path

import numpy as np

from sslspec.errors import InputError
from sslspec.io.labels import class_order, distinct_classes, means_unknown
from sslspec.io.numbers import is_number, is_word
from sslspec.io.signals import Signals
from sslspec.io.tables import Table, read_table

_LABEL_HEADINGS = ("label", "class", "y", "target")
_GROUP_HEADINGS = ("group", "subject")
_ID_HEADING = re.compile(r"|id|index|unnamed(_0)?|column_a")
_FOOTERS = ("total", "totals", "sum", "mean", "average")
_SAMPLE_ROWS = 20
_EPILEPSY_LENGTH = 178
_EPILEPSY_CHUNK = re.compile(r"X\d+\.(.+)", re.IGNORECASE)  # X21.V1.791 is chunk 21 of the recording V1.791


def read_series_table(path: Path) -> Signals:
    table = read_table(path)
    last = table.row(-1)
    if last[0].lower() in _FOOTERS or not any(last[1:]):
        raise table.error(-1, f"the last row, which starts with {last[0][:40]!r}, is no series; delete it")
    if table.header:
        return _read_by_headings(table)
    values = table.numbers(slice(1, None))
    if _is_numbered_header(table, values):
        raise table.error(0, "this looks like a header of column numbers; delete it, or name the class column label")
    names = _class_names(table, 0)
    # In the UCR archive, whose classes are numbers, -1 is one of them.
    found = {name for name in set(names) if name == "-1" or not means_unknown(name)}
    classes = distinct_classes(class_order(found)) if all(map(is_number, found)) else None
    return Signals.from_arrays(values, names, classes=classes, source=str(path))


def _read_by_headings(table: Table) -> Signals:
    """Columns of words, and those headed as ids, hold no values."""
    header, source = table.header, str(table.path)
    if table.cells.shape[1] > len(header):
        raise table.error(int(np.argmax(np.array(table.text(-1)) != "")), "more cells than headings")
    label_at, group_at = _find(header, _LABEL_HEADINGS), _find(header, _GROUP_HEADINGS)
    ids = [i for i, heading in enumerate(header) if _ID_HEADING.fullmatch(heading)]
    stems = [heading.rstrip("0123456789_") for heading in header[:2]]
    if label_at is None and stems[0] != stems[-1] and 0 not in (group_at, *ids):
        label_at = 0
    first_rows = map(table.row, range(min(len(table), _SAMPLE_ROWS)))
    ids += [i for i, cells in enumerate(zip(*first_rows, strict=True)) if all(map(is_word, cells))]
    if not (columns := sorted(set(range(len(header))) - {label_at, group_at, *ids})):
        raise InputError("no column holds values")
    runs = np.split(columns, np.flatnonzero(np.diff(columns) > 1) + 1)
    values = np.hstack([table.numbers(slice(run[0], run[-1] + 1)) for run in runs])
    names = None if label_at is None else _class_names(table, label_at)
    group = None if group_at is None else table.text(group_at)
    for column in ids:
        if all(chunks := [_EPILEPSY_CHUNK.fullmatch(cell) for cell in table.text(column)]):
            group = [chunk[1] for chunk in chunks if chunk]
    if names and "y" in header and len(columns) == _EPILEPSY_LENGTH and set(names) <= {"", *"12345"}:
        seizures = [name and ("seizure" if name == "1" else "no seizure") for name in names]
        return Signals.from_arrays(values, seizures, classes=["no seizure", "seizure"], group=group, source=source)
    return Signals.from_arrays(values, names, group=group, source=source)


def _is_numbered_header(table: Table, values: np.ndarray) -> bool:
    """Whether the first row is 0, 1, 2, ..., as pandas writes above measurements."""
    numbers = [cell for cell in table.row(0) if cell]
    counts = len(numbers) > 4 and numbers == list(map(str, range(len(numbers))))
    return counts and bool(np.any(values > np.floor(values)))


def _find(header: tuple[str, ...], headings: tuple[str, ...]) -> int | None:
    return next((header.index(heading) for heading in headings if heading in header), None)


def _class_names(table: Table, column: int) -> list[str]:
    """1, 1.0 and 1.0000e+00 are one class."""
    try:
        numbers = table.numbers(column)
    except InputError:
        return table.text(column)
    if (wrong := np.isinf(numbers) | (numbers > np.floor(numbers))).any():
        row = int(wrong.argmax())
        raise table.error(row, f"column {column + 1} must hold the class (empty if unknown), not {numbers[row]:g}")
    return ["" if np.isnan(number) else str(int(number)) for number in numbers]
