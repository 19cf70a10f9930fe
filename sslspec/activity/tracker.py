"""The one tracker: rows go in, block by block, and transmissions come out."""

import copy
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from sslspec.activity.channeliser import ASSUMED_RATE_HZ, Channeliser
from sslspec.activity.detector import Peeler
from sslspec.activity.measurement import MOST_SAMPLES, measure, tune
from sslspec.activity.pieces import Piece
from sslspec.activity.rises import Rises
from sslspec.activity.senders import one_for_each_sender
from sslspec.activity.thresholds import THRESHOLDS
from sslspec.activity.tracks import Track, Tracks
from sslspec.activity.transmission import Transmission
from sslspec.activity.units import LOG_PER_DB
from sslspec.activity.windows import Window, Windows, window_rows
from sslspec.io.recording import Recording, Segment


class Tracker:
    """Follows the transmissions of one segment. The result does not depend on how its rows are cut into blocks.

    Args:
        segment: Gives the axes and, for IQ, the samples. Of a live stream, `samples.read` need only reach back by
            `samples_needed`, and `rows` may be any number that is not reached.
        first_row: The row of the segment with which the first block starts.
        on_window: Called with each window and what was found in it.
    """

    def __init__(
        self, segment: Segment, first_row: int = 0, on_window: Callable[[Window, list[Piece]], None] | None = None
    ) -> None:
        self._segment, self._first_row, self._on_window = segment, first_row, on_window
        self._gap = int(THRESHOLDS.packet_gap_s / segment.row_seconds) if segment.row_seconds else 0
        if segment.samples:
            samples = THRESHOLDS.packet_gap_s * (segment.samples.rate_hz or ASSUMED_RATE_HZ)
            self._gap = max(int(samples / segment.samples.per_row), 1)
        self._windows, self._tracks = Windows(segment, first_row), Tracks(self._gap)
        self._rises = Rises(self._windows.margin)
        self._reference_db: float | None = None  # powers count from here, so that no scale of samples overflows
        self._channeliser: Channeliser | None = None

    @property
    def samples_needed(self) -> int:
        per_row = self._segment.samples.per_row if self._segment.samples else 0
        return MOST_SAMPLES + (3 * window_rows(self._segment.bins) + self._gap) * per_row

    def feed(self, power_db: np.ndarray) -> list[Transmission]:
        """Take the next rows (rows, bins), NaN where missing, and give out the transmissions that have ended."""
        return self._track(self._windows.feed(power_db))

    def flush(self) -> list[Transmission]:
        """End the stream, and give out all that is left."""
        ended, left = self._track(self._windows.flush()), self._tracks.open
        self._tracks.open = []
        return ended + self._measured(left, self._windows.next_row)

    def so_far(self) -> list[Transmission]:
        """What `flush` would give now, while the stream goes on. Those that are still on have `cut_stop`."""
        twin = copy.copy(self)
        twin._windows, twin._on_window = copy.copy(self._windows), None
        twin._tracks, twin._rises = copy.deepcopy((self._tracks, self._rises))
        return twin.flush()

    def _track(self, windows: Iterable[Window]) -> list[Transmission]:
        ended = []
        for window in windows:
            floor, gain = self._noise_power(window)
            peeler = Peeler(window.ratio, window.weight, floor, gain, window.floor.noise, self._gap, window.own)
            pieces = one_for_each_sender(peeler.peel(), window, self._channeliser)
            if self._on_window:
                self._on_window(window, pieces)
            tracks = self._tracks.add(pieces, window.first_row, window.own)
            tracks += self._rises.add(window, floor, gain, [*tracks, *self._tracks.open])
            rows = window.first_row + len(gain)
            ended += self._measured(tracks, rows)
            for track in self._tracks.open:  # before a stream forgets its first samples
                if self._channeliser and (track.bottom - track.top) * self._channeliser.per_row >= MOST_SAMPLES:
                    self._tune(track, rows)
        return ended

    def _noise_power(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """By bin and by row; their product is the noise's mean power."""
        if self._reference_db is None and window.weight.any():
            self._reference_db = float(np.median(window.floor.spectrum_db))
            if samples := self._segment.samples:
                self._channeliser = Channeliser(samples, self._segment.bins, 10 ** (self._reference_db / 20))
        gain = np.median(window.gains, axis=1).astype(float)
        hops = np.repeat(np.median(window.gains / gain[:, None], axis=0), np.diff(window.hop_edges))
        above_db = np.clip(window.floor.spectrum_db - (self._reference_db or 0.0), -120, 120)
        return np.exp(above_db.astype(float) * LOG_PER_DB) * hops, gain

    def _tune(self, track: Track, rows: int) -> None:
        if self._channeliser and track.baseband is None:
            tune(track, self._segment, self._channeliser, rows)

    def _measured(self, tracks: list[Track], rows: int) -> list[Transmission]:
        for track in tracks:
            self._tune(track, rows)
        return [measure(track, self._segment, self._reference_db or 0.0, self._first_row, rows) for track in tracks]


def find_transmissions(recording: Recording | Segment) -> Iterator[Transmission]:
    """Every transmission of a recording, or of one of its segments, about in the order in which they end.

    Args:
        recording: As `load_recording` gives it. It is read block by block, so it may be larger than memory.

    Yields:
        Each `Transmission`, with its box and measurements but no kind or name.

    Example:
        A tone of 0.2 s, 50 kHz above the tuning:

        >>> import numpy as np, sslspec
        >>> seconds = np.arange(250_000) / 250e3
        >>> noise = np.random.default_rng(0).normal(0, 0.01, (len(seconds), 2)) @ [1, 1j]
        >>> tone = 0.1 * np.exp(2j * np.pi * 50e3 * seconds) * (abs(seconds - 0.5) < 0.1)
        >>> (noise + tone).astype(np.complex64).tofile("tone_433.92M_250k.cf32")
        >>> for found in sslspec.find_transmissions(sslspec.load_recording("tone_433.92M_250k.cf32")):
        ...     print(f"{found.time_start:.2f} s, {found.centre_hz / 1e6:.3f} MHz, {found.mean_db:.0f} dBFS")
        0.40 s, 433.970 MHz, -20 dBFS
    """
    for segment in recording.segments if isinstance(recording, Recording) else [recording]:
        tracker, rows = Tracker(segment), window_rows(segment.bins)
        for start in range(0, segment.rows, rows):
            yield from tracker.feed(segment.read(start, min(start + rows, segment.rows)))
        yield from tracker.flush()
