"""IQ recordings cut into frames, with classes from SigMF annotations or from a folder per class."""

import dataclasses
import itertools
import logging
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sslspec.errors import InputError
from sslspec.io import array_conversion as arrays
from sslspec.io.fingerprint import fingerprint
from sslspec.io.labels import encode_labels
from sslspec.io.recording import Samples
from sslspec.io.recordings import load_recording, raw_iq, sigmf
from sslspec.io.recordings.formats import requested_suffix, suffixes_of
from sslspec.io.recordings.options import ReadOptions
from sslspec.io.signal_readers.bursts import BLOCK, active_blocks, burst_frames, even_frames
from sslspec.io.signal_readers.resampling import common_rates, nearest_rate, read_resampled, samples_per_frame_sample
from sslspec.io.signals import Signals, Source

FRAME_LENGTH = 4096  # 16 ms at 250 kS/s: enough pulses of a sensor or a remote control to show their timing
_SHORTEST_FRAME = 16
_UNLABELLED_FOLDERS = frozenset({"unlabelled", "unlabeled", "unknown", "unsorted"})
_ORGANISING_FOLDERS = frozenset({"labelled", "labeled", "train", "test"})

_log = logging.getLogger(__name__)


class _Stretch(NamedTuple):
    """Samples of one capture that have one label, or none."""

    samples: Samples
    start: int
    stop: int
    label: str
    annotated: bool
    reach: int  # how far a frame that starts here may run on: to the capture's end, or to another class


def iq_recordings_among(files: list[Path], format: str) -> dict[Path, str]:
    """Each with the suffix by which it is to be read."""
    return {
        file: suffix
        for file, suffix in suffixes_of(files, format).items()
        if suffix in (*raw_iq.ENCODINGS, ".wav", ".sigmf", sigmf.DATA) or sigmf.is_sigmf(sigmf.described_by(file))
    }


def read_iq_recordings(
    paths: dict[Path, str], root: Path, frame_length: int | None, options: ReadOptions, rates_hz: Sequence[float]
) -> Signals:
    """`root` is the folder whose subfolders name the classes."""
    if frame_length is not None and not _SHORTEST_FRAME <= frame_length <= arrays.MAX_LENGTH:
        raise InputError(f"frame_length must be from {_SHORTEST_FRAME} to {arrays.MAX_LENGTH}, not {frame_length}")
    opened = {}
    for path, suffix in {sigmf.described_by(path): suffix for path, suffix in paths.items()}.items():
        format = options.format if suffix == requested_suffix(options.format) else ""
        opened[path] = load_recording(
            path, fft_size=2, sample_rate_hz=options.sample_rate_hz, center_hz=options.center_hz, format=format
        )
        if not opened[path].captures:
            raise InputError(f"{path} is a waterfall ({opened[path].format}), not signals; it is for --config=explore")
    data_files = {file for path, recording in opened.items() for file in recording.files if file != path}
    # An export's labels go with its samples, so the recording beside it would only repeat them.
    exports = {path.with_suffix("") for path in opened if sigmf.is_export(path)}
    data_files |= {path for path in opened if path.suffix != sigmf.META and path.with_suffix("") in exports}
    files = {
        path: list(_stretches(path, [s.samples for s in recording.segments if s.samples], _folder_class(path, root)))
        for path, recording in opened.items()
        if path not in data_files
    }
    own_rates = [stretches[0].samples.rate_hz for stretches in files.values()]
    allowed = rates_hz or common_rates(own_rates)
    sources = tuple(
        Source(str(path), True, nearest_rate(rate, allowed)) for path, rate in zip(files, own_rates, strict=True)
    )
    ratios = [samples_per_frame_sample(rate, source.rate_hz) for rate, source in zip(own_rates, sources, strict=True)]
    if changed := [source.rate_hz for source, ratio in zip(sources, ratios, strict=True) if ratio != 1]:
        _log.info("Resampling %d recording(s) to %s S/s.", len(changed), " or ".join(f"{r:,.0f}" for r in set(changed)))
    length = frame_length or _default_length(list(files.values()), ratios)
    spans = [math.ceil(length * ratio) for ratio in ratios]  # of a frame, in each file's own samples

    cuts = [(i, stretch, starts) for i, part in enumerate(files.values()) for stretch, starts in _cut(part, spans[i])]
    cut_of = np.repeat(np.arange(len(cuts)), [len(starts) for _, _, starts in cuts])
    starts = np.concatenate([starts for _, _, starts in cuts]).astype(np.int64)

    def read(rows: np.ndarray) -> np.ndarray:
        frames = np.zeros((len(rows), length), np.complex64)
        for frame, cut, start in zip(frames, cut_of[rows], starts[rows].tolist(), strict=True):
            file, stretch, _ = cuts[cut]
            found = read_resampled(stretch.samples, start, min(start + spans[file], stretch.reach), ratios[file])[
                :length
            ]
            frame[: len(found)] = found
        return arrays.filled(arrays.as_rows(frames, "iq"), "iq")

    def digest() -> str:
        places = [starts.tolist(), [cut[1].reach for cut in cuts]]
        return fingerprint([*places, [recording.fingerprint for recording in opened.values()], *changed])

    label, classes = encode_labels(np.array([stretch.label for _, stretch, _ in cuts]))
    source = np.array([i for i, _, _ in cuts], np.int32)[cut_of]
    x = arrays.LazyRows(read, (len(starts), 2, length), digest).loaded_if_small()
    return dataclasses.replace(
        Signals.from_arrays(x, label[cut_of], kind="iq", classes=classes, group=source, source=str(root)),
        sources=sources,
        source=source,
        index=starts + np.array([stretch.samples.first_sample for _, stretch, _ in cuts])[cut_of],
    )


def _folder_class(path: Path, root: Path) -> str:
    folders = path.parent.relative_to(root).parts if path.is_relative_to(root) else ()
    if any(folder.lower().strip("_") in _UNLABELLED_FOLDERS for folder in folders):
        return ""
    return next((folder for folder in folders if folder.lower() not in _ORGANISING_FOLDERS), "")


def _stretches(path: Path, captures: list[Samples], folder_class: str) -> Iterator[_Stretch]:
    """Each capture from end to end. Where annotations of two classes overlap, the samples have no label."""
    annotations = sigmf.annotations_of(path, sigmf.read_metadata(path)) if sigmf.is_sigmf(path) else []
    for samples in captures:
        events = [(0, 0, ""), (samples.count, 0, "")]
        for annotation in annotations:
            start = annotation.first_sample - samples.first_sample
            stop = (
                samples.count * (start >= 0)
                if annotation.stop_sample is None
                else annotation.stop_sample - samples.first_sample
            )
            if annotation.label and (start := max(start, 0)) < (stop := min(stop, samples.count)):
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
            label = folder_class if not names else names[0] if len(names) == 1 else ""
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


def _cut(stretches: list[_Stretch], length: int) -> list[tuple[_Stretch, list[int]]]:
    """One file's frames. An annotation or a whole file in which nothing stands out is kept entire."""
    active = {samples: active_blocks(samples) for samples in {stretch.samples for stretch in stretches}}
    cuts = []
    for stretch in stretches:
        start, stop = stretch.start, stretch.stop
        if stretch.annotated:
            cuts.append(
                (
                    stretch,
                    burst_frames(active[stretch.samples], start, stop, length) or even_frames(start, stop, length),
                )
            )
        elif stop - start >= min(length, stretch.samples.count):
            cuts.append((stretch, burst_frames(active[stretch.samples], start, stop, length)))
    if not any(starts for _, starts in cuts):
        cuts = [(stretch, even_frames(stretch.start, stretch.stop, length)) for stretch in stretches]
    return [(stretch, starts) for stretch, starts in cuts if starts]
