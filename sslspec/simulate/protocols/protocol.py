"""A made-up protocol: how its packets are modulated, what they hold and how they repeat."""

import dataclasses
import typing
from collections.abc import Callable

import numpy as np

# (count, order) -> that many symbols below `order`
type Symbols = Callable[[int, int], np.ndarray]


class Scheme(typing.Protocol):
    """A modulation with all its settings, in seconds and hertz."""

    @property
    def modulation(self) -> str: ...

    @property
    def bandwidth_hz(self) -> float: ...

    @property
    def symbol_rate_hz(self) -> float | None: ...

    def packet(self, rng: np.random.Generator, symbols: Symbols, seconds: float, rate_hz: float) -> np.ndarray:
        """About `seconds` of complex samples around 0 Hz, of power 1 while the sender is on."""
        ...


@dataclasses.dataclass(frozen=True)
class Message:
    """What a packet holds: a preamble, then fields of which some are the same in every transmission."""

    seed: int = 0  # of the fixed fields
    preamble_share: float = 0.0
    fixed_share: float = 0.0
    zeros_share: float = 0.0  # of the symbols, beyond chance: counters and flags are mostly 0

    def symbols(self, rng: np.random.Generator, count: int, order: int) -> np.ndarray:
        own = np.random.default_rng(self.seed)
        (fixed, fixed_zero, is_fixed), (free, free_zero) = own.random((count, 3)).T, rng.random((2, count))
        is_fixed = is_fixed[np.arange(count) // 4] < self.fixed_share
        symbols = (np.where(is_fixed, fixed, free) * order).astype(int)
        symbols[np.where(is_fixed, fixed_zero, free_zero) < self.zeros_share] = 0
        preamble = int(self.preamble_share * count)
        symbols[:preamble] = np.resize([order - 1, 0 if self.seed % 4 else order - 1], preamble)
        return symbols


@dataclasses.dataclass(frozen=True)
class Protocol:
    family: str  # a key of `invention.SCHEMES`
    scheme: Scheme
    packet_s: float
    packets: int = 1
    gap_s: float = 0.0
    message: Message = dataclasses.field(default_factory=Message)
    repeats_itself: bool = False  # whether all packets of a transmission hold the same symbols
    held: bool = False  # whether its length varies, as while a button or a key is held down
    wake_s: float = 0.0  # of a first packet that is all preamble
    level_spread_db: float = 0.0  # between packets, as when several senders share a channel

    @property
    def duration_s(self) -> float:
        """Of a usual transmission."""
        return self.packets * (self.packet_s + self.gap_s) + (self.wake_s or -self.gap_s)

    def transmit(self, rng: np.random.Generator, rate_hz: float) -> np.ndarray:
        """One clean transmission with a new payload: complex64 (n,) around 0 Hz, of power 1 while it is on."""
        stretch = 2 ** rng.uniform(-0.8, 0.8) if self.held else 1.0
        count = max(round(self.packets * stretch), 2) if self.packets > 1 else 1
        seconds = self.packet_s * (stretch if count == 1 else 1)

        def packet(message: Message = self.message, seconds: float = seconds) -> np.ndarray:
            return self.scheme.packet(rng, lambda *shape: message.symbols(rng, *shape), seconds, rate_hz)

        packets = [packet()] * count if self.repeats_itself else [packet() for _ in range(count)]
        if self.wake_s:
            packets.insert(0, packet(Message(self.message.seed, preamble_share=1), self.wake_s))
        if self.level_spread_db:
            packets = [one * 10 ** (rng.uniform(-0.7, 0.3) * self.level_spread_db / 20) for one in packets]
        gap = np.zeros(round(self.gap_s * rate_hz), np.complex64)
        return np.concatenate([part for one in packets for part in (gap, one)][1:], dtype=np.complex64)


def sample_times(seconds: float, rate_hz: float) -> np.ndarray:
    return np.arange(max(round(seconds * rate_hz), 2)) / rate_hz


def occupied_band(samples: np.ndarray, rate_hz: float, share: float = 0.99) -> tuple[float, float]:
    """The lowest and highest frequency in Hz between which lies `share` of a clean signal's power (ITU-R SM.443)."""
    from scipy import fft

    size = fft.next_fast_len(len(samples))
    below = np.cumsum(np.abs(fft.fftshift(fft.fft(samples, size))) ** 2, dtype=float)
    low, high = np.searchsorted(below, below[-1] * np.array([1 - share, 1 + share]) / 2) - size // 2
    return (low - 0.5) * rate_hz / size, (high + 0.5) * rate_hz / size
