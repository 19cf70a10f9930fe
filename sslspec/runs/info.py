"""`sslspec info`: what a file holds, without training."""

import datetime as dt
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sslspec import loading
from sslspec.activity.units import format_duration, format_frequency, format_place
from sslspec.errors import InputError
from sslspec.io.recording import Recording, Segment
from sslspec.io.recordings import load_recording, reader_arguments
from sslspec.io.recordings.options import NoRecordingError
from sslspec.io.signals import Signals
from sslspec.io.tiles import TILE

_MOST_LISTED = 5
_MOST_CLASSES = 30
Fact = tuple[str, str]


def describe_input(path: str, read_options: Mapping[str, Any], thumbnail: Path | None = None) -> list[str]:
    """Lines about a recording or a set of signals. Of a recording, a picture is written to `thumbnail`."""
    if thumbnail and thumbnail.suffix.lower() != ".png":
        raise InputError(f"--output must end in .png, and {thumbnail.name} does not")
    try:
        recording = load_recording(path, **reader_arguments(read_options))
    except NoRecordingError as no_recording:
        try:
            options = {key: value for key, value in read_options.items() if key in loading.READ_OPTIONS}
            signals = loading.load_signals(path, **options)
        except InputError as no_signals:
            raise (no_signals if no_recording.looks_like_signals else no_recording) from None
        if thumbnail:
            raise InputError(f"{path} holds signals, and only a recording has a picture; leave out --output") from None
        facts = list(_signal_facts(signals))
    else:
        facts = list(_recording_facts(recording))
        if thumbnail:
            from sslspec.report.thumbnail import write_thumbnail

            write_thumbnail(thumbnail, recording, Path(path).name)
            facts.append(("Picture", str(thumbnail)))
    return [path, *(f"  {label:<12} {text}" for label, text in facts)]


def _recording_facts(recording: Recording) -> Iterator[Fact]:
    segments = recording.segments
    files = len({segment.source for segment in segments})
    yield "Format", recording.format + (f", {files:,} files" if files > 1 else "")
    widths = sorted({segment.bins for segment in segments})
    bins = f"{widths[0]:,}" if len(widths) == 1 else f"{widths[0]:,} to {widths[-1]:,}"
    yield "Waterfall", f"{format_duration(len(recording.power_db), 'row')} of {bins} bins"
    if recording.captures:
        rates = sorted({capture.rate_hz for capture in recording.captures if capture.rate_hz})
        rate = ", ".join(f"{rate / 1e6:g} MS/s" if rate >= 1e6 else f"{rate / 1e3:g} kS/s" for rate in rates)
        samples = f"{sum(capture.count for capture in recording.captures):,}"
        yield "Samples", f"{samples} at {rate or 'an unknown rate'}, in FFTs of {recording.fft_size}"
    yield from _listed("Frequency", list(dict.fromkeys(map(_frequencies, segments))))
    yield "Time", _times(recording)
    if any(segment.times for segment in segments):
        yield from _listed("Gaps", list(_gaps(recording)) or ["none"])
    tiles = sum(-(-segment.rows // TILE) * -(-segment.bins // TILE) for segment in segments)
    whole = sum((segment.rows // TILE) * (segment.bins // TILE) for segment in segments)
    yield "Tiles", f"{tiles:,} of {TILE} × {TILE}" + (f", {tiles - whole:,} of them partial" if whole < tiles else "")


def _frequencies(segment: Segment) -> str:
    if segment.frequencies_hz is None or not segment.bin_width_hz:
        return "not in the file; give --config.data.center_hz" + (
            "" if segment.bin_width_hz else " and .sample_rate_hz"
        )
    width = segment.bin_width_hz
    span = format_place(segment.frequencies_hz[0] - width / 2, segment.frequencies_hz[-1] + width / 2, "Hz", width * 4)
    hops = f", in {len(segment.hop_starts):,} hops" if len(segment.hop_starts) > 1 else ""
    return f"{span}, {format_frequency(width, 'Hz')} a bin{hops}"


def _span(segment: Segment) -> tuple[float, float]:
    first, last = segment.times(np.array([0, segment.rows - 1])) if segment.times else (np.nan, np.nan)
    return first, last + (segment.row_seconds or 0.0)


def _clock(seconds: float, recording: Recording) -> str:
    return dt.datetime.fromtimestamp(seconds, recording.zone).strftime("%Y-%m-%d %H:%M:%S")


def _times(recording: Recording) -> str:
    timed = [segment for segment in recording.segments if segment.times]
    if not timed:
        return "not in the file"
    parts = []
    if dated := [_span(segment) for segment in timed if segment.dated]:
        parts.append(f"{_clock(np.min(dated), recording)} to {_clock(np.max(dated), recording)} {recording.timezone}")
    if steps := [segment.row_seconds for segment in timed if segment.row_seconds]:
        parts.append(f"{format_duration(sum(stop - start for start, stop in map(_span, timed)), 's')} recorded")
        parts.append(f"{format_duration(float(np.median(steps)), 's')} a row")
    return ", ".join(parts)


def _gaps(recording: Recording) -> Iterator[str]:
    for before, after in itertools.pairwise(recording.segments):
        if before.source == after.source or (
            before.dated and after.dated and _frequencies(before) == _frequencies(after)
        ):
            stop, start = _span(before)[1], _span(after)[0]
            place = _clock(stop, recording) if before.dated else f"row {after.first_row:,}"
            if abs(start - stop) > 2 * (before.row_seconds or 0.0):
                length = format_duration(abs(start - stop), "s")
                yield f"{length} from {place}" if start > stop else f"the clock goes back {length} at {place}"


def _listed(label: str, texts: list[str]) -> Iterator[Fact]:
    more = [f"and {len(texts) - _MOST_LISTED:,} more"] if len(texts) > _MOST_LISTED else []
    return zip(itertools.chain([label], itertools.repeat("")), texts[:_MOST_LISTED] + more, strict=False)


def _signal_facts(signals: Signals) -> Iterator[Fact]:
    count, channels, length = signals.x.shape
    files = f", from {len(signals.sources):,} files" if len(signals.sources) > 1 else ""
    if signals.kind == "iq":
        yield "Signals", f"{count:,} IQ frames of {length:,} samples{files}"
    else:
        yield "Signals", f"{count:,} series of {channels} × {length:,} values{files}"
    yield "Labels", f"{len(signals.labelled):,} labelled, {count - len(signals.labelled):,} not"
    if len(signals.classes):
        sizes = np.bincount(signals.label[signals.labelled], minlength=len(signals.classes))
        names = [f"{name} ({size:,})" for name, size in zip(signals.classes[:_MOST_CLASSES], sizes, strict=False)]
        yield "Classes", f"{len(sizes)}: {', '.join(names)}{', ...' if len(sizes) > _MOST_CLASSES else ''}"
    if signals.snr is not None and np.isfinite(signals.snr).any():
        yield "SNR", f"{np.nanmin(signals.snr):g} to {np.nanmax(signals.snr):g} dB"
    if signals.group is not None:
        yield "Groups", f"{len(np.unique(signals.group)):,}"
