"""Schemes that carry sound, and the made-up speech and music that they carry."""

import dataclasses

import numpy as np
from scipy import fft

from sslspec.simulate.channels import complex_noise
from sslspec.simulate.protocols.protocol import Symbols, sample_times
from sslspec.simulate.pulses import phasor

_SYLLABLE_S = 0.18


@dataclasses.dataclass(frozen=True)
class Programme:
    sound: str = "speech"  # music, tones or hiss
    lowest_hz: float = 300.0
    highest_hz: float = 3000.0
    tilt: float = 0.0  # the power of frequency by which amplitudes rise: pre-emphasis is 1

    def analytic(self, rng: np.random.Generator, count: int, rate_hz: float) -> np.ndarray:
        """Complex (count,) with no negative frequencies; its real part is the sound, of power 1."""
        size = fft.next_fast_len(count)
        own_size = fft.next_fast_len(int(size * 2.2 * self.highest_hz / rate_hz) + 16)
        spectrum = fft.rfft(self._sound(rng, own_size, own_size * rate_hz / size))[: size // 2]
        hz = np.arange(len(spectrum)) * rate_hz / size + 1e-9
        spectrum *= hz**self.tilt / (1 + (self.lowest_hz / hz) ** 4) / (1 + (hz / self.highest_hz) ** 24)
        wave = fft.ifft((spectrum / np.abs(spectrum).max()).astype(np.complex64), size)[:count]
        return wave / np.sqrt(np.mean(wave.real**2))

    def _sound(self, rng: np.random.Generator, count: int, rate_hz: float) -> np.ndarray:
        """Syllables or notes, each a buzz or a hiss through resonances of its own."""
        if self.sound == "tones":
            pitches = rng.uniform(self.lowest_hz, self.highest_hz, (rng.integers(1, 7), 1))
            return (rng.rayleigh(size=pitches.shape) * phasor(pitches / rate_hz * np.arange(count)).real).sum(0)
        if self.sound == "hiss":
            return rng.standard_normal(count)
        length = fft.next_fast_len(min(int(_SYLLABLE_S * rng.uniform(0.6, 2) * rate_hz) + 4, count))
        notes, through, speech = -(-count // length), np.arange(length) / length, self.sound == "speech"
        pitch = rng.uniform(90, 240) * 2 ** rng.normal(0, 0.15 if speech else 0.8, (1 if speech else 3, notes, 1))
        glide = 1 + rng.normal(0, 0.1 if speech else 0.002, (notes, 1)) * through
        buzz = ((pitch * glide * np.arange(length) / rate_hz) % 1 - 0.5).sum(0)
        breath = np.where(rng.random((notes, 1)) < 0.2, 0.2, 0.01)
        source = buzz * (breath < 0.1) + breath * rng.standard_normal((notes, length))
        formants = rng.uniform([250, 850, 2200], [850, 2200, 3300], (notes, 1, 3))
        gain = 0.1 + (np.array([1, 1.5, 1]) / (1 + ((fft.rfftfreq(length, 1 / rate_hz)[:, None] - formants) / 90) ** 2))
        sound = fft.irfft(fft.rfft(source) * (gain.sum(-1) if speech else 1), length)
        if speech:
            sound *= np.sin(np.pi * through) * rng.rayleigh(size=(notes, 1)) * (0.02 + (rng.random((notes, 1)) < 0.75))
        else:
            sound *= np.exp(-through * rng.uniform(0, 2, (notes, 1)))
        return sound.ravel()[:count]


@dataclasses.dataclass(frozen=True)
class Am:
    programme: Programme
    depth: float = 0.3  # RMS
    carrier: float = 1.0  # its amplitude; 0 is double sideband with the carrier suppressed
    modulation = "AM"
    symbol_rate_hz = None

    @property
    def bandwidth_hz(self) -> float:
        return 2 * self.programme.highest_hz

    def packet(self, rng: np.random.Generator, symbols: Symbols, seconds: float, rate_hz: float) -> np.ndarray:
        sound = self.programme.analytic(rng, len(sample_times(seconds, rate_hz)), rate_hz).real
        return (self.carrier + np.tanh(self.depth * sound)) / (self.carrier**2 + self.depth**2) ** 0.5


@dataclasses.dataclass(frozen=True)
class Ssb:
    """Centred on the middle of its sideband."""

    programme: Programme
    upper: bool = True
    modulation = "SSB"
    symbol_rate_hz = None

    @property
    def bandwidth_hz(self) -> float:
        return self.programme.highest_hz

    def packet(self, rng: np.random.Generator, symbols: Symbols, seconds: float, rate_hz: float) -> np.ndarray:
        times = sample_times(seconds, rate_hz)
        # At twice the rate, so that a sideband as wide as the rate still fits above 0 Hz.
        wave = self.programme.analytic(rng, 2 * len(times), 2 * rate_hz)[::2] * phasor(-self.bandwidth_hz / 2 * times)
        wave /= np.sqrt(2 + np.abs(wave) ** 2 / 25)  # a transmitter's level control holds down the peaks
        return wave if self.upper else wave.conj()


@dataclasses.dataclass(frozen=True)
class Fm:
    programme: Programme
    deviation_hz: float = 2500.0  # the peak, to which the sound is limited
    loudness: float = 0.4  # RMS before the limiter, as a share of the peak
    squelch_tone_hz: float = 0.0
    stereo: bool = False  # broadcast: a pilot at 19 kHz, and the difference of the channels around 38 kHz
    modulation = "FM"
    symbol_rate_hz = None

    @property
    def bandwidth_hz(self) -> float:
        """By Carson's rule."""
        return 2 * (self.deviation_hz + self.programme.highest_hz)

    def packet(self, rng: np.random.Generator, symbols: Symbols, seconds: float, rate_hz: float) -> np.ndarray:
        times = sample_times(seconds, rate_hz)
        sound = np.tanh(self.loudness * self.programme.analytic(rng, len(times), rate_hz).real)
        if self.squelch_tone_hz:
            sound = 0.85 * sound + 0.15 * phasor(self.squelch_tone_hz * times).real
        if self.stereo:
            difference = np.tanh(0.3 * self.loudness * self.programme.analytic(rng, len(times), rate_hz).real)
            sound = 0.8 * (sound + difference * phasor(38e3 * times).imag) + 0.09 * phasor(19e3 * times).imag
        return phasor(np.cumsum(sound, dtype=float) * self.deviation_hz / rate_hz)


@dataclasses.dataclass(frozen=True)
class Noise:
    """A jammer, a switching supply or a false alarm: a band of noise, which has no modulation."""

    bandwidth_hz: float
    steepness: float = 8.0
    modulation = ""
    symbol_rate_hz = None

    def packet(self, rng: np.random.Generator, symbols: Symbols, seconds: float, rate_hz: float) -> np.ndarray:
        count = len(sample_times(seconds, rate_hz))
        size = fft.next_fast_len(count)
        gain = 1 / (1 + np.abs(2 * fft.fftfreq(size, 1 / rate_hz) / self.bandwidth_hz) ** self.steepness)
        wave = fft.ifft(complex_noise(rng, (1, size))[0] * gain.astype(np.float32))
        return wave[:count] / np.sqrt(np.mean(np.abs(wave) ** 2))
