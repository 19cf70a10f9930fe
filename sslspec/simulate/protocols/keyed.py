"""Schemes that key a carrier's amplitude or frequency."""

import dataclasses

import numpy as np

from sslspec.simulate.protocols.protocol import Symbols, sample_times
from sslspec.simulate.pulses import gaussian_frequency_pulse, phasor, pulse_sum, root_raised_cosine

type Widths = tuple[tuple[float, float], ...]
_SPAN = 8  # symbols in a shaped pulse


@dataclasses.dataclass(frozen=True)
class Carrier:
    bandwidth_hz: float  # nominal: it sets only the scale of the flaws
    modulation = "carrier"
    symbol_rate_hz = None

    def packet(self, rng: np.random.Generator, symbols: Symbols, seconds: float, rate_hz: float) -> np.ndarray:
        return np.ones(len(sample_times(seconds, rate_hz)), np.complex64)


@dataclasses.dataclass(frozen=True)
class LineCode:
    """How symbols become marks and spaces. All widths count in units of `unit_s`."""

    name: str  # NRZ, Manchester, PWM, PPM, Morse or pulsed
    unit_s: float
    widths: Widths = ()  # each symbol's mark and space; NRZ and Manchester need none
    sync: Widths = ()  # marks and spaces that open a packet
    stretch: float = 0.0  # by which every mark outlasts its nominal width, at the cost of the next space

    @property
    def clock_hz(self) -> float | None:
        """The rate at which the level may change, for the codes that have one."""
        return None if self.widths else 1 / self.unit_s

    def marks(self, symbols: Symbols, seconds: float) -> np.ndarray:
        """(marks, 2): when each starts and ends, in seconds."""
        if self.widths:
            count = max(round(seconds / self.unit_s / np.sum(self.widths) * len(self.widths)), 1)
            runs = np.array(self.widths)[symbols(count, len(self.widths))]
        else:
            halves = 2 if self.name == "Manchester" else 1
            bits = symbols(max(round(seconds / self.unit_s / halves), 1), 2)
            levels = np.stack([bits, 1 - bits], 1)[:, :halves].ravel()
            changes = np.flatnonzero(np.diff(levels[1:], prepend=[0, 1], append=[1, 0]))
            runs = np.diff(changes, append=changes[-1]).reshape(-1, 2)
        runs = np.concatenate([np.reshape(self.sync, (-1, 2)), runs]).ravel()
        return ((np.cumsum(runs) - runs).reshape(-1, 2) + np.array([0, self.stretch])) * self.unit_s

    def levels(self, rng: np.random.Generator, symbols: Symbols, seconds: float, rate_hz: float) -> np.ndarray:
        """The share of each sample that lies in a mark, so that edges fall between samples as they do on the air."""
        marks = self.marks(symbols, seconds) * rate_hz + rng.random()
        widths = np.diff(marks)
        marked = (np.cumsum(widths)[:, None] - widths * np.array([1, 0])).ravel()
        return np.diff(np.interp(np.arange(int(marks[-1, 1]) + 2), marks.ravel(), marked)).astype(np.float32)


@dataclasses.dataclass(frozen=True)
class Ook:
    code: LineCode
    leak: float = 0.0  # the amplitude that remains in a space

    @property
    def modulation(self) -> str:
        return f"OOK {self.code.name}"

    @property
    def bandwidth_hz(self) -> float:
        """The main lobe of the shortest pulse."""
        return 2 / self.code.unit_s

    @property
    def symbol_rate_hz(self) -> float | None:
        return self.code.clock_hz

    def packet(self, rng: np.random.Generator, symbols: Symbols, seconds: float, rate_hz: float) -> np.ndarray:
        return self.leak + (1 - self.leak) * self.code.levels(rng, symbols, seconds, rate_hz)


@dataclasses.dataclass(frozen=True)
class CodedFsk:
    """Two tones keyed by a line code, as cheap sensors send them."""

    code: LineCode
    shift_hz: float  # between the tones
    coherent: bool = True  # if not, the sender switches between two oscillators
    modulation = "2FSK"

    @property
    def bandwidth_hz(self) -> float:
        return self.shift_hz + 1.5 / self.code.unit_s

    @property
    def symbol_rate_hz(self) -> float | None:
        return self.code.clock_hz

    def packet(self, rng: np.random.Generator, symbols: Symbols, seconds: float, rate_hz: float) -> np.ndarray:
        tone = self.code.levels(rng, symbols, seconds, rate_hz) - 0.5
        if self.coherent:
            return phasor(np.cumsum(tone, dtype=float) * self.shift_hz / rate_hz)
        upper = phasor(np.arange(len(tone)) * self.shift_hz / rate_hz / 2)
        return (0.5 + tone) * upper + (0.5 - tone) * upper.conj()


@dataclasses.dataclass(frozen=True)
class ShapedFsk:
    """Continuous-phase FSK whose neighbouring tones lie `index` times the symbol rate apart."""

    symbol_rate_hz: float
    index: float
    levels: int = 2
    pulse: str = "gaussian"  # or root_cosine, or cosine
    smoothness: float = 0.5  # a Gaussian pulse's bandwidth-time product, or a cosine's roll-off

    @property
    def modulation(self) -> str:
        return f"{self.levels}FSK" if self.levels <= 4 else "MFSK"

    @property
    def bandwidth_hz(self) -> float:
        return self.symbol_rate_hz * ((self.levels - 1) * self.index + 1)

    def packet(self, rng: np.random.Generator, symbols: Symbols, seconds: float, rate_hz: float) -> np.ndarray:
        times = _SPAN // 2 + rng.random() + sample_times(seconds, rate_hz) * self.symbol_rate_hz
        tones = symbols(int(times[-1]) + _SPAN, self.levels).astype(np.float32) - (self.levels - 1) / 2
        tone = pulse_sum(tones[None], times[None], self._pulse, _SPAN)[0]
        return phasor(np.cumsum(tone, dtype=float) * self.index * self.symbol_rate_hz / rate_hz)

    def _pulse(self, t: np.ndarray) -> np.ndarray:
        if self.pulse == "gaussian":
            return gaussian_frequency_pulse(t, self.smoothness)
        if self.pulse == "root_cosine":
            return root_raised_cosine(t, self.smoothness)
        return np.sinc(t) * np.pi / 4 * (np.sinc(self.smoothness * t + 0.5) + np.sinc(self.smoothness * t - 0.5))
