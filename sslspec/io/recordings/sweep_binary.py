"""The binary output of `hackrf_sweep -B`: a record per hop, of its size, its edges in hertz and its levels in dB."""

import struct
from pathlib import Path

import numpy as np

from sslspec.errors import InputError
from sslspec.io.levels import as_power
from sslspec.io.recording import Segment
from sslspec.io.recordings.options import MAX_BINS, ReadOptions
from sslspec.io.recordings.sweep_hops import Hop, Hops
from sslspec.io.recordings.sweep_order import SweepFinder
from sslspec.io.recordings.sweep_rows import HopBlock, SweepRows
from sslspec.io.spool import Spool

_HEADER = struct.Struct("<IQQ")  # the size counts what follows it
_EDGE_BYTES = 16
_HIGHEST_HZ, _HOP_WIDTHS_HZ = 8e9, (5e5, 5e6)  # a hop is a quarter of the sample rate
_BLOCK_BYTES = 4 << 20


def is_sweep_binary(start: bytes) -> bool:
    if len(start) < _HEADER.size:
        return False
    size, low, high = _HEADER.unpack_from(start)
    plausible = _HOP_WIDTHS_HZ[0] <= high - low <= _HOP_WIDTHS_HZ[1] and high <= _HIGHEST_HZ
    return plausible and size % 4 == 0 and 0 < size - _EDGE_BYTES <= 4 * MAX_BINS


def read_sweep_binary(path: Path, options: ReadOptions, spool: Spool) -> list[Segment]:
    """The file holds no times. Nobody cuts the head off one, as they do with lines of text."""
    hops = Hops(path)
    rows, finder, sweeps, cut = SweepRows(hops, spool), SweepFinder(hops, has_its_head=True), 0, False
    with path.open("rb") as file:
        size, low, high = _HEADER.unpack(file.read(_HEADER.size))
        bins, width = (size - _EDGE_BYTES) // 4, high - low
        record = np.dtype([("size", "<u4"), ("low", "<u8"), ("high", "<u8"), ("power", "<f4", (bins,))])
        file.seek(0)
        while block := file.read(max(_BLOCK_BYTES // record.itemsize, 1) * record.itemsize):
            count, cut = len(block) // record.itemsize, len(block) % record.itemsize > 0
            records = np.frombuffer(block, record, count)
            if ((records["size"] != size) | (records["high"] - records["low"] != width)).any():
                raise InputError(f"{path} is damaged, or joins runs of hackrf_sweep with different widths of bin")
            if count:
                lows, which = np.unique(records["low"], return_inverse=True)
                numbers = [hops.number(Hop(low, low + width, width / bins, bins, bins)) for low in map(float, lows)]
                hop = np.array(numbers, np.int32)[which]
                row = sweeps - 1 + np.cumsum(finder.starts(hop), dtype=np.int32)
                rows.add(HopBlock(row, hop, as_power(records["power"])))
                sweeps = int(row[-1]) + 1
    if not sweeps:
        raise InputError(f"{path} is cut off within its first hop")
    return rows.segments(np.full(sweeps, width / bins), None, int(cut))
