"""The transmissions of IQ recordings as signals: found by the tracker, and described in seconds and hertz."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from threadpoolctl import threadpool_limits

from sslspec.activity.channeliser import ASSUMED_RATE_HZ, Baseband
from sslspec.activity.tracker import find_transmissions
from sslspec.activity.transmission import Transmission
from sslspec.features.descriptors import descriptor, tuned_excerpt
from sslspec.io.array_conversion import LazyRows
from sslspec.io.fingerprint import fingerprint
from sslspec.io.labels import class_key, encode_labels
from sslspec.io.recording import Samples, Segment
from sslspec.io.recordings.sigmf import Annotation
from sslspec.io.recordings.spectrogram import default_fft_size, waterfall_segments
from sslspec.io.signal_readers.frames import BLOCK
from sslspec.io.signal_readers.iq_recordings import IqFile
from sslspec.io.signals import BOX, Signals
from sslspec.io.spool import Spool
from sslspec.io.workers import map_on_cores, usable_cores

_MAIN_WITHIN_DB = 10.0  # of a file's best SNR
_SPUR_BINS = 4  # a steady tone this narrow is a receiver's spur, unless a file holds nothing else
_PAUSE_BELOW, _POWER_SAMPLES = 3.0, 8  # times the noise, in the mean of so many samples of a baseband
_SAMPLE_BITS = 44
_FEWEST_ROWS = 16  # of a waterfall in which a noise floor shows
_MOST_HELD_SAMPLES = 1 << 27
_FILES_A_CORE = 4  # fewer do not repay the start of a worker

type _Keep = Callable[[np.ndarray], int]  # stores a descriptor, and says where


@dataclasses.dataclass
class _Row:
    first_sample: int  # within the file
    box: np.ndarray  # BOX ()
    offset: int  # of its descriptor in the spool
    blocks: np.ndarray  # of its capture, in which it is on
    label: str = ""
    spur: bool = False


class Captures(NamedTuple):
    transmissions: Signals  # every file has at least one
    on_air: dict[Samples, np.ndarray]  # the first sample of each block that frames are to cover

    @classmethod
    def track(cls, files: list[IqFile]) -> "Captures":
        spool, on_air = Spool(), dict[Samples, np.ndarray]()
        found = [sorted(rows, key=lambda row: row.first_sample) for rows in _rows_of_each(files, spool)]
        for file, rows in zip(files, found, strict=True):
            wanted = [row for row in rows if row.box["main"] or not (row.spur or file.folder_class)]
            for samples in file.captures:
                own = [row.blocks for row in wanted if 0 <= row.first_sample - samples.first_sample < samples.count]
                on_air[samples] = BLOCK * np.unique(np.concatenate([np.empty(0, int), *own]))
        rows, source = [row for part in found for row in part], np.repeat(range(len(files)), list(map(len, found)))
        offsets, first_samples = np.array([(row.offset, row.first_sample) for row in rows]).T
        size = spool.size // (4 * len(rows))
        x = LazyRows(
            lambda at: np.stack([spool.read(int(offset), np.float32, size) for offset in offsets[at]])[:, None],
            (len(rows), 1, size),
            lambda: fingerprint([first_samples.tolist(), [file.recording.fingerprint for file in files]]),
        )
        label, classes = encode_labels(np.array([row.label for row in rows]))
        origin = tuple(file.source for file in files), source.astype(np.int32), first_samples
        boxes = np.stack([row.box for row in rows])
        return cls(Signals(x, "transmission", label, classes, None, source, *origin, boxes=boxes), on_air)

    def active_blocks(self, samples: Samples) -> np.ndarray:
        return self.on_air[samples]

    def shown_by(self, frames: Signals) -> np.ndarray:
        """Each frame's transmission: the strongest at its middle, or else that it touches, or else the one before."""
        found, length = self.transmissions, frames.x.shape[-1]
        assert found.boxes is not None
        # One rising axis for the samples of all files.
        starts, at = ((part.source.astype(np.int64) << _SAMPLE_BITS) + part.index for part in (found, frames))
        stops, order = starts + found.boxes["samples"], np.argsort(at, kind="stable")
        shown = np.maximum(np.searchsorted(starts, at, "right") - 1, np.searchsorted(found.source, frames.source))
        for early, late in ((length, 0), (length // 2, length // 2)):
            first, last = np.searchsorted(at[order], [starts - early, stops - late])
            for row in np.lexsort((found.boxes["snr_db"], found.main)):
                shown[order[first[row] : last[row]]] = row
        return shown


def _rows_of_each(files: list[IqFile], spool: Spool) -> Iterator[list[_Row]]:
    """Short files are shared among the cores. The descriptors of a long one go straight to the spool."""
    lengths = [sum(samples.count for samples in file.captures) for file in files]
    short = [number for number, length in enumerate(lengths) if length <= _MOST_HELD_SAMPLES]

    def work_on(number: int) -> tuple[list[_Row], list[np.ndarray]]:
        held: list[np.ndarray] = []

        def keep(described: np.ndarray) -> int:
            held.append(described)
            return len(held) - 1

        return _rows_of(files[number], keep), held

    shared = map_on_cores(work_on, short, min(usable_cores(), len(short) // _FILES_A_CORE))
    with threadpool_limits(1, "blas"), contextlib.closing(shared):
        for file, length in zip(files, lengths, strict=True):
            if length > _MOST_HELD_SAMPLES:
                yield _rows_of(file, spool.append)
            else:
                rows, held = next(shared)
                yield [dataclasses.replace(row, offset=spool.append(held[row.offset])) for row in rows]


def _rows_of(file: IqFile, keep: _Keep) -> list[_Row]:
    """A folder's class goes to the file's strongest transmissions, and an annotation's to the strongest within it."""
    rows, annotated = list[_Row](), list[_Row]()
    for samples, segment in _waterfalls(file):
        own = [_detected(found, keep) for found in (find_transmissions(segment) if segment else ())]
        claims: dict[int, set[str]] = {}
        within = _within(own, samples)
        marked = [(*span, _strongest(within(*span))) for span in file.annotated(samples)]
        for *_, annotation, inside in marked:
            for row in inside:
                claims.setdefault(id(row), set()).add(class_key(annotation.label))
        for start, stop, annotation, inside in marked:
            # Transmissions of two classes that follow each other without a pause are one to the tracker.
            inside = [row for row in inside if len(claims[id(row)]) == 1]
            if not inside:
                own += (inside := [_undetected(file, samples, start, stop, annotation, keep)])
            for row in inside:
                row.label = annotation.label
            annotated += inside
        rows += own
    if not rows:
        samples = file.captures[0]
        rows = [_undetected(file, samples, 0, samples.count, None, keep)]
    for row in [*annotated, *(_strongest(rows) if file.folder_class or not annotated else ())]:
        row.box["main"], row.label = True, row.label or file.folder_class
    return rows


def _waterfalls(file: IqFile) -> Iterator[tuple[Samples, Segment | None]]:
    captures = file.recording.captures
    size = default_fft_size(captures, 1)
    long_enough = [capture for capture in captures if capture.count >= _FEWEST_ROWS * size]
    segments = waterfall_segments(long_enough, size, 1) if long_enough else []
    by_start = {segment.samples.first_sample: segment for segment in segments if segment.samples}
    return ((samples, by_start.get(samples.first_sample)) for samples in file.captures)


def _strongest(rows: list[_Row]) -> list[_Row]:
    rows = [row for row in rows if not row.spur] or rows
    best_db = max((row.box["snr_db"] for row in rows if row.box["detected"]), default=0.0)
    return [row for row in rows if not row.box["snr_db"] < best_db - _MAIN_WITHIN_DB]


def _within(rows: list[_Row], samples: Samples) -> Callable[[int, int, Annotation], list[_Row]]:
    """Finds the rows that share half of their own time or an annotation's with it, and are centred in its band."""
    boxes, spur = np.array([row.box for row in rows], BOX), np.array([row.spur for row in rows], bool)
    first = np.array([row.first_sample - samples.first_sample for row in rows], np.int64)
    count, centre_hz = boxes["samples"], (boxes["freq_low_hz"] + boxes["freq_high_hz"]) / 2

    def find(start: int, stop: int, annotation: Annotation) -> list[_Row]:
        beside = (centre_hz < (annotation.low_hz or -np.inf)) | (centre_hz > (annotation.high_hz or np.inf))
        shared = np.minimum(first + count, stop) - np.maximum(first, start)
        inside = (2 * shared >= np.where(spur, count, np.minimum(count, stop - start))) & ~beside
        return [rows[index] for index in np.flatnonzero(inside)]

    return find


def _detected(found: Transmission, keep: _Keep) -> _Row:
    samples = found.segment.samples
    assert samples is not None and found.baseband is not None
    place = found.time_start, found.time_stop, found.freq_low_hz, found.freq_high_hz, found.snr_db
    box = np.array(
        (*place, (found.row_stop - found.row_start) * samples.per_row, found.segment.dated, True, False), BOX
    )
    steady = found.cut_start and found.cut_stop
    described = descriptor(found.baseband, 0 if steady or not samples.rate_hz else found.duration)
    spur = steady and found.bin_stop - found.bin_start <= _SPUR_BINS
    first_sample = samples.first_sample + found.row_start * samples.per_row
    return _Row(first_sample, box, keep(described), _blocks_on(found, samples, found.baseband), spur=spur)


def _blocks_on(found: Transmission, samples: Samples, baseband: Baseband) -> np.ndarray:
    """Its blocks, without the pauses between its packets where those can be told."""
    blocks = np.arange(found.row_start * samples.per_row // BLOCK, found.row_stop * samples.per_row // BLOCK)
    first, step = max(found.row_start - 1, 0) * samples.per_row, (samples.rate_hz or ASSUMED_RATE_HZ) / baseband.rate_hz
    places = (first + step * np.arange(len(baseband.samples))) / BLOCK  # the baseband starts a row early
    middles = np.interp(blocks + 0.5, places, uniform_filter1d(np.abs(baseband.samples) ** 2, _POWER_SAMPLES))
    on = middles > _PAUSE_BELOW * baseband.noise_power
    return blocks[on | (blocks >= places[-1])] if on.any() else blocks


def _undetected(
    file: IqFile, samples: Samples, start: int, stop: int, annotation: Annotation | None, keep: _Keep
) -> _Row:
    """A span in which nothing rises above the rest, such as a broadcast that fills the band, is taken as it is."""
    segment = next(segment for segment in file.recording.segments if segment.samples is samples)
    times = segment.times(np.array([start, stop]) / samples.per_row) if segment.times else (np.nan, np.nan)
    edges_hz = np.array([annotation.low_hz, annotation.high_hz] if annotation else [None, None], float)
    baseband = tuned_excerpt(
        samples, start, stop, *edges_hz - (np.nan if samples.center_hz is None else samples.center_hz)
    )
    box = np.array((*times, *edges_hz, np.nan, stop - start, segment.dated, False, False), BOX)
    return _Row(samples.first_sample + start, box, keep(descriptor(baseband, 0)), np.empty(0, int))
