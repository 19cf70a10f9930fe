"""The spectral lines that a symbol clock leaves in powers and differences of a signal."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from sslspec.features.encoder.waveform import TINY, Tone, moving_mean, power

BINS_AN_OCTAVE = 3
# Symbols a sample, from 1/1024 to 1.
CLOCK_EDGES = 2.0 ** (np.arange(-10 * BINS_AN_OCTAVE, 1) / BINS_AN_OCTAVE)
_LEAST_PROMINENCE_DB = 12.0  # noise reaches it in about one bin of 300,000
_LEAST_BELIEF = 0.4  # that the rate lies within a third of an octave of the line


class Lines(NamedTuple):
    """Five functions of a signal: its power, that of its change, its tone squared, its tone's fast and slow change."""

    functions: np.ndarray  # (5, n), of mean 0 while the signal is on and 0 elsewhere
    prominence_db: np.ndarray  # (5, size // 2 + 1) of each one's spectrum over its own surroundings
    size: int

    def timing(self, function: int) -> np.ndarray:
        """Weights (n,) that pick the instants at which a function's strongest clock peaks, following its drift."""
        count, first = self.functions.shape[1], self.size // 40
        turns = (first + self.prominence_db[function, first:].argmax()) / self.size * np.arange(count, dtype=float)
        angle = (turns - np.floor(turns)).astype(np.float32) * np.float32(2 * np.pi)
        cos, sin = np.cos(angle), np.sin(angle)
        along, across = (moving_mean(self.functions[function] * part, 1024) for part in (cos, sin))
        return (
            np.square(np.square(0.5 + 0.5 * (along * cos + across * sin) / np.sqrt(along**2 + across**2 + TINY))) ** 2
        )

    def symbol_rate(self, belief: np.ndarray) -> float:
        """Symbols a sample, or NaN: the best line near where `belief`, over `CLOCK_EDGES`' bins, expects one.

        The belief only tells the clock from its harmonics. The figure is the line's own frequency.
        """
        half = self.prominence_db.max(0)
        strength = np.concatenate([half, half[-2:0:-1]])  # a clock above half the rate shows as its alias
        rate, centres = np.arange(self.size) / self.size, np.sqrt(CLOCK_EDGES[1:] * CLOCK_EDGES[:-1])
        near = np.interp(rate, centres, np.convolve(belief, np.ones(3), "same"), left=0)
        best = np.argmax(strength + 10 * np.log10(np.interp(rate, centres, belief, left=0) + 1e-9))
        return float(rate[best]) if strength[best] >= _LEAST_PROMINENCE_DB and near[best] >= _LEAST_BELIEF else np.nan


def find_lines(steady: np.ndarray, tones: tuple[Tone, Tone], on: np.ndarray) -> Lines:
    """`steady` is the signal (n,) with its fading taken out, and `tones` are a fast and a slow one.

    `on` weights the samples within its packets.
    """
    fast, slow = (_limited(*tone, on) for tone in tones)
    functions = np.array(
        [
            power(steady).clip(0, 4),
            power(_change(steady, 1)).clip(0, 4),
            fast**2,
            np.abs(_change(fast, 1)),
            np.square(_change(slow, 6)),
        ]
    )
    functions -= (functions @ on / (on.sum() + TINY))[:, None]
    functions *= on
    size = 2 * fft.next_fast_len(-(-len(on) // 2), real=True)
    spectra = power(fft.rfft(functions, size))
    # Adding neighbours catches a line that falls between two bins.
    spectra[:, :-1] += spectra[:, 1:].copy()
    level_db = np.log(spectra + 1e-6) * np.float32(10 / np.log(10))  # NumPy's log10 is several times slower
    mirrored = np.hstack([level_db[:, 32:0:-1], level_db, level_db[:, -2:-34:-1]])
    return Lines(functions, level_db - moving_mean(mirrored.ravel(), 64).reshape(mirrored.shape)[:, 32:-32], size)


def _change(values: np.ndarray, reach: int) -> np.ndarray:
    """The value `reach` before each less that `reach` after it, circularly."""
    wrapped = np.concatenate([values[-reach:], values, values[:reach]])
    return wrapped[: -2 * reach] - wrapped[2 * reach :]


def _limited(tone: np.ndarray, weight: np.ndarray, on: np.ndarray) -> np.ndarray:
    """About its mean and in units of its spread, without the clicks that noise makes."""
    weight = weight * on / ((weight * on).sum() + TINY)
    tone = tone - tone @ weight
    return np.clip(tone / np.sqrt(tone**2 @ weight + TINY), -2.5, 2.5)
