"""Read tables as people and spreadsheets save them, and write CSV that is safe to open in a spreadsheet."""

import codecs
import dataclasses
import functools
import itertools
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sslspec.errors import InputError
from sslspec.io.atomic import open_atomic
from sslspec.io.cells import SEPARATORS, mostly_numbers, read_cells, separator_of, split_line
from sslspec.io.numbers import decimal_mark, is_number, parse_number
from sslspec.io.text import read_lines

if TYPE_CHECKING:
    import polars as pl

_SAMPLE_LINES = 60
_SAMPLE_CELLS = 20_000
_CHUNK_ROWS = 16_384
_FORMULA = r"['\s]*[=+\-@]"  # apostrophes count too, so that the one we add can be told from the user's own
_UNPRINTABLE = re.compile(r"\x1b\[[\d;]*m|[\0-\x08\x0e-\x1f\x7f]")  # a terminal's colours, and control codes
_PLAIN_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """Cells as text. A column is named by its heading or its position."""

    path: Path
    header: tuple[str, ...]  # in lower case with underscores; empty if the table has none
    texts: "pl.Series"  # of all cells
    cells: np.ndarray  # (rows, columns) places in `texts`; short rows are filled with that of an empty cell
    lines: np.ndarray  # (rows,) each row's line in the file
    headings: tuple[str, ...] = ()  # the header as it was written

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, heading: str) -> bool:
        return heading in self.header

    def rows(self, which: np.ndarray) -> "Table":
        return dataclasses.replace(self, cells=self.cells[which], lines=self.lines[which])

    def row(self, index: int) -> list[str]:
        return self.texts.gather(self.cells[index]).to_list()

    def text(self, column: str | int) -> list[str]:
        cells = self.texts.gather(self._column(column)).str.replace(f"^'({_FORMULA})", "$1")
        return [same_spelling(cell) for cell in cells.to_list()]

    def numbers(self, column: str | int | slice) -> np.ndarray:
        """float64 (rows,), or (rows, columns) for a slice. NaN where a cell is empty."""
        import polars as pl

        places = self._column(column)
        plain = cells = self.texts.gather(places.ravel())
        if self._mark == ",":  # then a point groups thousands, which polars does not know
            plain = cells.str.replace_many([".", ","], ["_", "."])
        parsed = plain.cast(pl.Float64, strict=False)
        values, known = parsed.to_numpy(writable=True), dict[str, float]()
        others = (parsed.is_null() & (cells != "")).arg_true()
        for place, cell in zip(others.to_list(), cells.gather(others).to_list(), strict=True):
            try:
                values[place] = known[cell] if cell in known else known.setdefault(cell, parse_number(cell, self._mark))
            except ValueError as error:
                row = int(np.unravel_index(place, places.shape)[0])
                raise self.error(row, f"{column} {error}" if isinstance(column, str) else str(error)) from None
        return values.reshape(places.shape)

    def integers(self, column: str | int) -> np.ndarray:
        values = self.numbers(column)
        wrong = np.flatnonzero(~(np.abs(values) < 2**53) | (values != np.round(values)))
        if len(wrong):
            raise self.error(int(wrong[0]), f"{column} must be a whole number, not {self.text(column)[wrong[0]]!r}")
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
        return decimal_mark(self.texts.gather(self.cells.flat[:_SAMPLE_CELLS]).to_list())


def read_table(path: Path, columns: Sequence[str] = (), *, any_of: Sequence[Sequence[str]] = ()) -> Table:
    """Read a table with any separator, leaving out empty rows and whatever stands above the header.

    The header is the first row that holds all of `columns`, or all of one of the sets in `any_of`. With neither, the
    table starts at its first row of mostly numbers, and a full row of words just above that is its header.
    """
    wanted = [columns] if columns else list(any_of)
    sample = list(itertools.islice(read_lines(path), _SAMPLE_LINES))
    separator = _header_separator(path, sample, wanted) if wanted else separator_of(sample)
    found, headings = read_cells(path, separator), list[str]()
    for first in range(len(found.lines)):
        if _holds(headings, wanted):
            break
        cells = found.row(first)
        if not wanted and mostly_numbers(cells):
            headings = headings if len(headings) >= len(cells) else []
            break
        headings = cells
    else:
        if not _holds(headings, wanted):
            raise InputError(f"{path} holds no rows of numbers")
        first = len(found.lines)

    starts, counts, lines = found.starts[first:, None], found.counts[first:, None], found.lines[first:]
    if wanted and len(long := lines[counts[:, 0] > len(headings)]):
        raise InputError(f"{path}, line {long[0]}: more cells than headings; put quotes around {separator!r}")
    column = np.arange(counts.max(initial=len(headings)), dtype=np.uint32)
    places = np.where(column < counts, starts.astype(np.uint32) + column, len(found.texts) - 1)
    return Table(path, tuple(map(_heading, headings)), found.texts, places, lines, tuple(headings))


def same_spelling(text: str) -> str:
    """One form for texts that look alike but were typed on different systems."""
    return unicodedata.normalize("NFC", _UNPRINTABLE.sub("", text)).replace("\xa0", " ")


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
        return pl.Series(heading, values, strict=False)

    text = pl.col(pl.String)
    formula = text.str.contains("^" + _FORMULA) & ~text.str.contains(_PLAIN_NUMBER)
    as_cells = (
        pl.col(pl.Boolean).cast(pl.UInt8),
        pl.col(pl.Float32, pl.Float64).fill_nan(None),
        pl.when(formula).then("'" + text).when(text != "").then(text).name.keep(),
    )
    with open_atomic(path) as file:
        file.write(codecs.BOM_UTF8 if editable else b"")
        for index, chunk in enumerate([columns] if isinstance(columns, Mapping) else columns):
            frame = pl.DataFrame([series(heading, values) for heading, values in chunk.items()]).with_columns(as_cells)
            for start in range(0, max(len(frame), 1), _CHUNK_ROWS):
                file.write(frame.slice(start, _CHUNK_ROWS).write_csv(include_header=index + start == 0).encode())


def _header_separator(path: Path, sample: Sequence[str], wanted: Sequence[Sequence[str]]) -> str:
    for line, separator in itertools.product(sample, SEPARATORS):
        if _holds(split_line(line, separator), wanted):
            return separator
    raise InputError(f"{path} needs a header with the columns {' or '.join(', '.join(names) for names in wanted)}")


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def _holds(headings: Sequence[str], wanted: Sequence[Sequence[str]]) -> bool:
    return any(set(names) <= set(map(_heading, headings)) for names in wanted)
