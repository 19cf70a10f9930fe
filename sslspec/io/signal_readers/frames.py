"""Cut IQ recordings into frames of one length and one sample rate, where something is on the air."""

import dataclasses
import itertools
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from sslspec.errors import InputError
from sslspec.io import array_conversion as arrays
from sslspec.io.fingerprint import fingerprint
from sslspec.io.labels import encode_labels
from sslspec.io.recording import Samples
from sslspec.io.signal_readers.iq_recordings import IqFile
from sslspec.io.signal_readers.resampling import common_rates, nearest_rate, read_resampled, samples_per_frame_sample
from sslspec.io.signals import Signals

FRAME_LENGTH = 4096  # 16 ms at 250 kS/s: enough pulses of a sensor or a remote control to show their timing
BLOCK = 128  # samples that count as active or not together
_SHORTEST_FRAME = 16
_log = logging.getLogger(__name__)


class _Stretch(NamedTuple):
    """Samples of one capture that have one label, or none."""

    samples: Samples
    start: int
    stop: int
    label: str
    annotated: bool
    reach: int  # how far a frame that starts here may run on: to the capture's end, or to another class


def cut_frames(
    files: list[IqFile], active: Callable[[Samples], np.ndarray], length: int | None, rates_hz: Sequence[float]
) -> Signals:
    """`active` gives the first sample of each block of a capture that frames are to cover.

    A recording is resampled to the nearest of `rates_hz`, or if there are none to a rate common to all.
    """
    if length is not None and not _SHORTEST_FRAME <= length <= arrays.MAX_LENGTH:
        raise InputError(f"frame_length must be from {_SHORTEST_FRAME} to {arrays.MAX_LENGTH}, not {length}")
    stretches, own_rates = [list(_stretches(file)) for file in files], [file.source.rate_hz for file in files]
    allowed = rates_hz or common_rates(own_rates)
    sources = [dataclasses.replace(file.source, rate_hz=nearest_rate(file.source.rate_hz, allowed)) for file in files]
    ratios = [samples_per_frame_sample(rate, source.rate_hz) for rate, source in zip(own_rates, sources, strict=True)]
    if changed := [source.rate_hz for source, ratio in zip(sources, ratios, strict=True) if ratio != 1]:
        _log.info("Resampling %d recording(s) to %s S/s.", len(changed), " or ".join(f"{r:,.0f}" for r in set(changed)))
    length = length or _default_length(stretches, ratios)
    spans = [math.ceil(length * ratio) for ratio in ratios]  # of a frame, in each file's own samples
    cuts = [(i, *cut) for i, part in enumerate(stretches) for cut in _cut(part, active, spans[i])]
    cut_of = np.repeat(np.arange(len(cuts)), [len(starts) for _, _, starts in cuts])
    starts = np.concatenate([starts for _, _, starts in cuts]).astype(np.int64)

    def read(rows: np.ndarray) -> np.ndarray:
        frames = np.zeros((len(rows), length), np.complex64)
        for frame, cut, start in zip(frames, cut_of[rows], starts[rows].tolist(), strict=True):
            file, stretch, _ = cuts[cut]
            found = read_resampled(stretch.samples, start, min(start + spans[file], stretch.reach), ratios[file])
            frame[: len(found)] = found[:length]
        return arrays.filled(arrays.as_rows(frames, "iq"), "iq")

    def digest() -> str:
        places = [starts.tolist(), [cut[1].reach for cut in cuts]]
        return fingerprint([*places, [file.recording.fingerprint for file in files], *changed])

    label, classes = encode_labels(np.array([stretch.label for _, stretch, _ in cuts]))
    source_of = np.array([i for i, _, _ in cuts], np.int32)[cut_of]
    x = arrays.LazyRows(read, (len(starts), 2, length), digest).loaded_if_small()
    return dataclasses.replace(
        Signals.from_arrays(x, label[cut_of], kind="iq", classes=classes, group=source_of),
        sources=tuple(sources),
        source=source_of,
        index=starts + np.array([stretch.samples.first_sample for _, stretch, _ in cuts])[cut_of],
    )


def burst_frames(active: np.ndarray, start: int, stop: int, length: int) -> list[int]:
    """Where frames begin that cover the `active` blocks between `start` and `stop`. A lone click gets none."""
    active = active[np.searchsorted(active, start - BLOCK // 2) : np.searchsorted(active, stop - BLOCK // 2)]
    starts: list[int] = []
    at, covered = 0, start
    while at < len(active) and covered < stop:
        goes_on = bool(starts) and active[at] <= covered
        begin = max(int(active[at]), covered)
        covered = begin + length
        after = int(np.searchsorted(active, covered - BLOCK // 2))
        if after - at > 1 or length < 4 * BLOCK:
            # A burst's last frame ends where the burst does, so that it is not mostly silence.
            end = min(int(active[after - 1]) + BLOCK, covered) if goes_on and after > at else covered
            starts.append(max(min(end, stop) - length, start))
        at = after
    return sorted(set(starts))


def even_frames(start: int, stop: int, length: int) -> list[int]:
    """Where frames begin that follow one another from `start`; there is always one."""
    return list(range(start, max(stop - length, start) + 1, length))


def _stretches(file: IqFile) -> Iterator[_Stretch]:
    """Each capture from end to end. Where annotations of two classes overlap, the samples have no label."""
    for samples in file.captures:
        events = [(0, 0, ""), (samples.count, 0, "")]
        for start, stop, annotation in file.annotated(samples):
            events += [(start, 1, annotation.label), (stop, -1, annotation.label)]
        spans, open_counts = [], dict[str, int]()
        for (start, change, name), (stop, _, _) in itertools.pairwise(sorted(events)):
            if count := open_counts.pop(name, 0) + change:
                open_counts[name] = count
            if stop > start:
                spans.append((start, stop, tuple(open_counts)[:2]))
        reach, backwards = samples.count, []
        coming: tuple[tuple[str, ...], int] | None = None
        for start, stop, names in reversed(spans):
            if names and coming and names != coming[0]:
                reach = coming[1]
            label = file.folder_class if not names else names[0] if len(names) == 1 else ""
            backwards.append(_Stretch(samples, start, stop, label, bool(names), reach))
            coming = (names, start) if names else coming
        yield from reversed(backwards)


def _default_length(files: list[list[_Stretch]], ratios: list[Fraction]) -> int:
    """Shorter than usual where the typical annotation, or else the typical recording, is."""
    sizes = [
        ((s.stop - s.start) / float(ratio), s.annotated)
        for part, ratio in zip(files, ratios, strict=True)
        for s in part
    ]
    typical = np.median([size for size, annotated in sizes if annotated] or [size for size, _ in sizes])
    return int(np.clip(2 ** np.floor(np.log2(typical)), BLOCK, FRAME_LENGTH))


def _cut(
    stretches: list[_Stretch], active_blocks: Callable[[Samples], np.ndarray], length: int
) -> list[tuple[_Stretch, list[int]]]:
    """One file's frames. An annotation or a whole file in which nothing stands out is kept entire."""
    active = {samples: active_blocks(samples) for samples in {stretch.samples for stretch in stretches}}
    cuts = []
    for stretch in stretches:
        start, stop = stretch.start, stretch.stop
        if stretch.annotated:
            starts = burst_frames(active[stretch.samples], start, stop, length)
            cuts.append((stretch, starts or even_frames(start, stop, length)))
        elif stop - start >= min(length, stretch.samples.count):
            cuts.append((stretch, burst_frames(active[stretch.samples], start, stop, length)))
    if not any(starts for _, starts in cuts):
        cuts = [(stretch, even_frames(stretch.start, stretch.stop, length)) for stretch in stretches]
    return [(stretch, starts) for stretch, starts in cuts if starts]
