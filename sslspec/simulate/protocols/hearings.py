"""Made-up protocols as a tracker hands them over: roughly tuned, loosely cut and in noise."""

import dataclasses
from typing import NamedTuple

import numpy as np

from sslspec.simulate.channels import complex_noise
from sslspec.simulate.protocols.flaws import on_the_air, received
from sslspec.simulate.protocols.invention import invent
from sslspec.simulate.protocols.keyed import Ook
from sslspec.simulate.protocols.protocol import Protocol
from sslspec.simulate.pulses import log_uniform, phasor

# The families with the most protocols to tell apart come most often.
_SHARES = {
    **{"OOK": 30, "FSK": 22, "PSK": 11, "QAM": 7, "OFDM": 6, "chirp": 5},
    **{"FM": 6, "AM": 4, "SSB": 3, "carrier": 3, "noise": 3},
}
_SOUND_HZ = {"AM": [(4e3, 20e3)], "SSB": [(2e3, 6e3)], "FM": [(6e3, 40e3), (6e3, 120e3), (130e3, 220e3)]}
_MOST_SAMPLES = 40_000


class Hearing(NamedTuple):
    samples: np.ndarray
    rate_hz: float
    noise_power: float  # as a tracker would estimate it
    snr_db: float  # while it is on, within the protocol's nominal bandwidth
    symbol_rate_hz: float | None  # by this sender's clock


def any_protocol(rng: np.random.Generator) -> Protocol:
    """From tens of hertz to tens of megahertz wide. Most are crowded into a few octaves, and so hard to tell apart."""
    family = str(rng.choice(list(_SHARES), p=np.array(list(_SHARES.values())) / sum(_SHARES.values())))
    usual = (1.5e3, 2e4) if family == "OOK" else (5e3, 2e5)
    ranges = _SOUND_HZ.get(family, [usual] * 5 + [(30, 2e7)])
    bandwidth_hz = log_uniform(rng, *ranges[rng.integers(len(ranges))])
    size = log_uniform(rng, *((1500, 12_000) if family in _SOUND_HZ else (120 if family == "OOK" else 250, 8000)))
    if family == "OOK" and rng.random() < 0.07:  # many senders' short replies on one channel, as from transponders
        bandwidth_hz = log_uniform(rng, 2e5, 4e6)
        reply = invent(rng, family, bandwidth_hz, log_uniform(rng, 60, 95) / bandwidth_hz)
        packet_s = reply.packet_s * rng.uniform(1, 4)
        gap_s, packets = packet_s * log_uniform(rng, 0.05, 3), int(rng.integers(4, 24))
        return Protocol(family, reply.scheme, packet_s, packets, gap_s, held=True, level_spread_db=rng.uniform(3, 16))
    return invent(rng, family, bandwidth_hz, size / bandwidth_hz)


def hear(rng: np.random.Generator, protocol: Protocol) -> Hearing:
    """One transmission by some sender of `protocol`, whose clock, address and flaws are its own."""
    if rng.random() < 0.6:
        message = protocol.message
        protocol = dataclasses.replace(
            protocol, message=dataclasses.replace(message, seed=message.seed + 4 * int(rng.integers(1000)))
        )
    bandwidth_hz, family = protocol.scheme.bandwidth_hz, protocol.family
    most = np.clip(_MOST_SAMPLES / (bandwidth_hz * protocol.duration_s), 3, 20 if rng.random() < 0.2 else 7)
    most *= 2 if family in ("OOK", "PSK") and rng.random() < 0.3 else 1
    rate_hz = bandwidth_hz * log_uniform(rng, 1.0 if rng.random() < 0.25 else 1.8, most)
    if family == "OOK" and protocol.level_spread_db and rng.random() < 0.5:  # about one sample in a pulse
        rate_hz = bandwidth_hz * rng.uniform(0.5, 1)
    z = on_the_air(rng, protocol.transmit(rng, rate_hz), rate_hz, bandwidth_hz, keyed=isinstance(protocol.scheme, Ook))
    if family in ("AM", "SSB", "FM", "carrier", "noise") or rng.random() < 0.12:
        z = z[-max(int(len(z) * log_uniform(rng, 0.3, 1)), 16) :]
    margins = (len(z) * log_uniform(rng, 0.001, 0.15, 2) * (rng.random() < 0.8)).astype(int)
    z = np.pad(z, margins)
    z = z * phasor(
        np.clip(rng.normal(0, 0.06), -0.2, 0.2) * max(1 - 0.8 * bandwidth_hz / rate_hz, 0.2) * np.arange(len(z))
    )
    # Power that lies in a few lines is detected further beneath the noise of its band.
    in_lines = family == "carrier" or (family == "FSK" and bandwidth_hz > 4 * (protocol.scheme.symbol_rate_hz or 0))
    snr_db = rng.uniform(-6 if in_lines else -1, 15) if rng.random() < 0.5 else rng.uniform(10, 40)
    if family == "noise" and rng.random() < 0.5:  # a false alarm
        snr_db = rng.uniform(-30, 0)
    samples, noise_power = received(rng, z, 10 ** (-snr_db / 10) * rate_hz / bandwidth_hz)
    misjudged_db = rng.normal(0, 0.4) if rng.random() < 0.8 else rng.uniform(-15 if snr_db > 12 else -2, 2)
    clock = 1 + rng.normal(0, 0.025 if family == "OOK" else 0.008)
    symbol_rate_hz = protocol.scheme.symbol_rate_hz and protocol.scheme.symbol_rate_hz * clock
    return Hearing(samples, rate_hz * clock, noise_power * 10 ** (misjudged_db / 10), snr_db, symbol_rate_hz)


def hear_again(rng: np.random.Generator, samples: np.ndarray, rate_hz: float, noise_power: float) -> Hearing:
    """A recorded transmission as if it were fainter, tuned otherwise and cut short, and sent by another clock."""
    kept = max(int(len(samples) * rng.uniform(0.6, 1)), 1)
    z = samples[rng.integers(len(samples) - kept + 1) :][:kept] * phasor(rng.normal(0, 0.03) * np.arange(kept))
    level = float(np.mean(np.abs(z) ** 2))
    added = level * 10 ** (-rng.uniform(0, 25) / 10)
    z = z + complex_noise(rng, (1, kept))[0] * added**0.5
    noise_power += added
    return Hearing(z, rate_hz * rng.normal(1, 0.01), noise_power, 10 * np.log10(level / noise_power), None)
