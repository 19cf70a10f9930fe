"""LOG-a-TEC's JSON Lines: `{"Time": "2017-06-06T00:00:00.032083", "Measurements": [dBm, ...]}` a row."""

import json
import logging
from pathlib import Path

import numpy as np

from sslspec.errors import InputError
from sslspec.io.clock import parse_stamps, time_zone
from sslspec.io.recording import Segment
from sslspec.io.recordings.matrix import LOGATEC_ZONE, as_power, matrix_segment
from sslspec.io.recordings.options import ReadOptions, check_size
from sslspec.io.recordings.pauses import split_at_pauses
from sslspec.io.recordings.spool import Spool
from sslspec.io.text import read_lines

_log = logging.getLogger(__name__)


def is_logatec(head: str) -> bool:
    return head.lstrip().startswith("{") and '"measurements"' in head.lower()


def read_logatec(path: Path, options: ReadOptions, spool: Spool) -> list[Segment]:
    zone = time_zone(options.timezone or LOGATEC_ZONE)
    offset, bins, stamps, broken = spool.size, 0, [], []
    for number, line in enumerate(read_lines(path), 1):
        if line.isspace():
            continue
        try:
            row = {key.lower(): value for key, value in json.loads(line).items()}
            stamp, power = str(row["time"]), as_power(np.array(row["measurements"], np.float64))
            usable = power.ndim == 1 and 0 < len(power) == (bins or len(power))
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
            usable = False
        if not usable:
            broken.append(number)
            continue
        bins = len(power)
        check_size(path, len(stamps), bins)
        spool.append(power)
        stamps.append(stamp)
    if len(broken) > len(stamps):
        raise InputError(f"{path}, line {broken[0]}: not a row with a Time and as many Measurements as the others")
    if broken:
        _log.warning("%s: %d cut or damaged line(s) left out, the first at line %d", path, len(broken), broken[0])
    try:
        times = parse_stamps(stamps, zone)
    except ValueError as error:
        raise InputError(f"{path}: in Time, {error}") from None

    def read(start: int, stop: int) -> np.ndarray:
        return spool.read(offset + 4 * start * bins, np.float32, (stop - start) * bins).reshape(-1, bins)

    return split_at_pauses(matrix_segment(path, len(times), bins, read, options, logatec=True), times)
