"""What real transmitters, paths and receivers do to a clean transmission."""

import numpy as np
from scipy import fft

from sslspec.simulate.channels import complex_noise
from sslspec.simulate.pulses import log_uniform, phasor

_KNOTS = 64  # of a slow random curve


def on_the_air(
    rng: np.random.Generator, clean: np.ndarray, rate_hz: float, bandwidth_hz: float, keyed: bool = False
) -> np.ndarray:
    """`clean` (n,) with a random few of these, each of a random strength; its power stays about the same.

    From the transmitter: an amplifier that compresses, an oscillator that its own keying pulls, ramps, drift, phase
    noise and a battery that sags. From the path: echoes, fading and a tight filter. `bandwidth_hz` sets their scale.
    A `keyed` sender may switch its very oscillator, which then sweeps through more than the bandwidth in each pulse.
    """
    width, count = min(bandwidth_hz / rate_hz, 1.0), len(clean)
    through, z = np.linspace(0, 1, count, dtype=np.float32), clean
    if rng.random() < 0.2:
        z = z * 1.15 / (1 + (np.abs(z) / rng.uniform(1.1, 2)) ** 4) ** 0.25
    tone = np.zeros(count, np.float32)
    if rng.random() < (0.55 if keyed else 0.3):
        level, pull = np.abs(z), _signed(rng, 0.05, min(4, 0.8 / width)) if keyed else _signed(rng, 0.01, 0.2)
        cold = level - _lagging(level, log_uniform(rng, 0.2, 10) / width)
        tone += (cold - np.average(cold, weights=level + 1e-9)) * width * pull
    if rng.random() < 0.4:
        z = z * np.minimum(_lagging(np.abs(z) > 0.3, log_uniform(rng, 0.05, 0.6) / width) + 0.1, 1)
    if rng.random() < 0.6:
        tone += width * _signed(rng, 1e-4, 0.6 if keyed else 0.1) * (np.exp(-through * log_uniform(rng, 0.5, 30)) - 0.3)
    if rng.random() < 0.5:
        tone += log_uniform(rng, 1e-3, 0.03) * width**0.5 * rng.standard_normal(count, np.float32) / 2
    z = z * phasor(np.cumsum(tone, dtype=float) + rng.random())
    if rng.random() < 0.3:
        z *= 1 + rng.uniform(0, 0.4) * (np.exp(-through * log_uniform(rng, 1, 20)) - 0.4)
    if rng.random() < 0.35:
        for delay in (rng.uniform(0, 2.5, 2) / width).astype(int) + 1:
            z[delay:] += z[:-delay] * np.complex64(complex(*rng.normal(0, 0.3, 2)) * rng.random())
    if rng.random() < 0.4:
        cycles = min(log_uniform(rng, 0.3, _KNOTS / 8), count * width / 300 + 0.3)
        paths = phasor(np.outer(rng.uniform(-cycles, cycles, 6), np.linspace(0, 1, _KNOTS)) + rng.random((6, 1)))
        scattered = log_uniform(rng, 0.05, 1)
        gain = (1 + scattered * paths.sum(0) / 6**0.5) / (1 + scattered**2) ** 0.5
        z *= np.interp(through, np.linspace(0, 1, _KNOTS), gain).astype(np.complex64)
    if rng.random() < 0.2 and not keyed:
        size = fft.next_fast_len(count)
        offset = np.abs(fft.fftfreq(size) / (width * rng.uniform(0.45, 1.2)) - rng.normal(0, 0.1))
        z = fft.ifft(fft.fft(z, size) / (1 + offset ** rng.uniform(4, 20)).astype(np.float32))[:count]
    return z


def received(rng: np.random.Generator, arriving: np.ndarray, noise_power: float) -> tuple[np.ndarray, float]:
    """`arriving` (n,) of power about 1, with noise, perhaps a spur or clipping, through a channel's filter.

    Gives the samples and the mean power that the noise has in them.
    """
    count = len(arriving)
    z = arriving + complex_noise(rng, (1, count))[0] * np.float32(noise_power**0.5)
    if rng.random() < 0.08:
        z += log_uniform(rng, 0.01, 0.15) * phasor(rng.uniform(-0.5, 0.5) * np.arange(count))
    if noise_power < 0.05 and rng.random() < 0.1:
        turn, limit = phasor(rng.random() * np.arange(count)), rng.uniform(0.6, 1.5)
        z = np.clip((z * turn).view(np.float32), -limit, limit).view(np.complex64) * turn.conj()
    if rng.random() < 0.25:
        return z, noise_power
    size = fft.next_fast_len(count)
    offset = fft.fftfreq(size).astype(np.float32)
    edge = np.clip((rng.uniform(0.4, 0.55) - np.abs(offset)) / rng.uniform(0.02, 0.15), 0, 1)
    gain = np.sin(np.pi / 2 * edge) ** 2 * (1 + rng.normal(0, 0.15) * offset)
    return fft.ifft(fft.fft(z, size) * gain)[:count], noise_power * float(np.mean(gain**2))


def _signed(rng: np.random.Generator, least: float, most: float) -> float:
    return log_uniform(rng, least, most) * (1 if rng.random() < 0.5 else -1)


def _lagging(values: np.ndarray, samples: float) -> np.ndarray:
    """Through one pole with this time constant."""
    from scipy.signal import lfilter

    kept = np.exp(-1 / samples)
    # The offset keeps long silences from decaying into denormal numbers, which are slow.
    return lfilter([1 - kept], [1, -kept], values + 1e-6).astype(np.float32)
