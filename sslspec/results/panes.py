"""Segments that can share one frequency axis on the page."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from sslspec.io.recording import Segment

_MAX_COLUMNS = 1024


@dataclasses.dataclass(frozen=True)
class Pane:
    low: float
    high: float
    unit: str  # "Hz", or "bin" where the input gives no frequencies
    columns: int  # of the pane's charts over frequency
    segments: tuple[int, ...]

    def column_of(self, segment: Segment) -> np.ndarray:
        """The column in which each of the segment's bins lies, (bins,)."""
        place = (_centres_and_width(segment)[0] - self.low) / (self.high - self.low)
        return np.clip(place * self.columns, 0, self.columns - 1).astype(int)


def even_runs(segment: Segment) -> np.ndarray:
    """The segment's axis as stretches of evenly spaced bins, (runs, 4): first bin, stop bin, low edge, high edge."""
    centres, width = _centres_and_width(segment)
    stops = np.append(np.flatnonzero(np.abs(np.diff(centres) - width) > 0.01 * width) + 1, segment.bins)
    starts = np.append(0, stops[:-1])
    return np.stack([starts, stops, centres[starts] - width / 2, centres[stops - 1] + width / 2], 1)


def arrange(segments: Sequence[Segment]) -> list[Pane]:
    """Segments share a pane unless the frequencies between them would take more room than they do."""
    spans = sorted((_span(segment), number) for number, segment in enumerate(segments))
    groups: list[tuple[str, float, float, list[int]]] = []
    for (unit, low, high), number in spans:
        if groups and groups[-1][0] == unit and low - groups[-1][2] <= high - low:
            _, low, end, members = groups.pop()
            high = max(high, end)
        else:
            members = []
        members.append(number)
        groups.append((unit, low, high, members))
    return [
        Pane(low, high, unit, min(_MAX_COLUMNS, max(segments[i].bins for i in members)), tuple(sorted(members)))
        for unit, low, high, members in groups
    ]


def _span(segment: Segment) -> tuple[str, float, float]:
    runs = even_runs(segment)
    return "bin" if segment.frequencies_hz is None else "Hz", float(runs[0, 2]), float(runs[-1, 3])


def _centres_and_width(segment: Segment) -> tuple[np.ndarray, float]:
    if segment.frequencies_hz is None:
        return np.arange(segment.bins) + 0.5, 1.0
    return segment.frequencies_hz, segment.bin_width_hz or 1.0
