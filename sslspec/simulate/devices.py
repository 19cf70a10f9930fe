"""IQ samples of simulated ISM-band devices: weather sensors, remote controls, tyre sensors and chirping nodes."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from sslspec.errors import InputError
from sslspec.io.boxes import Boxes
from sslspec.simulate.channels import complex_noise
from sslspec.simulate.pulses import phasor

RATE_HZ = 250e3
SOURCE = "devices"
# In the proportions in which `random_devices` deals them out: on-off keying is the commonest at 433 MHz.
CODINGS = ("ook-pwm", "ook-ppm", "fsk", "ook-manchester", "ook-pwm", "chirp", "ook-ppm", "fsk-manchester")
_CHIRP_CHIPS = 128


@dataclasses.dataclass(frozen=True)
class Device:
    """What stays the same from one transmission of a device to the next."""

    name: str
    coding: str  # one of CODINGS
    chip_seconds: float  # the shortest pulse; for chirps, one sweep
    long_chips: int  # the long pulse of PWM, or the short gap of PPM
    preamble_bits: int
    payload_bits: int
    repeats: int  # packets in a transmission
    gap_seconds: float  # between them
    spread_hz: float  # between the two tones of FSK, or swept by a chirp

    def transmit(self, rng: np.random.Generator, rate_hz: float = RATE_HZ) -> np.ndarray:
        """One transmission at 0 Hz, of magnitude 1 while on, with a new payload and a clock up to 2% off."""
        chip = self.chip_seconds * rate_hz * rng.uniform(0.98, 1.02)
        bits = np.concatenate([np.arange(self.preamble_bits) % 2, rng.integers(2, size=self.payload_bits)])
        chips = self._chips(bits, rng)
        position = np.arange(int(len(chips) * chip)) / chip
        values = chips[position.astype(int)]
        if self.coding == "chirp":
            packet = phasor(np.cumsum((position + values / _CHIRP_CHIPS) % 1 - 0.5) * self.spread_hz / rate_hz)
        elif self.coding.startswith("fsk"):
            packet = phasor(np.cumsum(values - 0.5) * self.spread_hz / rate_hz)
        else:
            packet = values.astype(np.complex64)
        gap = int(self.gap_seconds * rate_hz)
        train = np.tile(np.pad(packet, (0, gap)), self.repeats)
        return np.trim_zeros(train)

    def _chips(self, bits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.coding == "chirp":
            return np.concatenate([np.zeros(self.preamble_bits), rng.integers(_CHIRP_CHIPS, size=self.payload_bits)])
        if self.coding.endswith("manchester"):
            return np.stack([bits, 1 - bits], 1).ravel()
        if self.coding == "fsk":
            return bits
        if self.coding == "ook-pwm":
            on = np.where(bits, self.long_chips, 1)
            off = 1 + self.long_chips - on
        else:
            on, off = np.ones_like(bits), self.long_chips * (1 + bits)
        return np.repeat(np.tile([1, 0], len(bits)), np.stack([on, off], 1).ravel())

    @property
    def bandwidth_hz(self) -> float:
        """Of the main lobes."""
        return self.spread_hz + 2 / self.chip_seconds


def random_devices(count: int = 12, seed: int = 0) -> tuple[Device, ...]:
    """A population whose timings are drawn from the ranges of common 315, 433 and 868 MHz devices."""
    rng = np.random.default_rng(seed)

    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    devices = []
    for index in range(count):
        coding = CODINGS[index % len(CODINGS)]
        if coding == "chirp":
            spread = between(20e3, 100e3)
            chip, payload, repeats = _CHIRP_CHIPS / spread, between(12, 40), 1
        elif coding.startswith("fsk"):
            spread, chip = between(20e3, 90e3), between(50e-6, 400e-6)
            payload, repeats = between(64, 200), int(between(1, 7))
        else:
            spread, chip = 0.0, between(120e-6, 600e-6)
            payload, repeats = between(24, 80), int(between(2, 7))
        long_chips, preamble = int(rng.integers(2, 5)), int(rng.integers(4, 17))
        gap = between(4e-3, 60e-3)
        devices.append(
            Device(f"{coding}-{index}", coding, chip, long_chips, preamble, int(payload), repeats, gap, spread)
        )
    return tuple(devices)


def simulate_devices(
    devices: Sequence[Device],
    transmissions: int = 8,
    seed: int = 0,
    *,
    snr_db: tuple[float, float] = (5.0, 25.0),
    rate_hz: float = RATE_HZ,
    fft_size: int = 128,
) -> tuple[np.ndarray, Boxes]:
    """Let each device transmit `transmissions` times, in random order, each time at another frequency and level.

    Returns complex64 samples whose noise has the power 1, and a box per transmission in a waterfall of one FFT a row.
    A box's kind is the device's name. `snr_db` compares the power while on with the noise of the whole band.
    """
    if not devices or transmissions < 1:
        raise InputError("there is nothing to simulate: give at least one device and one transmission")
    rng = np.random.default_rng(seed)
    order = rng.permutation(np.repeat(np.arange(len(devices)), transmissions)).tolist()
    parts, places, position = [], [], 0
    for index in order:
        device = devices[index]
        sent = device.transmit(rng, rate_hz)
        half = min(device.bandwidth_hz / rate_hz / 2, 0.45)
        offset = rng.uniform(-1, 1) * (0.45 - half)
        gain = 10 ** (rng.uniform(*snr_db) / 20)
        before, after = (rng.uniform(0.04, 0.15, 2) * rate_hz).astype(int)
        parts.append(np.pad(sent * gain * phasor(offset * np.arange(len(sent)) + rng.random()), (before, after)))
        start = position + before
        low, high = (np.array([offset - half, offset + half]) + 0.5) * fft_size + 0.5
        places.append((start // fft_size, -(-(start + len(sent)) // fft_size), int(low), int(high) + 1))
        position += len(parts[-1])
    samples = np.concatenate(parts) + complex_noise(rng, (1, position))[0]
    top, bottom, left, right = np.array(places).T
    kinds = np.array([devices[index].name for index in order])
    return samples, Boxes(np.full(len(order), SOURCE), top, bottom, left, np.minimum(right, fft_size), kinds)
