"""A simulated 868 MHz band like the clustering paper's, with a box around each transmission."""

import dataclasses
import datetime
import zlib
from collections.abc import Sequence

import numpy as np

from sslspec.errors import InputError
from sslspec.io.boxes import Boxes
from sslspec.io.fingerprint import fingerprint
from sslspec.io.recording import Recording, Segment

SOURCE = "simulated"
BINS = 1024
BIN_WIDTH_HZ = 192e3 / BINS
ROW_SECONDS = 0.2
_CENTRE_HZ = 868.1e6
_START = datetime.datetime(2024, 6, 3, 8, tzinfo=datetime.UTC).timestamp()
_NOISE_SPREAD_DB = 0.9
_FADING_DB = 1.0  # from pixel to pixel within a transmission
_BLOCK_ROWS = 128
_MOST_ROWS = 100_000_000
_VERSION = 1  # part of the fingerprint: raise it when the same arguments give other values


@dataclasses.dataclass(frozen=True)
class Emitter:
    """One kind of transmitter. A pair is a range, ends included, from which each transmission draws."""

    kind: str
    centre_bin: tuple[int, int]
    width_bins: int
    snr_db: tuple[float, float]
    burst_rows: tuple[int, int] | None = None  # None: always on
    period_rows: int = 0  # it transmits once in each period
    jitter: float = 1.0  # 0: at the same moment of each period; 1: at any
    repeats: int = 1  # bursts in a transmission
    repeat_rows: int = 0  # from the start of one to that of the next


EMITTERS = (
    Emitter("wideband", (512, 512), BINS, (5, 14), burst_rows=(2, 5), period_rows=900),
    Emitter("long", (820, 840), 64, (18, 30), burst_rows=(60, 160), period_rows=700),
    Emitter("dotted", (150, 230), 12, (8, 16), burst_rows=(2, 2), period_rows=800, repeats=24, repeat_rows=12),
    Emitter("narrowband", (270, 370), 3, (8, 18), burst_rows=(30, 50), period_rows=400, jitter=0),
    Emitter("carrier", (700, 700), 3, (9, 9)),
)


def simulate_waterfall(
    rows: int = 16_384, seed: int = 0, emitters: Sequence[Emitter] = EMITTERS
) -> tuple[Recording, Boxes]:
    """Simulate `rows` sweeps, five a second. Rows are made when they are read, and are the same every time.

    Leaving out an emitter changes neither the others nor the noise.
    """
    if not 0 < rows <= _MOST_ROWS:
        raise InputError(f"the simulator makes from 1 to {_MOST_ROWS:,} rows, not {rows:,}")
    if seed < 0:
        raise InputError(f"a seed cannot be negative, as {seed} is")
    schedules = [_schedule(emitter, rows, seed) for emitter in emitters]

    def read(start: int, stop: int) -> np.ndarray:
        first = start - start % _BLOCK_ROWS
        power = np.empty((-(-(stop - first) // _BLOCK_ROWS), _BLOCK_ROWS, BINS), np.float32)
        for index, block in enumerate(power):
            _draw_block(block, first + index * _BLOCK_ROWS, seed, schedules)
        return power.reshape(-1, BINS)[start - first : min(stop, rows) - first]

    segment = Segment(
        SOURCE,
        rows,
        BINS,
        read,
        frequencies_hz=_CENTRE_HZ + (np.arange(BINS) - BINS // 2) * BIN_WIDTH_HZ,
        bin_width_hz=BIN_WIDTH_HZ,
        times=lambda row: _START + np.asarray(row) * ROW_SECONDS,
        row_seconds=ROW_SECONDS,
        dated=True,
        centre_bins=(BINS // 2,),
    )
    settings = [SOURCE, _VERSION, rows, seed, [dataclasses.asdict(emitter) for emitter in emitters]]
    places = np.concatenate([np.empty((0, 4), np.int64), *(schedule.places for schedule in schedules)])
    kinds = np.repeat(np.array([emitter.kind for emitter in emitters], str), [len(s.places) for s in schedules])
    top, bottom, left, right = places.T
    boxes = Boxes(np.full(len(places), SOURCE), top, bottom, left, right, kinds)
    return Recording((segment,), "simulated", lambda: fingerprint(settings)), boxes


@dataclasses.dataclass(frozen=True, eq=False)
class _Schedule:
    """An emitter's bursts in order of time. They do not overlap."""

    stream: int  # of random numbers
    places: np.ndarray  # (bursts, 4): row start and stop, bin start and stop
    snr_db: np.ndarray  # (bursts,)


def _schedule(emitter: Emitter, rows: int, seed: int) -> _Schedule:
    stream = zlib.crc32(emitter.kind.encode())
    rng = np.random.default_rng([seed, stream])
    shortest, longest = emitter.burst_rows or (rows, rows)
    period = emitter.period_rows if emitter.burst_rows else rows
    slack = period - (emitter.repeats - 1) * emitter.repeat_rows - longest
    if slack < 0 or (emitter.repeats > 1 and emitter.repeat_rows < longest):
        raise InputError(f"the bursts of emitter {emitter.kind!r} overlap; give it a longer period")
    phase = rng.random()
    moment, length, centre, level = rng.random((-(-rows // period), 4)).T
    start = np.arange(len(moment)) * period + (slack * (emitter.jitter * moment + (1 - emitter.jitter) * phase))
    height = shortest + (length * (longest - shortest + 1)).astype(np.int64)
    lowest, highest = emitter.centre_bin
    left = lowest + (centre * (highest - lowest + 1)).astype(np.int64) - emitter.width_bins // 2
    places = np.stack([start.astype(np.int64), start.astype(np.int64) + height, left, left + emitter.width_bins], 1)
    repeats = np.arange(emitter.repeats)[:, None] * emitter.repeat_rows * np.array([1, 1, 0, 0])
    places = np.clip((places[:, None] + repeats).reshape(-1, 4), 0, [rows, rows, BINS, BINS])
    snr_db = np.repeat(emitter.snr_db[0] + level * (emitter.snr_db[1] - emitter.snr_db[0]), emitter.repeats)
    inside = (places[:, 0] < places[:, 1]) & (places[:, 2] < places[:, 3])
    return _Schedule(stream, np.asfortranarray(places[inside]), snr_db[inside])


def noise_floor_db(rows: np.ndarray) -> np.ndarray:
    """The true floor (rows, BINS) in dBm: tilted, rolled off at the edges, and warmer by day than by night."""
    x = np.linspace(-1, 1, BINS)
    spectrum = -127 - 0.4 * x - 3.5 * np.clip((np.abs(x) - 0.8) / 0.2, 0, None) ** 1.5
    drift = 0.7 * np.sin(2 * np.pi * rows * ROW_SECONDS / 86_400)
    return spectrum.astype(np.float32) + drift.astype(np.float32)[:, None]


def _draw_block(block: np.ndarray, top: int, seed: int, schedules: list[_Schedule]) -> None:
    """Fill `block` with the rows from `top` on."""
    np.random.default_rng([seed, 0, top]).standard_normal(dtype=np.float32, out=block)
    block *= _NOISE_SPREAD_DB
    block[:, BINS // 2] += 2  # the receiver's centre spike
    for schedule in schedules:
        first = np.searchsorted(schedule.places[:, 1], top, "right")
        last = np.searchsorted(schedule.places[:, 0], top + len(block))
        if first >= last:
            continue
        rng = np.random.default_rng([seed, schedule.stream, top + 1])
        for (start, stop, left, right), snr_db in zip(
            schedule.places[first:last], schedule.snr_db[first:last].tolist(), strict=True
        ):
            part = block[max(start - top, 0) : stop - top, left:right]
            signal_db = snr_db + _FADING_DB * rng.standard_normal(part.shape, np.float32)
            part[:] = 10 * np.log10(10 ** (part / 10) + 10 ** (signal_db / 10))
    block += noise_floor_db(np.arange(top, top + len(block)))
