"""Statistics that tell how a signal is modulated, whatever its scale in seconds and hertz."""

import numpy as np
from scipy import fft

from sslspec.features.encoder.clock import CLOCK_EDGES, Lines, find_lines
from sslspec.features.encoder.waveform import (
    TINY,
    Tone,
    Waveform,
    lag_product,
    moving_mean,
    pooled,
    power,
    rows_of,
    soft_histogram,
    spectrum_and_autocorrelation,
    weighted_mean,
)

LONGEST_EXCERPT = 16_384
_LAG_EDGES = np.concatenate([[0.5, 1.5, 2.5, 3.5], 2 ** np.arange(2.25, 13, 0.5)])
_RANKS = np.geomspace(2, 128, 12).astype(int)


def shape_statistics(whole: Waveform) -> tuple[np.ndarray, Lines]:
    """A vector of numbers of about unit size, and the lines from which a symbol rate can be measured."""
    wave = whole.excerpt(LONGEST_EXCERPT)
    energy = wave.envelope**2
    local = moving_mean(energy, 32)
    on = (local > 0.2 * weighted_mean(local, local)).astype(np.float32)
    steady = wave.z * np.sqrt((moving_mean(on, 512) + 0.01) / (moving_mean(energy * on, 512) + 0.01))
    fast = wave.tone(1, 2)
    lines = find_lines(steady, (fast, wave.tone(1, 16)), on)
    sizes = [np.log10(len(on)) - 3.5, np.log10(on.sum() + 1) - 3.5, np.log10(wave.snr + 0.01) / 2, on.mean()]
    parts = [
        sizes,
        *_spectrum(wave),
        soft_histogram(wave.envelope * 8, np.ones_like(on), 16),
        soft_histogram(np.sqrt(local) * 7, np.ones_like(on), 12),
        soft_histogram(np.abs(steady) * 10, on, 22),
        *_tones(wave, on),
        *_correlations(wave, fast, on),
        *_powers(steady * on),
        *_sweeps(steady * on),
        *(pooled(row, CLOCK_EDGES[:-3] * lines.size)[1] / 10 for row in lines.prominence_db),
        *_symbols(fast, steady, on, lines),
        *_line_code(wave),
    ]
    return np.concatenate(parts, dtype=np.float32), lines


def _spectrum(wave: Waveform) -> list[np.ndarray]:
    excess = np.maximum(wave.density - 1, 0) + 0.1
    level = np.log10(excess / excess.max() + 1e-5) / 2
    mirrored = np.abs(level - level[::-1]).reshape(8, -1).mean(1)[:4]
    return [
        level.reshape(32, -1).mean(1),
        level[48:80:2],
        np.sort(level)[-_RANKS],
        mirrored,
    ]


def _tones(wave: Waveform, on: np.ndarray) -> list[np.ndarray]:
    """How the instantaneous frequency is spread, at three speeds: in two or four tones, evenly, or like sound."""
    parts = []
    for lag, over in ((1, 1), (1, 4), (2, 16)):
        tone, weight = wave.tone(lag, over)
        weight = weight**2 * on
        tone = tone - weighted_mean(tone, weight)
        spread = np.sqrt(weighted_mean(tone**2, weight)) + 1e-4
        parts += [soft_histogram((tone / spread + 2.5) * 4, weight, 21), np.log10([spread]) + 1.5]
    return parts


def _correlations(wave: Waveform, fast: Tone, on: np.ndarray) -> list[np.ndarray]:
    """Of the envelope, the tone and the signal itself, in which OFDM's cyclic prefix stands out."""
    tone, weight = fast[0], fast[1] * on
    parts: list[np.ndarray] = []
    for values, weights in ((wave.envelope, on), (tone, weight)):
        _, lagged = spectrum_and_autocorrelation((values - weighted_mean(values, weights)) * weights)
        parts += pooled(lagged, _LAG_EDGES)
    spectrum = power(fft.fft(wave.z, fft.next_fast_len(len(on) * 3 // 2)))
    lagged = np.abs(fft.rfft(spectrum)[: len(on) // 2]) / (spectrum.sum() + TINY)
    mean, greatest = pooled(lagged, _LAG_EDGES)
    ranked = np.cumsum(np.sort(spectrum)[::-1][: 3**8 + 1]) / (spectrum.sum() + TINY)
    in_lines = ranked[np.minimum(3 ** np.arange(1, 9), len(ranked) - 1)]
    return [*parts, np.sqrt(mean), np.log((greatest + 0.003) / (mean + 0.003)), in_lines]


def _powers(z: np.ndarray) -> list[np.ndarray]:
    """The lines of the signal's first, second, fourth and eighth power, which BPSK, QPSK and 8PSK have in turn."""
    size, parts = np.abs(z), []
    turned, weight = z * (1 / (size + TINY)), (size.clip(0, 1.5) ** 2).astype(z.dtype)
    for _ in range(4):
        raised = turned * weight
        parts += [_line_shares(power(fft.fft(rows_of(raised, _fast(length, z))))) for length in (128, 2048)]
        turned = turned * turned
    return parts


def _sweeps(z: np.ndarray) -> list[np.ndarray]:
    """A chirp times its own past is a steady tone away from 0 Hz."""
    parts = []
    for lag in (4, 16, 64, 256):
        spectra = power(fft.fft(rows_of(lag_product(z, lag), _fast(8 * lag, z))))
        share = np.sqrt(spectra[:, 0].sum() / (spectra.sum() + TINY))
        upwards = spectra[:, 1 : spectra.shape[1] // 2].sum() - spectra[:, spectra.shape[1] // 2 + 1 :].sum()
        parts += [_line_shares(spectra), np.array([share, abs(upwards) / (spectra.sum() + TINY)])]
    return parts


def _symbols(fast: Tone, steady: np.ndarray, on: np.ndarray, lines: Lines) -> list[np.ndarray]:
    """The amplitudes and tones at the instants of the symbols, where the eye is open."""
    tone, weight = fast[0], fast[1] * on * lines.timing(2)
    tone = np.abs(tone - weighted_mean(tone, weight))
    at_peaks = soft_histogram(np.abs(steady) * 10, on * lines.timing(0), 22)
    return [at_peaks, soft_histogram(tone / (weighted_mean(tone, weight) + 1e-4) * 6, weight, 16)]


def _line_code(wave: Waveform) -> list[np.ndarray]:
    """The widths of marks, spaces and periods, against the usual mark's."""
    marks, spaces = wave.keying
    usual = np.exp(weighted_mean(np.log(marks), np.sqrt(marks)))
    parts = [
        soft_histogram(3 * np.log2(lengths / usual) + 6, np.sqrt(lengths), 20)
        for lengths in (marks, spaces, marks[:-1] + spaces)
    ]
    return [*parts, np.log10([usual, len(marks) + 1]) - 1]


def _line_shares(spectra: np.ndarray) -> np.ndarray:
    """How much of each row's power (rows, bins) lies in its greatest bin, and in few bins at all."""
    total = spectra.sum(1) + TINY
    shares = spectra.max(1).sum(), (np.vecdot(spectra, spectra) / total).sum()
    return np.log10(np.array(shares) / total.sum() + 1e-4) + 1


def _fast(length: int, z: np.ndarray) -> int:
    return min(length, 1 << len(z).bit_length() - 1)
