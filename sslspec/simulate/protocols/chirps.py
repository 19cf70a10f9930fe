"""Schemes that sweep their frequency: LoRa, sweeping radar and pulse compression."""

import dataclasses

import numpy as np

from sslspec.simulate.protocols.protocol import Symbols, sample_times
from sslspec.simulate.pulses import phasor


@dataclasses.dataclass(frozen=True)
class Chirp:
    bandwidth_hz: float
    sweep_s: float
    shape: str = "up"  # down or triangle; or keyed, where each sweep starts at the frequency that its symbol gives
    duty: float = 1.0  # below 1, each sweep is a radar's pulse
    modulation = "chirp"

    @property
    def symbol_rate_hz(self) -> float | None:
        return 1 / self.sweep_s if self.shape == "keyed" else None

    def packet(self, rng: np.random.Generator, symbols: Symbols, seconds: float, rate_hz: float) -> np.ndarray:
        sweep, through = np.divmod(sample_times(seconds, rate_hz) * self.duty / self.sweep_s, 1)
        sweep, through = sweep.astype(int), through / self.duty
        if self.shape == "keyed":
            starts = symbols(sweep[-1] + 1, 256) / 256 * (np.arange(sweep[-1] + 1) > 12)
            place, falling = (through + starts[sweep]) % 1, (sweep == 10) | (sweep == 11)
        else:
            place, falling = through, sweep % 2 == 1 if self.shape == "triangle" else self.shape == "down"
        tone = np.where(falling, 0.5 - place, place - 0.5) * (through < 1)
        return phasor(np.cumsum(tone) * self.bandwidth_hz / rate_hz) * (through < 1)
