"""The one tracker: rows go in, block by block, and transmissions come out."""

import copy
import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sslspec.activity.channeliser import ASSUMED_RATE_HZ, Channeliser
from sslspec.activity.detector import Peeler
from sslspec.activity.measurement import MOST_SAMPLES, measure, tune
from sslspec.activity.pieces import Piece, measure_room
from sslspec.activity.rises import Rises
from sslspec.activity.senders import one_for_each_sender
from sslspec.activity.thresholds import THRESHOLDS
from sslspec.activity.tracks import Track, Tracks
from sslspec.activity.transmission import Transmission
from sslspec.activity.windows import Window, Windows, window_rows
from sslspec.io.power import LOG_PER_DB, Power
from sslspec.io.recording import Recording, Segment


class Sighting(NamedTuple):
    """What a window holds, without its pixels."""

    first_row: int
    own: slice
    pieces: list[Piece]
    floor: np.ndarray  # (bins,); its product with the gain is the noise's mean power
    gain: np.ndarray  # (rows,)
    reference_db: float | None  # the level of a power of 1
    is_last: bool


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
        self.gap = int(THRESHOLDS.packet_gap_s / segment.row_seconds) if segment.row_seconds else 0
        if segment.samples:
            samples = THRESHOLDS.packet_gap_s * (segment.samples.rate_hz or ASSUMED_RATE_HZ)
            self.gap = max(int(samples / segment.samples.per_row), 1)
        self._windows, self._tracks = Windows(segment, first_row), Tracks(self.gap)
        self._rises = Rises(self._windows.margin)
        self._reference_db: float | None = None  # powers count from here, so that no scale of samples overflows
        self._channeliser: Channeliser | None = None

    @property
    def samples_needed(self) -> int:
        per_row = self._segment.samples.per_row if self._segment.samples else 0
        return MOST_SAMPLES + (3 * window_rows(self._segment.bins) + self.gap) * per_row

    def feed(self, rows: Power | np.ndarray) -> list[Transmission]:
        """Take the next rows (rows, bins), in dB and NaN where missing. Give out the transmissions that ended."""
        return self._track(self.sight(Power.of(rows)))

    def flush(self) -> list[Transmission]:
        """End the stream, and give out all that is left."""
        return self._track(self.sight(None))

    def so_far(self) -> list[Transmission]:
        """What `flush` would give now, while the stream goes on. Those that are still on have `cut_stop`."""
        twin = copy.copy(self)
        twin._windows, twin._on_window = copy.copy(self._windows), None
        twin._tracks, twin._rises = copy.deepcopy((self._tracks, self._rises))
        return twin.flush()

    def join_in(self, reference_db: float | None) -> None:
        """Sight from the first row on what a tracker with that reference would, had it read all the rows before."""
        self._windows.lead_in()
        self._calibrate(reference_db)

    def sight(self, power: Power | None) -> Iterator[Sighting]:
        """The first step of `feed`, or of `flush` for None. It depends on the rows nearby alone."""
        for window in self._windows.feed(power) if power else self._windows.flush():
            if self._reference_db is None:
                self._calibrate(window.reference_db)
            floor, gain = self._noise_power(window)
            peeler = Peeler(window.ratio, window.weight, floor, gain, window.floor.noise, self.gap, window.own)
            pieces = one_for_each_sender(peeler.peel(), window, self._channeliser)
            if self._channeliser:
                measure_room(pieces)
            if self._on_window:
                self._on_window(window, pieces)
            yield Sighting(window.first_row, window.own, pieces, floor, gain, self._reference_db, is_last=not power)

    def follow(self, sighting: Sighting) -> list[Track]:
        """The second step: take the next sighting, and give out the tracks that have ended."""
        first_row, own, pieces, floor, gain, reference_db, is_last = sighting
        if self._reference_db is None:
            self._calibrate(reference_db)
        ended, rows = self._tracks.add(pieces, first_row, own), first_row + len(gain)
        ended += self._rises.add(first_row, own, floor, gain, [*ended, *self._tracks.open])
        per_row = self._channeliser.per_row if self._channeliser else 0
        for track in self._tracks.open:
            if not track.opening and (track.bottom - track.top) * per_row >= MOST_SAMPLES:
                track.opening = dataclasses.replace(track, rows_read=rows)
        if is_last:
            ended, self._tracks.open = ended + self._tracks.open, []
        for track in ended:
            track.rows_read = rows
        return ended

    def measure(self, track: Track) -> Transmission:
        """The third step."""
        self._tune(track)
        return measure(track, self._segment, self._reference_db or 0.0, self._first_row)

    def _track(self, sightings: Iterable[Sighting]) -> list[Transmission]:
        ended: list[Transmission] = []
        for sighting in sightings:
            ended += map(self.measure, self.follow(sighting))
            for track in self._tracks.open:
                if track.opening:  # before a stream forgets its first samples
                    self._tune(track)
        return ended

    def _calibrate(self, reference_db: float | None) -> None:
        self._reference_db = reference_db
        if reference_db is not None and (samples := self._segment.samples):
            self._channeliser = Channeliser(samples, self._segment.bins, 10 ** (reference_db / 20))

    def _noise_power(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        gain = np.median(window.gains, axis=1).astype(float)
        hops = np.repeat(np.median(window.gains / gain[:, None], axis=0), np.diff(window.hop_edges))
        above_db = np.clip(window.floor.spectrum_db - (self._reference_db or 0.0), -120, 120)
        return np.exp(above_db.astype(float) * LOG_PER_DB) * hops, gain

    def _tune(self, track: Track) -> None:
        if self._channeliser and track.baseband is None:
            track.baseband, track.tuned_bin, track.clipped = tune(
                track.opening or track, self._segment, self._channeliser
            )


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
            yield from tracker.feed(segment.read_power(start, min(start + rows, segment.rows)))
        yield from tracker.flush()
