"""Frames at one sample rate from recordings at several, so that a rate cannot pass for a class."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from sslspec.io.recording import Samples

_LARGEST_TERM = 256  # of a ratio of rates, which is then right to a few parts in a thousand at worst
_FILTER_REACH = 10  # of SciPy's filter, in samples at the lower rate
_PASSBAND, _RETUNED = 0.4, 0.2  # as shares of the new rate, from its centre


def common_rates(rates_hz: Sequence[float | None]) -> list[float]:
    """The lower quartile, if any rate is known: raising a rate leaves a telltale empty band, and lowering does not."""
    known = [rate for rate in rates_hz if rate]
    return [float(np.quantile(known, 0.25, method="lower"))] if known else []


def nearest_rate(rate_hz: float | None, allowed_hz: Sequence[float]) -> float | None:
    return min(allowed_hz, key=lambda other: abs(np.log(other / rate_hz))) if rate_hz and allowed_hz else rate_hz


def samples_per_frame_sample(rate_hz: float | None, frame_rate_hz: float | None) -> Fraction:
    if not rate_hz or not frame_rate_hz:
        return Fraction(1)
    ratio = Fraction(max(rate_hz, frame_rate_hz) / min(rate_hz, frame_rate_hz)).limit_denominator(_LARGEST_TERM)
    return ratio if rate_hz > frame_rate_hz else 1 / ratio


def read_resampled(samples: Samples, start: int, stop: int, ratio: Fraction) -> np.ndarray:
    """complex64: samples `start` to `stop`, with one for every `ratio` of them.

    If the strongest tone would fall outside the narrower band, the frame is first retuned to bring it in.
    """
    if ratio == 1:
        return samples.read(start, stop)
    from scipy import fft, signal

    down, up = ratio.numerator, ratio.denominator
    margin = down * -(-_FILTER_REACH // min(up, down))
    before = min(margin, start // down * down)
    iq = np.nan_to_num(samples.read(start - before, stop + margin), posinf=0, neginf=0)
    if ratio > 1:
        centred = iq - iq.mean()
        tone = fft.fftfreq(len(iq))[np.abs(fft.fft(centred)).argmax()]
        if abs(tone) * ratio > _PASSBAND:
            iq = centred * np.exp(2j * np.pi * (np.sign(tone) * _RETUNED / float(ratio) - tone) * np.arange(len(iq)))
    resampled = signal.resample_poly(iq, up, down)
    return resampled[before * up // down :][: round((stop - start) / ratio)].astype(np.complex64)
