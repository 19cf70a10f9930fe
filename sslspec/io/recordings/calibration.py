"""Bring what a file says into line with what the user says: its tuning, its units and its receiver's errors."""

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np

from sslspec.io.captures import Capture
from sslspec.io.levels import is_linear, to_db
from sslspec.io.recording import Segment
from sslspec.io.recordings.options import ReadOptions

_PLACES_SAMPLED, _VALUES_A_PLACE = 16, 1 << 14

_log = logging.getLogger(__name__)


def calibrated_capture(capture: Capture, options: ReadOptions) -> Capture:
    """One crystal drives both the tuner and the sampling, so its error is in both."""
    center_hz = capture.center_hz if options.center_hz is None else options.center_hz
    rate_hz = options.sample_rate_hz or capture.rate_hz
    return dataclasses.replace(
        capture,
        center_hz=center_hz and center_hz * options.clock_ratio,
        rate_hz=rate_hz and rate_hz * options.clock_ratio,
        gain=10 ** (options.level_offset_db / 20),
    )


def calibrated_segments(segments: Sequence[Segment], options: ReadOptions) -> list[Segment]:
    """One file's waterfall in dB, at its true levels and frequencies."""
    linear = holds_linear_power(segments)
    return [calibrated_segment(segment, options, linear) for segment in segments]


def calibrated_segment(segment: Segment, options: ReadOptions, linear: bool) -> Segment:
    def read(start: int, stop: int) -> np.ndarray:
        power = segment.read(start, stop)
        return (to_db(power) if linear else power) + np.float32(options.level_offset_db)

    if not (linear or options.level_offset_db or options.ppm):
        return segment
    return dataclasses.replace(
        segment,
        read=read,
        frequencies_hz=None if segment.frequencies_hz is None else segment.frequencies_hz * options.clock_ratio,
        bin_width_hz=segment.bin_width_hz and segment.bin_width_hz * options.clock_ratio,
    )


def holds_linear_power(segments: Sequence[Segment]) -> bool:
    longest = max(segments, key=lambda segment: segment.rows)
    rows, parts = -(-_VALUES_A_PLACE // longest.bins), []
    for start in range(0, longest.rows, max(rows, longest.rows // _PLACES_SAMPLED)):
        parts.append(longest.read(start, min(start + rows, longest.rows)))
        if (parts[-1] < 0).any():
            return False
    if not is_linear(np.concatenate(parts)):
        return False
    _log.info("%s holds linear power, such as mW, and is converted to dB.", longest.source)
    return True
