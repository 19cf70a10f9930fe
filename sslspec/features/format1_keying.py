"""The histograms by which models of format 1 know a transmission in IQ: its pulses, gaps and tones on a log scale."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from sslspec.activity.keying import Keying
from sslspec.activity.transmission import Transmission
from sslspec.features.describer import Described
from sslspec.io.saved_model import SavedModel
from sslspec.ops.vectors import unit_length

_SHORTEST_SECONDS = 0.25e-6
_OCTAVES, _STEPS_PER_OCTAVE = 22, 8
_STEPS = _OCTAVES * _STEPS_PER_OCTAVE
_LONGEST_SECONDS = _SHORTEST_SECONDS * 2**_OCTAVES
_CURVES = 7  # pulses, gaps, periods, packets, tones, cycles, coherence
_PACKETS = 3
_LEAST_SNR, _LEAST_MEAN_SNR_DB = 30.0, 3.0
KEYING_SIZE = _CURVES * _STEPS


class KeyingHistograms:
    """Points of length 1, whose distances are the Hellinger distances between the histograms, times √2."""

    needs_samples = True
    familiar_distance = 0.95
    finest_distance = 1.0

    def describe(self, transmissions: Sequence[Transmission]) -> Described:
        counts = np.stack(
            [histogram(found.keying if _readable(found) else None, _bandwidth_hz(found)) for found in transmissions]
        )
        return Described.only(unit_length(np.sqrt(counts / counts.sum(1, keepdims=True))))

    def save(self) -> SavedModel:
        return SavedModel({"describer": "format1_keying"}, {})


def _readable(found: Transmission) -> bool:
    """Format 1 read no keying below this power over the noise of one bin."""
    if not (found.keying and found.baseband) or found.snr_db < _LEAST_MEAN_SNR_DB:
        return False
    bins = (found.bin_stop - found.bin_start) * found.baseband.rate_hz / found.baseband.bandwidth_hz
    return (found.keying.pulse_power / found.baseband.noise_power - 1) * bins >= _LEAST_SNR


def _bandwidth_hz(found: Transmission) -> float:
    return found.baseband.bandwidth_hz if found.baseband else 1.0


def histogram(keying: Keying | None, bandwidth_hz: float) -> np.ndarray:
    """(KEYING_SIZE,). All signals that are too faint to read have one and the same."""
    none, longest = np.empty(0), np.array([_LONGEST_SECONDS])
    curves = [none] * (_CURVES - 1) + [longest]
    if keying is not None and keying.on.any():
        pulses, gaps = longest if keying.on.all() else keying.pulses, keying.gaps
        curves = [pulses, gaps, pulses[:-1] + gaps, _packets(pulses, gaps), keying.tones, keying.cycles]
        curves.append(np.array([1 / bandwidth_hz]))

    # Rare long durations, such as a sync gap, say more than their number suggests. Packets get a share of their own.
    sizes = np.array([len(curve) for curve in curves])
    shares = sizes.astype(float)
    shares[_PACKETS], shares[-1] = 0, 3  # bandwidth counts only where there is little else
    shares[_PACKETS] = shares.sum() / 3
    seconds, curve = np.maximum(np.concatenate(curves), _SHORTEST_SECONDS), np.arange(_CURVES).repeat(sizes)
    weights = np.where(curve == _PACKETS, seconds, np.sqrt(seconds))
    weights *= shares[curve] / np.bincount(curve, weights)[curve]

    # Each duration is shared between its two nearest steps, then spread by about 7%, as clocks and receivers differ.
    place = curve * _STEPS + np.minimum(np.log2(seconds / _SHORTEST_SECONDS) * _STEPS_PER_OCTAVE, _STEPS - 1.001)
    below = place.astype(int)
    upper = weights * (place - below)
    counts = np.bincount(below, weights - upper, KEYING_SIZE) + np.bincount(below + 1, upper, KEYING_SIZE)
    return ndimage.gaussian_filter1d(counts.reshape(_CURVES, _STEPS), 0.8, mode="constant").ravel()


def _packets(pulses: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """The durations of the trains of pulses between gaps that are clearly longer than those of the code."""
    if not len(gaps):
        return pulses
    breaks = gaps > 1.6 * np.sort(gaps)[len(gaps) * 9 // 10]
    return np.add.reduceat(pulses + np.append(gaps * ~breaks, 0), np.append(0, np.flatnonzero(breaks) + 1))
