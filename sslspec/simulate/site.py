"""Days of slow sweeps at one place, where nothing changes but what always does: for false events, and for true ones."""

import dataclasses
import datetime as dt
from collections.abc import Iterator

import numpy as np

from sslspec.io.recording import Recording, Segment

_DAY = 86_400
_MONDAY = dt.datetime(2024, 1, 1, tzinfo=dt.UTC).timestamp()
_STATIONS_DB = (32, 9, 21, 14, 4, 26)
_CHANNELS = ((0.3, 16), (0.08, 11), (0.02, 20))  # duty and SNR in dB
_CHUNK_ROWS = 256


@dataclasses.dataclass(frozen=True)
class Site:
    """Fading stations, one that is on only by day, push-to-talk channels and a beacon, on a floor that follows the sun.

    The receiver's gain wanders and is set anew each day, and its tuning drifts by 3 ppm. Times count from a Monday.
    """

    seed: int = 0
    bins: int = 1024
    row_seconds: float = 10.0
    looks: int = 100  # FFTs that a sweep averages
    low_hz: float = 88e6
    span_hz: float = 5.12e6

    @property
    def hz(self) -> np.ndarray:
        return self.low_hz + np.arange(self.bins) * self.span_hz / self.bins

    @property
    def emitters_hz(self) -> np.ndarray:
        """The stations, the one of daytime, the channels and the beacon. The last fifth of the band is empty."""
        return self.low_hz + self.span_hz * (0.05 + 0.07 * np.random.default_rng(self.seed).permutation(11))

    def shape(self, centre_hz: float | np.ndarray, width_hz: float) -> np.ndarray:
        """(..., bins): the power that a signal of peak power 1 leaves in each bin, conserved where bins are wide."""
        seen_hz = np.hypot(width_hz, self.span_hz / self.bins)
        offset = 2 * (self.hz - np.asarray(centre_hz)[..., None]) / seen_hz
        return width_hz / seen_hz * (np.exp(-np.square(offset)) + 0.002 / (1 + np.square(offset)))

    def power(self, start: int, stop: int, muted: tuple[int, ...] = ()) -> tuple[np.ndarray, np.ndarray]:
        """For these rows (rows, bins): the power of the signals, but those `muted`, and the floor's mean power."""
        seconds = np.arange(start, stop) * self.row_seconds
        hour, tuning = seconds % _DAY / 3600, 1 + 3e-6 * np.sin(seconds / 40_000)
        on = [np.ones(len(seconds))] * len(_STATIONS_DB) + [(hour >= 6.5) & (hour < 20.25)]
        on += [self._draws(seconds // 40, number) < duty for number, (duty, _) in enumerate(_CHANNELS)]
        on += [seconds % 600 < 30]
        levels, signals = (
            [*_STATIONS_DB, 18, *(level for _, level in _CHANNELS), 15],
            np.zeros((len(seconds), self.bins)),
        )
        for number, (centre_hz, level_db, is_on) in enumerate(zip(self.emitters_hz, levels, on, strict=True)):
            fading_db = self._wander(seconds, 3000, 20 + number) + 0.5 * self._wander(seconds, 100, 40 + number)
            width_hz = 50e3 * (1 + 0.1 * self._wander(seconds, 20, 60 + number)[:, None]) if number <= 6 else 10e3
            peak = 10 ** ((level_db + fading_db) / 10) * is_on * (number not in muted)
            signals += peak[:, None] * self.shape(centre_hz * tuning, width_hz)
        ripple = 0.6 * np.sin(
            9 * (self.hz - self.low_hz) / self.span_hz + self._wander(seconds, 20_000, 80)[:, None] / 2
        )
        return signals, 10 ** ((1.5 * np.sin(2 * np.pi * hour / 24)[:, None] + ripple) / 10)

    def received(self, start: int, power: np.ndarray) -> np.ndarray:
        """float32 dB of the mean `power` (rows, bins) in the rows from `start` on, with the noise and the gain."""
        seconds = (start + np.arange(len(power))) * self.row_seconds
        gain_db = 6 * self._draws(seconds // _DAY, 90) + 0.7 * self._wander(seconds, 5000, 91)
        noise = (
            np.random.default_rng([self.seed, start]).standard_gamma(self.looks, power.shape, np.float32) / self.looks
        )
        return (10 * np.log10(power * noise) + gain_db[:, None] - 40).astype(np.float32)

    def chunks(self, start: int, stop: int) -> Iterator[tuple[int, np.ndarray]]:
        """The unchanged site in dB, with the first row of each part."""
        for first in range(start, stop, _CHUNK_ROWS):
            yield first, self.received(first, sum(self.power(first, min(first + _CHUNK_ROWS, stop))))

    def changed(self, start: int) -> tuple[np.ndarray, list[tuple[str, int, float]]]:
        """360 rows in dB in which five things happen, and each one's event, row and centre."""
        rows, stop = np.arange(360)[:, None], start + 360
        signals, floor = self.power(start, stop)
        resting, growing = (signals - self.power(start, stop, (number,))[0] for number in (0, 2))
        pirate_hz, middle_hz = self.low_hz + 0.9 * self.span_hz, self.low_hz + self.span_hz / 2
        signals += 30 * self.shape(pirate_hz, 30e3) * (rows >= 40) + 15 * growing * (rows >= 220)
        signals -= resting * ((rows >= 100) & (rows < 160))
        first, _, third = self.emitters_hz[:3].tolist()
        events = [("new", 40, pirate_hz), ("gone", 100, first), ("back", 160, first), ("louder", 220, third)]
        return self.received(start, signals + floor * (1 + 7 * (rows >= 290))), [*events, ("floor", 290, middle_hz)]

    def recording(self, start: int, power_db: np.ndarray) -> Recording:
        """Of these rows, the first of which is row `start`."""
        whole = Recording.from_array(power_db, "site")
        segment: Segment = dataclasses.replace(
            whole.segments[0],
            frequencies_hz=self.hz,
            bin_width_hz=self.span_hz / self.bins,
            times=lambda rows: _MONDAY + (start + rows) * self.row_seconds,
            row_seconds=self.row_seconds,
            dated=True,
        )
        return dataclasses.replace(whole, segments=(segment,))

    def lines(self, start: int, power_db: np.ndarray) -> Iterator[str]:
        """The same as rtl_power would write them, in one hop."""
        hop = f"{self.low_hz:.0f}, {self.low_hz + self.span_hz:.0f}, {self.span_hz / self.bins:.2f}, {self.looks}"
        for row, levels in enumerate(power_db, start):
            time = dt.datetime.fromtimestamp(_MONDAY + row * self.row_seconds, dt.UTC)
            head = f"{time:%Y-%m-%d, %H:%M:%S}, {hop}"
            yield head + (", %.2f" * (self.bins + 1)) % (*levels.tolist(), levels[-1]) + "\n"

    def _draws(self, slots: np.ndarray, stream: int) -> np.ndarray:
        """A uniform number for each slot of time, the same whichever rows are asked for."""
        first, count = int(slots.min()), int(np.ptp(slots)) + 1
        return np.random.Generator(np.random.PCG64([self.seed, stream]).advance(first)).random(count)[
            slots.astype(int) - first
        ]

    def _wander(self, seconds: np.ndarray, period: float, stream: int) -> np.ndarray:
        """A Gaussian process of unit variance that changes within `period` seconds."""
        from scipy.special import ndtri

        slot, angle = seconds // period, seconds % period / period * np.pi / 2
        return ndtri(self._draws(slot, stream)) * np.cos(angle) + ndtri(self._draws(slot + 1, stream)) * np.sin(angle)
