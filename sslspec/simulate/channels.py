"""What lies between a modulator and a frame: multipath fading, clock and carrier offsets, and noise."""

import dataclasses

import numpy as np

from sslspec.simulate.pulses import phasor, pulse_sum, windowed_sinc

_SINC_SPAN = 8


@dataclasses.dataclass(frozen=True)
class Channel:
    """Drawn afresh for each frame, and steady within it. The defaults are RML2016.10a's, at 200 kHz."""

    delays: tuple[float, ...] = (0.0, 0.9, 1.7)  # samples
    magnitudes: tuple[float, ...] = (1.0, 0.8, 0.3)  # RMS
    k_factor: float = 4.0  # the first path's direct power over its scattered power; the others only scatter
    carrier_offset: float = 500 / 200e3  # at most, in cycles a sample
    clock_offset: float = 50 / 200e3  # at most, as a share of the sample rate

    def margin(self, length: int) -> int:
        """How many samples a frame of `length` needs at either end, for the echoes and the clock to draw on."""
        return 2 * _SINC_SPAN + int(max(self.delays) + self.clock_offset * length)

    def gains(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Each path's complex gain (count, paths), with a total mean power of 1."""
        gains = complex_noise(rng, (count, len(self.delays)))
        scattered = 1 / (1 + self.k_factor)
        gains[:, 0] = scattered**0.5 * gains[:, 0] + (1 - scattered) ** 0.5 * phasor(rng.random(count))
        return gains * (self.magnitudes / np.linalg.norm(self.magnitudes)).astype(np.float32)

    def __call__(self, rng: np.random.Generator, sent: np.ndarray, length: int) -> np.ndarray:
        """`sent` (count, length + 2 * margin(length)) -> what arrives (count, length), still without noise."""
        count, samples = len(sent), np.arange(length)
        response = self.gains(rng, count) @ phasor(-np.outer(self.delays, np.fft.fftfreq(sent.shape[1])))
        faded = np.fft.ifft(np.fft.fft(sent) * response)
        clock, carrier = rng.uniform(-1, 1, (2, count, 1))
        times = self.margin(length) + samples * (1 + self.clock_offset * clock)
        resampled = pulse_sum(faded, times, lambda t: windowed_sinc(t, _SINC_SPAN), _SINC_SPAN)
        return resampled * phasor(self.carrier_offset * carrier * samples)


CHANNELS = {
    "awgn": Channel(delays=(0.0,), magnitudes=(1.0,), k_factor=np.inf),
    "rayleigh": Channel(k_factor=0.0),
    "rician": Channel(),
}


def complex_noise(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    """White and Gaussian, of power 1."""
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0] * 0.5**0.5


def unit_power(frames: np.ndarray) -> np.ndarray:
    return frames / np.sqrt(np.mean(frames.real**2 + frames.imag**2, axis=1, keepdims=True))


def add_noise(rng: np.random.Generator, frames: np.ndarray, snr_db: np.ndarray) -> np.ndarray:
    """Scale each frame (count, L) to power 1 and add noise, so that `snr_db` (count,) holds for it even in a fade."""
    return unit_power(frames) + complex_noise(rng, frames.shape) * (10 ** (-snr_db[:, None] / 20)).astype(np.float32)
