"""The grid of tiles that covers a recording."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from sslspec.io.recording import Recording, Segment

TILE = 128
_TILES_PER_BAND = 256


@dataclasses.dataclass(frozen=True, eq=False)
class Band:
    """Whole rows of tiles of one segment: the unit in which a recording is streamed."""

    segment: Segment
    start: int  # rows within the segment
    stop: int
    tiles: slice  # of the grid

    def cut(self, image: np.ndarray, fill: float = np.nan) -> np.ndarray:
        """Cut the band's (rows, bins) image into (n, TILE, TILE) in grid order, with `fill` past the ragged edges."""
        padding = [(0, -size % TILE) for size in image.shape]
        padded = np.pad(image, padding, constant_values=fill) if np.any(padding) else image
        return padded.reshape(-1, TILE, padded.shape[1] // TILE, TILE).swapaxes(1, 2).reshape(-1, TILE, TILE)


class TileGrid:
    """Every tile of a recording: segment by segment, then in time, then in frequency. Each array has shape (tiles,).

    Rows count within the source, stops are exclusive, and a time or frequency that is not known is NaN.
    """

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        places = [_places(segment) for segment in recording.segments]
        self.first_tile = np.cumsum([0] + [len(place[0]) for place in places])  # (segments + 1,)
        self.segment = np.repeat(np.arange(len(places), dtype=np.int32), np.diff(self.first_tile))
        columns = [np.concatenate(column) for column in zip(*places, strict=True)]
        self.row_start, self.row_stop, self.bin_start, self.bin_stop = columns[:4]
        self.time_start, self.time_stop, self.freq_low_hz, self.freq_high_hz = columns[4:]

    def __len__(self) -> int:
        return len(self.segment)

    def bands(self) -> Iterator[Band]:
        """Cover the grid in order with bands of a bounded size."""
        for segment, first in zip(self.recording.segments, self.first_tile.tolist(), strict=False):
            across = -(-segment.bins // TILE)
            height = TILE * max(1, _TILES_PER_BAND // across)
            for start in range(0, segment.rows, height):
                stop = min(start + height, segment.rows)
                yield Band(
                    segment, start, stop, slice(first + start // TILE * across, first - (-stop // TILE) * across)
                )


def _places(segment: Segment) -> tuple[np.ndarray, ...]:
    top, left = (axis.ravel() for axis in np.mgrid[0 : segment.rows : TILE, 0 : segment.bins : TILE])
    bottom, right = np.minimum(top + TILE, segment.rows), np.minimum(left + TILE, segment.bins)
    begin = end = low = high = np.full(len(top), np.nan)
    if segment.times is not None:
        begin, end = segment.times(top), segment.times(bottom - 1) + (segment.row_seconds or 0.0)
    if segment.frequencies_hz is not None:
        half = (segment.bin_width_hz or 0.0) / 2
        low, high = segment.frequencies_hz[left] - half, segment.frequencies_hz[right - 1] + half
    return top + segment.first_row, bottom + segment.first_row, left, right, begin, end, low, high
