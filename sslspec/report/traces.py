"""The envelope and the frequency of IQ samples over time, which `static/traces.js` draws."""

from typing import Any

import numpy as np

from sslspec.report.packing import pack_image

_SHOWN_RANGE_DB = 50


def pack_traces(samples: np.ndarray, rate_hz: float | None, points: int) -> dict[str, Any]:
    """At most `points` of each, from complex `samples` (n,). Without a rate, times are in samples.

    The frequency is left out wherever the envelope is nearer to its lowest than to its highest, as noise has none.
    """
    step = -(-len(samples) // points)
    starts = np.arange(0, len(samples), step)
    power = np.add.reduceat(np.abs(samples) ** 2, starts) / np.diff(starts, append=len(samples))
    envelope_db = 10 * np.log10(np.maximum(power, power.max() * 10 ** (-_SHOWN_RANGE_DB / 10) + 1e-30))
    turns = np.add.reduceat(np.pad(samples[1:] * samples[:-1].conj(), (0, 1)), starts)
    low, high = np.quantile(envelope_db, [0.05, 0.99])
    frequency = np.angle(turns) / (2 * np.pi) * (rate_hz or 1)
    weak = envelope_db < min((low + high) / 2, high - 6)
    frequency[weak | np.roll(weak, 1) | np.roll(weak, -1) | (turns == 0)] = np.nan  # an edge smears the phase
    return {
        "timed": rate_hz is not None,
        "step": step / (rate_hz or 1),
        "envelope": pack_image(envelope_db),
        "frequency": pack_image(frequency),
    }
