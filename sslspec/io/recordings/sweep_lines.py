"""Parse the lines of a sweep CSV into arrays, a block at a time."""

import dataclasses
import functools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sslspec.errors import InputError
from sslspec.io.numbers import decimal_mark, is_number, parse_fields, parse_number
from sslspec.io.tables import separator_of, split_rows
from sslspec.io.text import read_blocks, read_head, read_lines

LAYOUT = "date, time, Hz low, Hz high, Hz step, samples, dB, dB, ..."
LOW, HIGH, STEP, FIRST_VALUE = 2, 3, 4, 6
_LINE_END = 1e300  # stands for the end of a line among the numbers
_AS_WRITTEN = re.compile(r"^\d{4}-\d\d-\d\d, ?[\d:.]+(, ?\d+(\.\d+)?(e\+?\d+)?){4}(, ?[-+\w.#()]*)+\r?$", re.MULTILINE)
_SAMPLE_LINES = 60
_CELLS_PER_BLOCK = 1 << 19


@dataclasses.dataclass(frozen=True, eq=False)
class Lines:
    """A block of lines whose fields lie one after another in `numbers`."""

    text: bytes
    numbers: np.ndarray  # float64, NaN for a field that is not a number
    start: np.ndarray  # (lines,) of each line's fields in `numbers`
    fields: np.ndarray  # (lines,)
    unfinished: bool  # whether the file ends in the last line, which may then be cut anywhere

    def field(self, index: int) -> np.ndarray:
        return np.where(self.fields > index, self.numbers.take(self.start + index, mode="clip"), np.nan)

    def values(self, lines: np.ndarray, first: int, count: int) -> np.ndarray:
        """(lines, count) of the values after each line's header. What lies past a line's end is not its own."""
        starts = self.start[lines] + FIRST_VALUE + first
        beyond = starts.max() + count - len(self.numbers)
        numbers = np.pad(self.numbers, (0, beyond)) if beyond > 0 else self.numbers
        return sliding_window_view(numbers, count)[starts]

    def line(self, index: int) -> bytes:
        return self.text[self._bounds[index] : self._bounds[index + 1] - 1]

    def stamps(self, lines: np.ndarray) -> list[list[str]]:
        """The date and the time of each of `lines`."""
        heads = (self.text[start : start + 96] for start in self._bounds[lines].tolist())
        return [head.decode(errors="replace").lstrip("\ufeff\0").split(",", 2)[:2] for head in heads]

    def starts_with_digit(self) -> np.ndarray:
        first = np.frombuffer(self.text, np.uint8)[self._bounds[:-1]]
        return (first >= ord("0")) & (first <= ord("9"))

    @functools.cached_property
    def _bounds(self) -> np.ndarray:
        return np.concatenate([[0], np.flatnonzero(np.frombuffer(self.text, np.uint8) == ord("\n")) + 1])


def is_sweep(head: str) -> bool:
    sample = _sample(head)
    try:
        return any(_is_hop(cells) for _, cells in split_rows(Path(), sample, separator_of(sample)))
    except InputError:
        return False


def parse_lines(path: Path) -> Iterator[Lines]:
    head = read_head(path).decode("utf-8-sig", errors="replace")
    for text in read_blocks(path) if _AS_WRITTEN.search(head) else _respelled(path, _sample(head)):
        unfinished = not text.endswith(b"\n")
        text = text + b"\n" if unfinished else text
        text = text.replace(b"\r", b"") if b"\r" in text else text
        numbers = parse_fields(text.replace(b"\n", b",%g," % _LINE_END))
        end = np.flatnonzero(numbers == _LINE_END)
        if len(end) != text.count(b"\n"):
            raise InputError(f"{path} holds the value {_LINE_END:g}, which is no power in dB")
        start = np.concatenate([[0], end[:-1] + 1])
        yield Lines(text, numbers, start, end - start, unfinished)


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
