"""LOG-a-TEC's JSON Lines: `{"Time": "2017-06-06T00:00:00.032083", "Measurements": [dBm, ...]}` a row."""

import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sslspec.errors import InputError
from sslspec.io.clock import parse_stamps, time_zone
from sslspec.io.levels import as_power
from sslspec.io.numbers import parse_fields
from sslspec.io.recording import Segment
from sslspec.io.recordings.matrix import LOGATEC_ZONE, matrix_segment
from sslspec.io.recordings.options import ReadOptions, check_size
from sslspec.io.recordings.pauses import split_at_pauses
from sslspec.io.spool import Spool
from sslspec.io.text import read_blocks

_MEASUREMENTS = re.compile(rb'"measurements"\s*:\s*\[', re.IGNORECASE)

_log = logging.getLogger(__name__)


def is_logatec(head: str) -> bool:
    return bool(re.search(r'^[ \t]*\{.*"measurements"\s*:', head, re.IGNORECASE | re.MULTILINE))


def read_logatec(path: Path, options: ReadOptions, spool: Spool) -> list[Segment]:
    offset, rows = spool.size, _Rows(path, spool)
    try:
        times = parse_stamps(rows, time_zone(options.timezone or LOGATEC_ZONE))
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path}: in Time, {error}") from None
    if rows.damaged > len(times):
        raise InputError(
            f"{path}, line {rows.first_damaged}: not a row with a Time and as many Measurements as the first"
        )
    if rows.damaged:
        _log.warning("%s: %d cut or damaged line(s) left out, from line %d", path, rows.damaged, rows.first_damaged)
    bins = rows.bins

    def read(start: int, stop: int) -> np.ndarray:
        return spool.read(offset + 4 * start * bins, np.float32, (stop - start) * bins).reshape(-1, bins)

    return split_at_pauses(matrix_segment(path, len(times), bins, read, options, logatec=True), times)


class _Rows:
    """Iterating gives each row's time as text, and puts its values in the spool."""

    def __init__(self, path: Path, spool: Spool) -> None:
        self._path, self._spool = path, spool
        self.bins = self.damaged = self.first_damaged = 0

    def __iter__(self) -> Iterator[str]:
        number = 0
        for block in read_blocks(self._path):
            kept = []
            for line in block.splitlines():
                number += 1
                stamp, values = _split(line)
                bins = values.count(b",")
                self.bins = self.bins or bins
                check_size(self._path, 0, bins)
                if bins and bins == self.bins:
                    kept.append(values)
                    yield stamp
                elif line.strip():
                    self.damaged += 1
                    self.first_damaged = self.first_damaged or number
            self._spool.append(as_power(parse_fields(b"".join(kept).translate(None, b' \t"'))))


def _split(line: bytes) -> tuple[str, bytes]:
    """A line's time, and its values with a comma after each, which parse far quicker apart from the JSON."""
    opening = _MEASUREMENTS.search(line)
    end = line.find(b"]", opening.end()) if opening else -1
    if not opening or end <= opening.end():
        return "", b""
    try:
        row = {key.lower(): value for key, value in json.loads(line[: opening.end()] + line[end:]).items()}
        return str(row["time"]), line[opening.end() : end] + b","
    except (ValueError, KeyError, AttributeError, RecursionError):
        return "", b""
