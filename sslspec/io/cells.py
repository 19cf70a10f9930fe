"""Split the text of a table into cells.

`polars.read_csv` wants one width for all rows, and stumbles over a title or a stray quote, so it is not used.
"""

import csv
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sslspec.errors import InputError
from sslspec.io.numbers import is_number
from sslspec.io.text import read_blocks, read_lines, read_texts

if TYPE_CHECKING:
    import polars as pl

SEPARATORS = "\t;|, "  # a later one may also stand inside the cells of an earlier one
_ROWS_AT_ONCE = 1024


class Cells(NamedTuple):
    """The rows that are not empty, without the empty cells at their ends. The arrays are (rows,)."""

    texts: "pl.Series"  # of one cell after another, and then an empty one
    starts: np.ndarray  # in `texts`
    counts: np.ndarray
    lines: np.ndarray  # in the file, from 1

    def row(self, index: int) -> list[str]:
        return self.texts.slice(self.starts[index], self.counts[index]).to_list()


def read_cells(path: Path, separator: str) -> Cells:
    import polars as pl

    parts, counts, lines = [pl.Series([], dtype=pl.String)], [np.zeros(0, np.int64)], []
    if any(b'"' in block for block in read_blocks(path)):
        for batch in itertools.batched(split_rows(path, read_lines(path), separator), _ROWS_AT_ONCE):
            parts.append(pl.Series([cell for _, cells in batch for cell in cells], dtype=pl.String))
            counts.append(np.array([len(cells) for _, cells in batch]))
            lines += [line for line, _ in batch]
    else:
        for text in read_texts(path):
            text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
            rows = pl.Series(text.removesuffix("\n").split("\n"), dtype=pl.String).str.split(separator)
            if separator == " ":  # columns are aligned with as many as it takes
                rows = rows.list.filter(pl.element() != "")
            counts.append(np.maximum(rows.list.len().to_numpy(), 1).astype(np.int64))
            parts.append(rows.explode(empty_as_null=True).fill_null("").str.strip_chars())
    texts, count = pl.concat([*parts, pl.Series([""])], rechunk=True), np.concatenate(counts)
    starts, filled = np.cumsum(count) - count, np.flatnonzero((texts != "").to_numpy())
    last = np.append(filled, -1)[np.searchsorted(filled, starts + count) - 1]
    kept = np.flatnonzero(last >= starts)
    return Cells(texts, starts[kept], (last + 1 - starts)[kept], np.array(lines)[kept] if lines else kept + 1)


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


def separator_of(sample: Sequence[str]) -> str:
    """Of a table of numbers, from its first lines. `csv.Sniffer` takes decimal commas for separators."""

    def numbers_found(separator: str) -> int:
        rows = [split_line(line[:2000], separator) for line in sample]
        return sum(mostly_numbers(cells) for cells in rows if len(cells) > 1)

    found = {separator: numbers_found(separator) for separator in SEPARATORS}
    return next((separator for separator, count in found.items() if 2 * count > max(found.values())), ",")


def split_line(line: str, separator: str) -> list[str]:
    try:
        return next(split_rows(Path(), [line], separator), (0, list[str]()))[1]
    except InputError:
        return []


def mostly_numbers(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells[:50] if cell and cell.lower() not in ("nan", "?")]
    return 2 * sum(map(is_number, filled)) > len(filled)
