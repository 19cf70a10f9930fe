"""Parse the lines of a sweep CSV into arrays, a block at a time."""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sslspec.errors import InputError
from sslspec.io.cells import separator_of, split_rows
from sslspec.io.levels import as_power
from sslspec.io.numbers import decimal_mark, is_number, parse_fields, parse_number
from sslspec.io.recordings.options import MAX_BINS
from sslspec.io.text import read_blocks, read_head, read_lines
from sslspec.io.workers import map_ahead

LAYOUT = "date, time, Hz low, Hz high, Hz step, samples, dB, dB, ..."
LOW, HIGH, STEP, FIRST_VALUE = 2, 3, 4, 6
_LINE_END = 1e300  # stands for the end of a line among the numbers
_MOST_COLUMNS = 1024  # polars takes some microseconds for each column of each block
_AS_WRITTEN = re.compile(r"^\d{4}-\d\d-\d\d, ?[\d:.]+(, ?\d+(\.\d+)?(e\+?\d+)?){4}(, ?[-+\w.#()]*)+\r?$", re.MULTILINE)
_SAMPLE_LINES = 60
_LEAST_MEAN_LINE_BYTES, _SPARE_LINES = 8, 100_000  # memory goes with the number of lines in a block
_MOST_FIELDS = 4 * MAX_BINS  # more than a block of lines within the limit can hold
_CELLS_PER_BLOCK = 1 << 19


@dataclasses.dataclass(frozen=True, eq=False)
class Lines:
    """A block of lines."""

    text: bytes
    bounds: np.ndarray  # (lines + 1,) of the lines in `text`
    headers: np.ndarray  # float64 (3, lines): Hz low, high and step
    numbers: np.ndarray  # among them the values of one line after another; NaN for a field that is not a number
    start: np.ndarray  # (lines,) of each line's values in `numbers`
    counts: np.ndarray  # (lines,) of each line's values; not above 0 if it ends before them
    unfinished: bool  # whether the file ends in the last line, which may then be cut anywhere

    def power(self, lines: np.ndarray, count: int) -> np.ndarray:
        """float32 (lines, count) of each line's first values. What lies past a line's end is not its own."""
        if self.start[0] == 0 and len(lines) == len(self.start) and self.counts[0] == count:
            return as_power(self.numbers.reshape(-1, count))
        beyond = self.start[lines[-1]] + count - len(self.numbers)
        numbers = np.pad(self.numbers, (0, beyond)) if beyond > 0 else self.numbers
        return as_power(sliding_window_view(numbers, count)[self.start[lines]])

    def end_empty(self, lines: np.ndarray, count: np.ndarray) -> np.ndarray:
        """Whether the last `count` fields of each of `lines` hold no number."""
        if not len(lines):
            return np.zeros(0, bool)
        ends = self.start[lines] + self.counts[lines]
        bounds = np.stack([ends - count, ends], axis=1).ravel()
        return np.logical_and.reduceat(np.append(np.isnan(self.numbers), True), bounds)[::2]

    def line(self, index: int) -> bytes:
        return self.text[self.bounds[index] : self.bounds[index + 1] - 1].rstrip(b"\r")

    def stamps(self, lines: np.ndarray) -> list[list[str]]:
        """The date and the time of each of `lines`."""
        heads = (self.text[start : start + 96] for start in self.bounds[lines].tolist())
        return [head.decode(errors="replace").lstrip("\ufeff\0").split(",", 2)[:2] for head in heads]


def is_sweep(head: str) -> bool:
    sample = _sample(head)
    try:
        return any(_is_hop(cells) for _, cells in split_rows(Path(), sample, separator_of(sample)))
    except InputError:
        return False


def parse_lines(path: Path) -> Iterator[Lines]:
    head = read_head(path).decode("utf-8-sig", errors="replace")
    as_written = _AS_WRITTEN.search(head) and "\N{MINUS SIGN}" not in head
    return map_ahead(parse_block, read_blocks(path) if as_written else _respelled(path, _sample(head)))


def parse_block(text: bytes) -> Lines:
    """Whole lines as the tools write them. Raises ValueError."""
    unfinished = not text.endswith(b"\n")
    text = text + b"\n" if unfinished else text
    characters = np.frombuffer(text, np.uint8)
    commas, newline = np.count_nonzero(characters == ord(",")), characters == ord("\n")
    if commas > _MOST_FIELDS:
        raise ValueError(f"a line has more than {MAX_BINS:,} values, which is the limit")
    if (count := np.count_nonzero(newline)) > len(text) / _LEAST_MEAN_LINE_BYTES + _SPARE_LINES:
        raise ValueError(f"most of its lines are too short to be {LAYOUT}")
    bounds = np.concatenate([[0], np.flatnonzero(newline) + 1])
    values, ragged = divmod(commas + count - FIRST_VALUE * count, count)
    if not ragged and 0 < values <= _MOST_COLUMNS and (columns := _parse_columns(text, count, values)):
        return Lines(text, bounds, *columns, np.arange(count) * values, np.full(count, values), unfinished)

    numbers = parse_fields(text.replace(b"\r", b"").replace(b"\n", b",%g," % _LINE_END))
    end = np.flatnonzero(numbers == _LINE_END)
    if len(end) != count:
        raise ValueError(f"{_LINE_END:g} is no power in dB")
    first = np.concatenate([[0], end[:-1] + 1])
    headers = numbers.take(first + np.array([[LOW], [HIGH], [STEP]]), mode="clip")
    return Lines(text, bounds, headers, numbers, first + FIRST_VALUE, end - first - FIRST_VALUE, unfinished)


def _parse_columns(text: bytes, lines: int, values: int) -> tuple[np.ndarray, np.ndarray] | None:
    """The headers and the values, if every line has that many numbers. Short lines are read far quicker this way."""
    import polars as pl

    types = [pl.String] * LOW + [pl.Float64] * (FIRST_VALUE - LOW) + [pl.Float32] * values
    if text.count(b",", 0, text.index(b"\n")) != len(types) - 1:  # polars holds the first line to the schema
        return None
    frame = pl.read_csv(
        text,
        has_header=False,
        schema={f"column_{number + 1}": kind for number, kind in enumerate(types)},
        columns=[LOW, HIGH, STEP, *range(FIRST_VALUE, len(types))],
        quote_char=None,
        ignore_errors=True,
        encoding="utf8-lossy",
    )
    if len(frame) != lines or any(frame.null_count().row(0)):
        return None
    return frame[:, :3].to_numpy().T, frame[:, 3:].to_numpy(order="c").ravel()


def _sample(head: str) -> list[str]:
    return [line[:2000] for line in head.splitlines()[:_SAMPLE_LINES]]


def _is_hop(cells: list[str]) -> bool:
    return len(cells) > FIRST_VALUE and ":" in cells[1] and all(map(is_number, cells[LOW:FIRST_VALUE]))


def _respelled(path: Path, sample: list[str]) -> Iterator[bytes]:
    """The slower way, for a file that a spreadsheet has saved: its lines, spelled as the tools do."""
    separator = separator_of(sample)
    mark = decimal_mark(cell for _, cells in split_rows(path, sample, separator) for cell in cells[LOW:])

    def respell(line: int, cells: list[str]) -> str:
        if not _is_hop(cells):
            return ",".join(cell.replace(",", " ") for cell in cells).replace("\n", " ")
        try:
            header = [repr(parse_number(cell, mark)) for cell in cells[LOW : STEP + 1]]
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
        values = "\0".join(cells[FIRST_VALUE:]).replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("\0", ",")
        return ",".join([cells[0].replace(",", " "), cells[1].replace(",", "."), *header, "0", values])

    block, size = [], 0
    for line, cells in split_rows(path, read_lines(path), separator):
        block.append(respell(line, cells) + "\n")
        size += len(cells)
        if size > _CELLS_PER_BLOCK:
            yield "".join(block).encode()
            block, size = [], 0
    if block:
        yield "".join(block).encode()
