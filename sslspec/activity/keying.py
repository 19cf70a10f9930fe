"""How a signal is keyed, read from its samples: the lengths of its pulses, gaps and tones."""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from sslspec.activity.channeliser import Baseband

_WANTED_SNR = 40.0  # noise then seldom crosses half of a pulse's height
_LEAST_SNR = 4.0  # within its core: below it, the runs that are read are the noise's own
_SAME_WIDTH = 1.2  # the widths of one symbol differ by less
_PACKET_SYMBOLS = 24  # a pulse whose length times its bandwidth is more carries symbols of its own


class Keying(NamedTuple):
    """In seconds."""

    lengths: np.ndarray  # of its pulses and gaps, in turn
    on: np.ndarray  # which of those are pulses
    tones: np.ndarray  # how long it stays above or below its mean frequency
    cycles: np.ndarray  # for each tone, 1 / its deviation
    deviation_hz: float  # NaN unless it has tones
    resolution: float  # what is not twice as long was blurred by the filter
    pulse_power: float  # in the units of the baseband

    @property
    def pulses(self) -> np.ndarray:
        return self.lengths[self.on]

    @property
    def gaps(self) -> np.ndarray:
        """Silence before the first pulse or after the last is no gap."""
        return self.lengths[1:-1][~self.on[1:-1]]

    def packet_gap(self, bandwidth_hz: float) -> float:
        """The shortest gap that parts two packets, and not two symbols."""
        pulses, gaps = self.pulses, self.gaps
        if not len(gaps) or len(self.tones) or np.median(pulses) * bandwidth_hz > _PACKET_SYMBOLS:
            return 4 * self.resolution
        return 1.6 * float(np.sort(gaps)[len(gaps) * 9 // 10])


def read_keying(baseband: Baseband) -> Keying | None:
    """None if the signal is too faint to read."""
    samples, rate_hz, core_hz, noise = baseband
    power = np.abs(samples) ** 2
    calm = _averaged(power, 2 * rate_hz / core_hz)
    snr = _pulse_height(np.sqrt(calm), 0.5) ** 2 / noise - 1
    # The widest filter that keeps the noise down leaves the sharpest edges.
    passed = min(max(snr / _WANTED_SNR, core_hz / rate_hz), 1.0)
    if snr < _LEAST_SNR * passed or len(samples) < 4:
        return None
    if passed < 0.7:
        size = fft.next_fast_len(len(samples) + 16)
        steps = np.arange(size, dtype=np.float32)
        gain = (2 - np.minimum(steps, size - steps) * np.float32(3 / passed / size)).clip(0, 1)
        samples = fft.ifft(fft.fft(samples, size) * gain, overwrite_x=True)[: len(samples)]
        power, snr = np.abs(samples) ** 2, snr / passed
    else:
        passed = 1.0
    window = _WANTED_SNR / snr / passed if snr < 0.7 * _WANTED_SNR else 1
    envelope = np.sqrt(_averaged(power, window))
    # Averaged power crosses half-way at half the power, and an amplitude at half its height.
    shares = np.array([0.4, 0.5, 0.6]) ** (1 if window * passed > 2 else 2)
    low, middle, high = np.sqrt((1 + snr * shares) / (1 + snr)).tolist()
    height = _pulse_height(envelope, middle)
    edges, on = _runs(envelope, low * height, high * height)
    tones, cycles, turn = _tones(samples, np.repeat(on, np.diff(edges)), window / 2)
    lengths = np.diff(_crossings(envelope, edges, np.where(on, high, low) * height))
    resolution = max(window, 1 / passed) / rate_hz
    deviation_hz = turn / (2 * np.pi) * rate_hz
    return Keying(lengths / rate_hz, on, tones / rate_hz, cycles / rate_hz, deviation_hz, resolution, height**2)


def common_widths(widths: np.ndarray, resolution: float) -> tuple[float, ...]:
    """Up to three widths that many share, shortest first, rounded to what their number and `resolution` can tell."""
    ranked, found = np.sort(widths), list[float]()
    while len(ranked) and len(found) < 3:
        stops = np.searchsorted(ranked, ranked * _SAME_WIDTH + resolution / 2, "right")
        first = int((stops - np.arange(len(ranked))).argmax())
        group = ranked[first : stops[first]]
        if len(group) < max(3, 0.04 * len(widths)) or group.mean() < 1.5 * resolution:
            break
        error = max(float(group.std()), resolution / 4) / len(group) ** 0.5 + 0.002 * group.mean()
        found.append(round(float(group.mean()), -int(np.floor(np.log10(error)))))
        ranked = ranked[(ranked < group[0] / 1.1) | (ranked > group[-1] * 1.1)]
    return tuple(sorted(found))


def _pulse_height(envelope: np.ndarray, share: float) -> float:
    height = float(envelope.max())
    for _ in range(3):
        high = envelope >= share * height
        height = float(envelope @ high) / np.count_nonzero(high)
    return height


def _averaged(values: np.ndarray, window: float) -> np.ndarray:
    if window < 1.5:
        return values
    means = ndimage.uniform_filter1d(values, min(round(window), len(values)))
    return np.maximum(means, 0) if values.min() >= 0 else means  # its running sum rounds below zero


def _crossings(envelope: np.ndarray, edges: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The edges of runs, moved to where between two samples the envelope passed each run's level."""
    after, before = envelope[edges[1:-1]], envelope[edges[1:-1] - 1]
    early = np.clip((after - levels[1:]) / np.where(after == before, 1, after - before), 0, 1)
    return np.concatenate([[0], edges[1:-1] - early + 0.5, [len(envelope)]])


def _runs(values: np.ndarray, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """The edges (runs + 1,) of the runs above `high` and below `low`, and which are above. Between, a run goes on."""
    side = (values > high).view(np.int8) - (values < low).view(np.int8)
    starts = np.concatenate([[0], np.flatnonzero(side[1:] != side[:-1]) + 1])
    starts = starts[side[starts] != 0]
    if not len(starts):
        return np.array([0, len(values)]), np.array([False])
    above = side[starts] > 0
    turns = np.flatnonzero(above[1:] != above[:-1]) + 1
    return np.concatenate([[0], starts[turns], [len(values)]]), np.concatenate([above[:1], above[turns]])


def _tones(samples: np.ndarray, on: np.ndarray, window: float) -> tuple[np.ndarray, np.ndarray, float]:
    """Each stay above or below the mean frequency and one cycle of its deviation, in samples; the radians a sample."""
    steps, none = (samples[1:] * samples[:-1].conj())[on[1:] & on[:-1]], (np.empty(0), np.empty(0), np.nan)
    if len(steps) < 8:
        return none
    parts = (_averaged(np.ascontiguousarray(part), window) for part in (steps.imag, steps.real))
    frequency = _averaged(np.arctan2(*parts), 2)
    frequency -= frequency.mean()
    margin = float(np.abs(frequency).mean()) / 2
    edges, _ = _runs(frequency, -margin, margin)
    lengths, phase = np.diff(edges), np.abs(np.add.reduceat(frequency, edges[:-1]))
    keyed = phase > 1.0  # radians; noise turns a pulse's phase by less, and the gentlest FSK by π/2
    # A transmitter that is pulled as it switches on, or noise, changes frequency once or twice in a pulse.
    if lengths[keyed].sum() < len(frequency) / 2 or keyed.sum() < 4 * np.count_nonzero(on[1:] > on[:-1]):
        return none
    # Only the middle of a stay is at its tone.
    middles = frequency[(edges[:-1] + lengths // 2)[keyed]]
    high, low = middles[middles > 0], middles[middles < 0]
    turn = float(np.median(high) - np.median(low)) / 2 if len(high) and len(low) else np.nan
    return lengths[keyed], 2 * np.pi * lengths[keyed] / phase[keyed], turn
