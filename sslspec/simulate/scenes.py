"""Bands with made-up protocols at known places, on scales from hertz to megahertz, to score the tracker on."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sslspec.simulate.channels import complex_noise
from sslspec.simulate.protocols import chirps, keyed, linear
from sslspec.simulate.protocols.invention import invent
from sslspec.simulate.protocols.protocol import Protocol


class Placed(NamedTuple):
    protocol: int
    time_start: float
    time_stop: float
    centre_hz: float  # from the middle of the band
    bandwidth_hz: float


@dataclasses.dataclass(frozen=True)
class Scene:
    rate_hz: float
    seconds: float
    bandwidth_hz: tuple[float, float]  # each protocol's is drawn between these, on a logarithmic scale
    duration_s: tuple[float, float]
    family: str  # as in `protocols.invention`, or "side lobes", "radar" or "tones"
    snr_db: tuple[float, float] = (10.0, 30.0)  # within a signal's own band
    protocols: int = 6
    transmissions: int = 18


SCENES = {
    "ofdm": Scene(10e6, 1.0, (1e6, 4e6), (1e-3, 8e-3), "OFDM"),
    "psk": Scene(10e6, 1.0, (0.5e6, 2e6), (1e-3, 8e-3), "side lobes"),
    "chirps": Scene(1e6, 5.0, (60e3, 250e3), (0.03, 0.3), "chirp"),
    "radar": Scene(10e6, 1.0, (1e6, 4e6), (0.01, 0.04), "radar"),
    "narrow": Scene(12e3, 60.0, (45.0, 55.0), (4.0, 12.0), "tones"),
    "ook": Scene(1e6, 5.0, (2e3, 20e3), (0.03, 0.5), "OOK"),
    "fsk": Scene(1e6, 5.0, (10e3, 120e3), (0.01, 0.2), "FSK"),
    "voice": Scene(250e3, 20.0, (6e3, 16e3), (1.0, 3.0), "FM"),
}


def simulate_scene(scene: Scene, seed: int) -> tuple[np.ndarray, list[Placed]]:
    """Samples whose noise has the power 1, and the transmissions that there was room for.

    Any two are 0.15 s apart, or else by more than their mean bandwidth and a two-hundredth of the band.
    """
    rng, rate_hz = np.random.default_rng(seed), scene.rate_hz
    protocols = [_protocol(scene, rng) for _ in range(scene.protocols)]
    air, placed = complex_noise(rng, (1, round(scene.seconds * rate_hz)))[0], list[Placed]()
    for number in np.arange(scene.transmissions) % len(protocols):
        sent, width = np.trim_zeros(protocols[number].transmit(rng, rate_hz)), protocols[number].scheme.bandwidth_hz
        for _ in range(50):
            first = int(rng.uniform(0.02, 0.98) * (len(air) - len(sent)))
            centre = rng.uniform(-1, 1) * (0.45 * rate_hz - width / 2)
            new = Placed(int(number), first / rate_hz, (first + len(sent)) / rate_hz, centre, width)
            if first > 0 and all(_clear(new, other, rate_hz) for other in placed):
                gain = (10 ** (rng.uniform(*scene.snr_db) / 10) * width / rate_hz) ** 0.5
                air[first : first + len(sent)] += (
                    gain * sent * np.exp(2j * np.pi * centre / rate_hz * np.arange(len(sent)))
                )
                placed.append(new)
                break
    return air, placed


def _clear(one: Placed, other: Placed, rate_hz: float) -> bool:
    pause = max(one.time_start - other.time_stop, other.time_start - one.time_stop)
    return pause > 0.15 or abs(one.centre_hz - other.centre_hz) > one.bandwidth_hz + other.bandwidth_hz + rate_hz / 200


def _protocol(scene: Scene, rng: np.random.Generator) -> Protocol:
    width, seconds = (float(np.exp(rng.uniform(*np.log(limits)))) for limits in (scene.bandwidth_hz, scene.duration_s))
    if scene.family == "side lobes":
        return Protocol("PSK", linear.SingleCarrier("BPSK", width / 2, roll_off=None), seconds)
    if scene.family == "radar":
        return Protocol(
            "chirp", chirps.Chirp(width, rng.uniform(10e-6, 100e-6), "up", duty=rng.uniform(0.02, 0.1)), seconds
        )
    if scene.family == "tones":
        return Protocol("FSK", keyed.ShapedFsk(width / 8, 1.0, levels=8), seconds)
    return invent(rng, scene.family, bandwidth_hz=width, duration_s=seconds)


def box_f1(found: Sequence[Any], placed: Sequence[Placed], centre_hz: float) -> float:
    """A `Transmission` finds one if they share half of their joint time, and each holds the other's centre."""
    free, hits = list(found), 0
    for true in placed:
        for box in free:
            shared = min(box.time_stop, true.time_stop) - max(box.time_start, true.time_start)
            joint = max(box.time_stop, true.time_stop) - min(box.time_start, true.time_start)
            near = abs(box.centre_hz - centre_hz - true.centre_hz) < true.bandwidth_hz / 2
            if shared >= joint / 2 and near and box.freq_low_hz <= centre_hz + true.centre_hz <= box.freq_high_hz:
                free.remove(box)
                hits += 1
                break
    return 2 * hits / (len(found) + len(placed))
