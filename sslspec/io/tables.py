"""Read tables as people and spreadsheets save them, and write CSV that is safe to open in a spreadsheet."""

import codecs
import csv
import dataclasses
import functools
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.errors import InputError
from sslspec.io.atomic import open_atomic
from sslspec.io.numbers import decimal_mark, is_number, parse_number
from sslspec.io.text import read_lines

_SEPARATORS = "\t;|, "  # a later one may also stand inside the cells of an earlier one
_SAMPLE_LINES = 60
_SAMPLE_CELLS = 20_000
_CHUNK_ROWS = 16_384
_TEXT = np.dtypes.StringDType()
_FORMULA = r"['\s]*[=+\-@]"  # apostrophes count too, so that the one we add can be told from the user's own
_UNPRINTABLE = re.compile(r"\x1b\[[\d;]*m|[\0-\x08\x0e-\x1f\x7f]")  # a terminal's colours, and control codes
_PLAIN_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """Cells as text. A column is named by its heading or its position."""

    path: Path
    header: tuple[str, ...]  # in lower case with underscores; empty if the table has none
    cells: np.ndarray  # str (rows, columns); short rows are filled with ""
    lines: np.ndarray  # (rows,) each row's line in the file
    headings: tuple[str, ...] = ()  # the header as it was written

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, heading: str) -> bool:
        return heading in self.header

    def text(self, column: str | int) -> list[str]:
        guarded = re.compile("'" + _FORMULA)
        cells = (cell[1:] if guarded.match(cell) else cell for cell in self._column(column).tolist())
        return [same_spelling(cell) for cell in cells]

    def numbers(self, column: str | int | slice) -> np.ndarray:
        """float64 (rows,), or (rows, columns) for a slice. NaN where a cell is empty."""
        cells = self._column(column)
        if self._mark != ",":
            try:
                return np.where(cells == "", "nan", cells).astype(np.float64)
            except ValueError:
                pass
        values = np.empty(cells.shape)
        for place, cell in np.ndenumerate(cells):
            try:
                values[place] = parse_number(cell, self._mark)
            except ValueError as error:
                raise self.error(place[0], f"{column} {error}" if isinstance(column, str) else str(error)) from None
        return values

    def integers(self, column: str | int) -> np.ndarray:
        values = self.numbers(column)
        wrong = np.flatnonzero(~(np.abs(values) < 2**53) | (values != np.round(values)))
        if len(wrong):
            raise self.error(int(wrong[0]), f"{column} must be a whole number, not {self._column(column)[wrong[0]]!r}")
        return values.astype(np.int64)

    def flags(self, column: str | int) -> np.ndarray:
        """bool (rows,) from 1 and 0, true and false, or yes and no."""
        words = {"true": 1, "yes": 1, "y": 1, "false": 0, "no": 0, "n": 0}
        cells = self.text(column)
        values = [parse_number(cell, ".") if is_number(cell) else words.get(cell.lower()) for cell in cells]
        for row, value in enumerate(values):
            if value not in (0, 1):
                raise self.error(row, f"{column} must be 0 or 1, not {cells[row]!r}")
        return np.array(values, bool)

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {cause}")

    def _column(self, column: str | int | slice) -> np.ndarray:
        if isinstance(column, str) and column not in self.header:
            raise InputError(f"{self.path} has no column {column!r}")
        return self.cells[:, self.header.index(column) if isinstance(column, str) else column]

    @functools.cached_property
    def _mark(self) -> str:
        return decimal_mark(self.cells.flat[:_SAMPLE_CELLS].tolist())


def read_table(path: Path, columns: Sequence[str] = (), *, any_of: Sequence[Sequence[str]] = ()) -> Table:
    """Read a table with any separator, leaving out empty rows and whatever stands above the header.

    The header is the first row that holds all of `columns`, or all of one of the sets in `any_of`. With neither, the
    table starts at its first row of mostly numbers, and a full row of words just above that is its header.
    """
    wanted = [columns] if columns else list(any_of)
    lines = read_lines(path)
    sample = list(itertools.islice(lines, _SAMPLE_LINES))
    separator = _header_separator(path, sample, wanted) if wanted else separator_of(sample)
    rows = split_rows(path, itertools.chain(sample, lines), separator)
    header: list[str] = []
    headings = header
    for line, cells in rows:
        if not wanted and _mostly_numbers(cells):
            rows = itertools.chain([(line, cells)], rows)
            header = header if len(header) >= len(cells) else []
            break
        headings, header = cells, [_heading(cell) for cell in cells]
        if _holds(header, wanted):
            break
    else:
        raise InputError(f"{path} holds no rows of numbers")

    chunks, numbers = [], []
    for chunk in itertools.batched(rows, _CHUNK_ROWS):
        width = max(len(cells) for _, cells in chunk)
        for line, cells in chunk if wanted and width > len(header) else ():
            if len(cells) > len(header):
                raise InputError(f"{path}, line {line}: more cells than headings; put quotes around {separator!r}")
        chunks.append(np.array([cells + [""] * (width - len(cells)) for _, cells in chunk], _TEXT))
        numbers.append(np.array([line for line, _ in chunk]))
    table = np.full((sum(map(len, chunks)), max([len(header), *(part.shape[1] for part in chunks)])), "", _TEXT)
    for index, part in enumerate(chunks):
        table[index * _CHUNK_ROWS :][: len(part), : part.shape[1]] = part
    return Table(
        path, tuple(header), table, np.concatenate([np.zeros(0, int), *numbers]), tuple(headings[: len(header)])
    )


def same_spelling(text: str) -> str:
    """One form for texts that look alike but were typed on different systems."""
    return unicodedata.normalize("NFC", _UNPRINTABLE.sub("", text)).replace("\xa0", " ")


def separator_of(sample: Sequence[str]) -> str:
    """The separator of a table of numbers, from its first lines."""

    def numbers_found(separator: str) -> int:
        rows = [_cells(line[:2000], separator) for line in sample]
        return sum(_mostly_numbers(cells) for cells in rows if len(cells) > 1)

    found = {separator: numbers_found(separator) for separator in _SEPARATORS}
    return next((separator for separator, count in found.items() if 2 * count > max(found.values())), ",")


def split_rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, as its line number and its cells, without the empty cells at its end."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: not a table ({error})") from None


def write_table(
    path: Path, columns: Mapping[str, Any] | Iterable[Mapping[str, Any]], *, editable: bool = False
) -> None:
    """Write a CSV whole or not at all, from a dict of columns or from a stream of such dicts.

    NaN and None become empty cells and booleans 0 or 1. Text that a spreadsheet would run as a formula gets a leading
    apostrophe, which `Table.text` takes off again. A table that is `editable` starts with a byte-order mark, without
    which Excel misreads UTF-8.
    """
    import polars as pl

    def series(heading: str, values: Any) -> pl.Series:
        if isinstance(values, np.ndarray) and values.dtype.kind not in "biuf":
            values = values.tolist()
        column = pl.Series(heading, values, strict=False)
        if column.dtype == pl.Boolean:
            return column.cast(pl.UInt8)
        if column.dtype.is_float():
            return column.fill_nan(None)
        if column.dtype != pl.String:
            return column
        formula = column.str.contains("^" + _FORMULA) & ~column.str.contains(_PLAIN_NUMBER)
        return pl.select(pl.when(formula).then("'" + column).when(column != "").then(column).alias(heading)).to_series()

    with open_atomic(path) as file:
        file.write(codecs.BOM_UTF8 if editable else b"")
        for index, chunk in enumerate([columns] if isinstance(columns, Mapping) else columns):
            frame = pl.DataFrame([series(heading, values) for heading, values in chunk.items()])
            for start in range(0, max(len(frame), 1), _CHUNK_ROWS):
                file.write(frame.slice(start, _CHUNK_ROWS).write_csv(include_header=index + start == 0).encode())


def _header_separator(path: Path, sample: Sequence[str], wanted: Sequence[Sequence[str]]) -> str:
    for line, separator in itertools.product(sample, _SEPARATORS):
        if _holds([_heading(cell) for cell in _cells(line, separator)], wanted):
            return separator
    raise InputError(f"{path} needs a header with the columns {' or '.join(', '.join(names) for names in wanted)}")


def _cells(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    except csv.Error:
        return []


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def _holds(header: Sequence[str], wanted: Sequence[Sequence[str]]) -> bool:
    return any(set(names) <= set(header) for names in wanted)


def _mostly_numbers(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells[:50] if cell and cell.lower() not in ("nan", "?")]
    return 2 * sum(map(is_number, filled)) > len(filled)
