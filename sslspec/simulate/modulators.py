"""Clean baseband signals. A modulator maps `(rng, count, length)` to complex64 (count, length) of mean power 1.

Frequencies are in cycles a sample. A `PerFrame` setting is one number, or an array with one for each frame.
Every frame has its own symbols and its own symbol timing.
"""

import dataclasses
from collections.abc import Callable

import numpy as np

from sslspec.simulate.pulses import gaussian_frequency_pulse, phasor, pulse_sum, root_raised_cosine

type PerFrame = float | np.ndarray
Modulator = Callable[[np.random.Generator, int, int], np.ndarray]

_PULSE_SYMBOLS = 12
_TONES = 12


def psk(order: int) -> np.ndarray:
    return np.exp(2j * np.pi * np.arange(order) / order)


def pam(order: int) -> np.ndarray:
    return np.linspace(-1, 1, order)


def qam(order: int) -> np.ndarray:
    """A square constellation."""
    side = pam(round(order**0.5))
    return (side[:, None] + 1j * side).ravel()


@dataclasses.dataclass(frozen=True, eq=False)
class Linear:
    """Points of any `constellation` on root-raised-cosine pulses."""

    constellation: np.ndarray
    samples_per_symbol: PerFrame = 8
    roll_off: float = 0.35

    def __call__(self, rng: np.random.Generator, count: int, length: int) -> np.ndarray:
        times = _symbol_times(rng, count, length, self.samples_per_symbol)
        symbols = rng.integers(len(self.constellation), size=(count, int(times.max()) + _PULSE_SYMBOLS))
        return self.shape(symbols, times)

    @property
    def points(self) -> np.ndarray:
        return (self.constellation / np.sqrt(np.mean(np.abs(self.constellation) ** 2))).astype(np.complex64)

    def shape(self, symbols: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The waveform of `symbols` (count, S) at `times` (count, L), which count in symbols from the first."""
        return pulse_sum(self.points[symbols], times, lambda t: root_raised_cosine(t, self.roll_off), _PULSE_SYMBOLS)


@dataclasses.dataclass(frozen=True, eq=False)
class Fsk:
    """Continuous-phase FSK whose neighbouring tones lie `index` times the symbol rate apart. With `bt` it is GFSK."""

    samples_per_symbol: PerFrame = 8
    index: PerFrame = 0.5
    bt: float | None = None
    levels: int = 2

    def __call__(self, rng: np.random.Generator, count: int, length: int) -> np.ndarray:
        times, bt = _symbol_times(rng, count, length, self.samples_per_symbol), self.bt
        symbols = rng.integers(self.levels, size=(count, int(times.max()) + _PULSE_SYMBOLS)) - (self.levels - 1) / 2
        if bt is None:
            whole = times.astype(int)
            current, through = (np.take_along_axis(values, whole, 1) for values in (symbols, symbols.cumsum(1)))
            turns = through - current * (1 - (times - whole))
        else:
            tone = pulse_sum(symbols.astype(np.float32), times, lambda t: gaussian_frequency_pulse(t, bt), 6)
            turns = tone.cumsum(1) / _column(self.samples_per_symbol)
        return phasor(_column(self.index) * turns)


@dataclasses.dataclass(frozen=True, eq=False)
class Audio:
    """A programme that is new in every frame: tones of random pitch and strength, with mean power 1.

    The defaults are 100 Hz to 8 kHz at 200 kHz. Pitches are even on a log scale, so that power falls with frequency.
    """

    lowest: float = 5e-4
    highest: float = 0.04

    def analytic(self, rng: np.random.Generator, count: int, length: int) -> np.ndarray:
        """Complex (count, length) with no negative frequencies; its real part is the programme."""
        signal, samples = np.zeros((count, length), np.complex64), np.arange(length)
        for _ in range(_TONES):
            pitch = self.lowest * (self.highest / self.lowest) ** rng.random((count, 1))
            strength = rng.rayleigh(_TONES**-0.5, (count, 1)).astype(np.float32)
            signal += strength * phasor(pitch * samples + rng.random((count, 1)))
        return signal


@dataclasses.dataclass(frozen=True, eq=False)
class Fm:
    """`deviation` is the RMS. The default, 15 kHz at 200 kHz, leaves broadcast FM's 75 kHz as a fivefold peak."""

    deviation: PerFrame = 0.075
    audio: Audio = dataclasses.field(default_factory=Audio)

    def __call__(self, rng: np.random.Generator, count: int, length: int) -> np.ndarray:
        return phasor(_column(self.deviation) * self.audio.analytic(rng, count, length).real.cumsum(1))


@dataclasses.dataclass(frozen=True, eq=False)
class Am:
    """Both sidebands and the carrier. `depth` is the RMS, by default with the same headroom as `Fm`."""

    depth: PerFrame = 0.2
    audio: Audio = dataclasses.field(default_factory=Audio)

    def __call__(self, rng: np.random.Generator, count: int, length: int) -> np.ndarray:
        depth = _column(self.depth)
        envelope = 1 + depth * self.audio.analytic(rng, count, length).real
        return (envelope / np.sqrt(1 + depth**2)).astype(np.complex64)


@dataclasses.dataclass(frozen=True, eq=False)
class Ssb:
    """The upper sideband, without a carrier."""

    audio: Audio = dataclasses.field(default_factory=Audio)

    def __call__(self, rng: np.random.Generator, count: int, length: int) -> np.ndarray:
        return self.audio.analytic(rng, count, length) * 0.5**0.5


def rml_modulators(samples_per_symbol: float = 8) -> dict[str, Modulator]:
    """The 11 classes of RML2016.10a (O'Shea and West 2016), by its names."""
    return {
        "8PSK": Linear(psk(8), samples_per_symbol),
        "AM-DSB": Am(),
        "AM-SSB": Ssb(),
        "BPSK": Linear(psk(2), samples_per_symbol),
        "CPFSK": Fsk(samples_per_symbol),
        "GFSK": Fsk(samples_per_symbol, index=0.25, bt=0.35),  # 0.1 radians a sample, at 8 samples a symbol
        "PAM4": Linear(pam(4), samples_per_symbol),
        "QAM16": Linear(qam(16), samples_per_symbol),
        "QAM64": Linear(qam(64), samples_per_symbol),
        "QPSK": Linear(psk(4), samples_per_symbol),
        "WBFM": Fm(),
    }


def _column(setting: PerFrame) -> np.ndarray:
    return np.reshape(setting, (-1, 1))


def _symbol_times(rng: np.random.Generator, count: int, length: int, samples_per_symbol: PerFrame) -> np.ndarray:
    """Each sample's time in symbols, late enough that whole pulses precede it."""
    return _PULSE_SYMBOLS // 2 + rng.random((count, 1)) + np.arange(length) / _column(samples_per_symbol)
