"""IQ of a place with two sensors that keep time and a carrier, as it usually is and with five changes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sslspec.simulate.channels import complex_noise
from sslspec.simulate.devices import random_devices
from sslspec.simulate.pulses import phasor

_CARRIER = -1
_NOISE_BAND_HZ = 10e3


class Sent(NamedTuple):
    device: int
    start: float
    offset_hz: float
    snr_db: float  # in 10 kHz
    stop: float = np.inf  # of a carrier


class Expected(NamedTuple):
    event: str
    offset_hz: float
    start: float  # NaN for what has no start


def usual_schedule(seconds: float) -> list[Sent]:
    sent = [Sent(0, start, -70e3, 25) for start in np.arange(0.3, seconds - 0.5, 0.9)]
    return [
        *sent,
        *(Sent(1, start, 40e3, 22) for start in np.arange(0.7, seconds - 0.5, 1.1)),
        Sent(_CARRIER, 0, 95e3, 20),
    ]


def changed_schedule(seconds: float) -> tuple[list[Sent], list[Expected]]:
    """At least 12 s. A stranger wanders, a jammer starts, one sensor grows louder, and the carrier takes a rest."""
    sent = [
        one._replace(snr_db=37) if one.device == 1 and one.start > 5 else one for one in usual_schedule(seconds)[:-1]
    ]
    sent += [Sent(_CARRIER, 0, 95e3, 20, 1.0), Sent(_CARRIER, 9.6, 95e3, 20), Sent(_CARRIER, 7.15, 62e3, 25)]
    sent += [Sent(3, start, offset_hz, 25) for start, offset_hz in [(2.4, -30e3), (4.1, -100e3), (8.2, 12e3)]]
    expected = [
        ("new", -30e3, 2.4),
        ("louder", 40e3, 5.1),
        ("new", 62e3, 7.15),
        ("gone", 95e3, np.nan),
        ("back", 95e3, 9.6),
    ]
    return sent, [Expected(*one) for one in expected]


def busy_schedule(seconds: int, rate_hz: int, count: int) -> list[Sent]:
    """So many senders across the band, each on once a second, and two carriers. It can be looped."""
    rng = np.random.default_rng(0)
    channels = rng.permutation(np.linspace(-0.42, 0.45, count + 2) * rate_hz).round(-3).tolist()
    starts, levels = rng.uniform(0, 0.5, count), rng.uniform(20, 30, count)
    sent = [Sent(n % 4, second + starts[n], channels[n], levels[n]) for second in range(seconds) for n in range(count)]
    return sent + [Sent(_CARRIER, 0, offset_hz, 25) for offset_hz in channels[count:]]


def as_cu8(sent: list[Sent], seconds: int, rate_hz: int, seed: int) -> Iterator[bytes]:
    """A second at a time."""
    rng, devices = np.random.default_rng(seed), random_devices(4)
    packets = {one: devices[one.device].transmit(rng, rate_hz) for one in sent if one.device != _CARRIER}
    for first in range(0, seconds * rate_hz, rate_hz):
        air = complex_noise(rng, (1, rate_hz))[0]
        for one in sent:
            start = int(one.start * rate_hz)
            stop = start + len(packets[one]) if one in packets else int(min(one.stop, seconds) * rate_hz)
            if len(at := np.arange(max(start, first), min(stop, first + rate_hz))):
                size = (10 ** (one.snr_db / 10) * _NOISE_BAND_HZ / rate_hz) ** 0.5
                keyed = packets[one][at - start] if one in packets else 1
                air[at[0] - first : at[-1] + 1 - first] += size * keyed * phasor(one.offset_hz / rate_hz * at)
        yield (air.astype(np.complex64).view(np.float32) * 4 + 128).clip(0, 255).astype(np.uint8).tobytes()
