"""Schemes that send the points of a constellation, on one carrier or on many."""

import dataclasses

import numpy as np

from sslspec.simulate.modulators import Linear, psk, qam
from sslspec.simulate.protocols.protocol import Symbols, sample_times
from sslspec.simulate.pulses import pulse_sum, windowed_sinc

_SPAN = 12
_CROSS = qam(36)[np.abs(qam(36)) < 1.3]
CONSTELLATIONS = {
    "OOK NRZ": np.array([0, 1 + 0j]),
    "BPSK": psk(2),
    "QPSK": psk(4) * np.exp(0.25j * np.pi),
    "8PSK": psk(8),
    "16QAM": qam(16),
    "32QAM": _CROSS,
    "64QAM": qam(64),
    "256QAM": qam(256),
}


@dataclasses.dataclass(frozen=True)
class SingleCarrier:
    modulation: str  # a key of CONSTELLATIONS
    symbol_rate_hz: float
    roll_off: float | None = 0.35  # None: rectangular pulses, which have side lobes
    variant: str = ""  # of QPSK: "pi/4" turns every other symbol, "offset" delays Q by half a symbol
    arch: float = 0.0  # with no roll-off: each pulse is a cosine's arch of this many symbols

    @property
    def bandwidth_hz(self) -> float:
        return self.symbol_rate_hz * (2 if self.roll_off is None else 1 + self.roll_off)

    def packet(self, rng: np.random.Generator, symbols: Symbols, seconds: float, rate_hz: float) -> np.ndarray:
        times = _SPAN // 2 + rng.random() + sample_times(seconds, rate_hz) * self.symbol_rate_hz
        points = CONSTELLATIONS[self.modulation]
        sent = symbols(int(times[-1]) + _SPAN, len(points))
        if self.variant == "pi/4":
            points, sent = psk(8), np.cumsum(2 * sent + 1) % 8
        wave = self._shaped(points, sent, times)
        return wave.real + 1j * self._shaped(points, sent, times + 0.5).imag if self.variant == "offset" else wave

    def _shaped(self, points: np.ndarray, sent: np.ndarray, times: np.ndarray) -> np.ndarray:
        linear = Linear(points, roll_off=self.roll_off or 0)
        if self.roll_off is not None:
            return linear.shape(sent[None], times[None])[0]
        if self.arch:
            return pulse_sum(linear.points[sent][None], times[None], self._arch, 4)[0]
        step, values = times[1] - times[0], linear.points[sent]
        through = np.interp(np.append(times, times[-1] + step), np.arange(len(sent)), np.cumsum(values, dtype=complex))
        return np.diff(through) / step

    def _arch(self, t: np.ndarray) -> np.ndarray:
        return np.cos(np.pi * np.clip(t / self.arch, -0.5, 0.5)) * (2 / self.arch) ** 0.5


@dataclasses.dataclass(frozen=True)
class Ofdm:
    spacing_hz: float
    carriers: int
    prefix: float = 0.25  # of the useful symbol
    points: str = "QPSK"
    pilot_every: int = 0  # carriers that always hold the same point; 0 for none
    training: int = 0  # opening symbols that use every fourth carrier, as Wi-Fi's do
    block: int = 0  # carriers that are given out or left idle together, as LTE's are; 0 if all are always used
    modulation = "OFDM"

    @property
    def bandwidth_hz(self) -> float:
        return self.spacing_hz * (self.carriers + 1)

    @property
    def symbol_rate_hz(self) -> float:
        return self.spacing_hz / (1 + self.prefix)

    def packet(self, rng: np.random.Generator, symbols: Symbols, seconds: float, rate_hz: float) -> np.ndarray:
        from scipy import fft

        size = 32 * -(-self.carriers // 16)  # twice oversampled, so that a short sinc interpolates well
        times = 4 + sample_times(seconds, rate_hz) * self.spacing_hz * size
        prefix, points = round(self.prefix * size), CONSTELLATIONS[self.points]
        count = int(times[-1] + 8) // (size + prefix) + 1
        grid = points[rng.integers(len(points), size=(count, self.carriers))]
        if self.pilot_every:
            grid[:, :: self.pilot_every] = grid[0, :: self.pilot_every]
        if self.block:
            used = rng.random((count // 7 + 1, self.carriers // self.block + 1)) < rng.uniform(0.4, 1)
            grid *= np.maximum(used[np.arange(count) // 7][:, np.arange(self.carriers) // self.block], 0.2)
        grid[: self.training] = 2 * grid[0] * (np.arange(self.carriers) % 4 == 0)
        place = np.arange(self.carriers) - self.carriers // 2
        spectra = np.zeros((count, size), np.complex64)
        spectra[:, place + (place >= 0)] = grid
        wave = fft.ifft(spectra)[:, np.arange(-prefix, size)].ravel()
        return pulse_sum(wave[None] / wave.std(), times[None], lambda t: windowed_sinc(t, 8), 8)[0]
