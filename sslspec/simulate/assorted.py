"""Frames of many modulations with widely drawn settings, for an encoder to practise on."""

from typing import NamedTuple

import numpy as np

from sslspec.simulate.channels import Channel, unit_power
from sslspec.simulate.modulators import Am, Audio, Fm, Fsk, Linear, Modulator, Ssb, pam, psk, qam
from sslspec.simulate.pulses import log_uniform

_CONSTELLATIONS = {
    "OOK": pam(2) + 1,
    "BPSK": psk(2),
    "PAM4": pam(4),
    "QPSK": psk(4),
    "8PSK": psk(8),
    "QAM16": qam(16),
    "QAM64": qam(64),
}
_FSK_LEVELS = {"FSK": 2, "GFSK": 2, "4GFSK": 4}
FAMILIES = (*_CONSTELLATIONS, *_FSK_LEVELS, "AM", "DSB", "USB", "LSB", "FM")
_FRAMES_A_CHANNEL = 64


class Assorted(NamedTuple):
    frames: np.ndarray  # complex64 (N, L) of power 1, without noise
    family: np.ndarray  # int32 (N,) into FAMILIES
    settings: np.ndarray  # float32 (N, 2): logarithms of the time scale and of the depth or deviation, around 0


def assorted_frames(count: int, length: int, seed: int) -> Assorted:
    rng, parts = np.random.default_rng(seed), []
    size = int(np.clip(count // len(FAMILIES), 1, _FRAMES_A_CHANNEL))
    for part in range(-(-count // size)):
        family, channel = part % len(FAMILIES), _channel(rng)
        modulator, scale, depth = _modulator(rng, FAMILIES[family], size)
        sent = modulator(rng, size, length + 2 * channel.margin(length))
        if FAMILIES[family] in ("DSB", "LSB"):
            sent = sent.conj() if FAMILIES[family] == "LSB" else sent.real + 0j
        settings = np.log(np.stack([np.broadcast_to(value, size) for value in (scale, depth)], axis=1))
        # An on-off keyed frame may be all off.
        frames = unit_power(channel(rng, sent, length) + 1e-6).astype(np.complex64)
        parts.append((frames, np.full(size, family, np.int32), settings.astype(np.float32)))
    return Assorted(*(np.concatenate(column)[:count] for column in zip(*parts, strict=True)))


def _modulator(rng: np.random.Generator, family: str, count: int) -> tuple[Modulator, np.ndarray, np.ndarray]:
    """A modulator, with its time scale and its depth as multiples of middling ones."""
    samples_per_symbol, plain = log_uniform(rng, 2, 16, count), np.ones(1)
    if family in _CONSTELLATIONS:
        return (
            Linear(_CONSTELLATIONS[family], samples_per_symbol, rng.uniform(0.15, 0.6)),
            samples_per_symbol / 6,
            plain,
        )
    if family in _FSK_LEVELS:
        index, levels = log_uniform(rng, 0.15, 1.5, count), _FSK_LEVELS[family]
        bt = None if family == "FSK" else rng.uniform(0.25, 0.6)
        return Fsk(samples_per_symbol, index / (levels - 1), bt, levels), samples_per_symbol / 6, 2 * index
    highest = log_uniform(rng, 0.004, 0.1, 1)
    audio = Audio(highest.item() / log_uniform(rng, 4, 80, 1).item(), highest.item())
    if family == "AM":
        depth = log_uniform(rng, 0.05, 0.5, count)
        return Am(depth, audio), 0.02 / highest, depth / 0.15
    if family == "FM":
        deviation = log_uniform(rng, 0.01, 0.2, count)
        return Fm(deviation, audio), 0.02 / highest, deviation / 0.05
    return Ssb(audio), 0.02 / highest, plain


def _channel(rng: np.random.Generator) -> Channel:
    """From a clear path to strong echoes. One receiver in ten is tuned far off."""
    offset = rng.uniform(0.02, 0.25) if rng.random() < 0.1 else log_uniform(rng, 2e-4, 0.02, 1).item()
    echoes = rng.uniform(0, 0.8, 2) * rng.random() ** 0.5
    return Channel((0.0, *rng.uniform(0, 3, 2)), (1.0, *echoes), rng.uniform(0, 10), offset)
