"""What can be said of complex frames (B, L) without knowing their gain, carrier phase or symbol rate."""

import jax
import jax.numpy as jnp
import numpy as np

WINDOW = 128
SHORTEST_WINDOW = 32
LONG_FRAME = 512  # from here on a frame shows its own carrier frequency, and holds several pulses
_MOST_WINDOWS = 16
_BANDS = 8
_LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 24)


def as_complex(x: jax.Array) -> jax.Array:
    """(B, 2, L) of any scale -> (B, L) of power 1."""
    # Dividing by the peak first keeps the squares within float32.
    x = x / jnp.maximum(jnp.abs(x).max(axis=(1, 2), keepdims=True), 1e-30)
    return normalised(jax.lax.complex(x[:, 0], x[:, 1]))


def power(z: jax.Array) -> jax.Array:
    return z.real**2 + z.imag**2


def normalised(z: jax.Array) -> jax.Array:
    return z * jax.lax.rsqrt(power(z).mean(-1, keepdims=True) + 1e-12)


def carrier(z: jax.Array) -> jax.Array:
    """The centre (B, 1) of each frame's spectrum in radians a sample. White noise does not move it."""
    return jnp.angle(jnp.sum(z[:, 1:] * z[:, :-1].conj(), axis=-1, keepdims=True))


def window_length(length: int) -> int:
    return int(np.clip(length // _BANDS * _BANDS, SHORTEST_WINDOW, WINDOW))


def windows(z: jax.Array) -> jax.Array:
    """(B, windows, W), spread evenly over each frame. A long frame is first tuned to its own carrier."""
    length, size = z.shape[1], window_length(z.shape[1])
    if length <= size:
        return jnp.pad(z, ((0, 0), (0, size - length)))[:, None]
    starts = np.linspace(0, length - size, min(-(-length // size), _MOST_WINDOWS)).astype(int)
    cut = jnp.stack([z[:, start : start + size] for start in starts], axis=1)
    return cut * jnp.exp(-1j * carrier(z) * np.arange(size))[:, None] if length >= LONG_FRAME else cut


def denoise(z: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Mute the frequencies that hold only noise. Gives the frames at power 1, and the noise's share (B, 1) before."""
    length, spectrum = z.shape[1], jnp.fft.fft(z)
    offsets = np.fft.fftfreq(length)[np.arange(length)[:, None] - np.arange(length)]
    blur = np.exp(-0.5 * (offsets / 0.02) ** 2)
    density = power(spectrum) @ (blur / blur.sum(0) / length).astype(np.float32)
    # The quietest of eight noisy bands lies about 1.7 times below their mean.
    noise = jnp.minimum(1.7 * density.reshape(len(z), _BANDS, -1).mean(-1).min(-1, keepdims=True), 1) + 1e-4
    return normalised(jnp.fft.ifft(spectrum * density**2 / (density**2 + (2.5 * noise) ** 2))), noise


def statistics(z: jax.Array, clean: jax.Array, noise: jax.Array) -> jax.Array:
    """(B, 47), each of about unit size, from frames and what `denoise` made of them.

    They are the envelope's moments, the autocorrelation, and the spectral lines of the signal, of its second and
    fourth power (which BPSK and QPSK have) and of its envelope (at the symbol rate).
    """
    length, energy = z.shape[1], power(clean)
    envelope = jnp.sqrt(energy)
    moments = 8 * envelope.mean(-1) - 7, 2 * jnp.log((energy**2).mean(-1) + 0.01), 2 * jnp.log(energy + 0.02).mean(-1)
    fourth = jnp.square(jnp.square(clean / (envelope + 0.3))) * envelope
    powers = normalised(jnp.stack([clean, clean * clean, fourth, energy - 1 + 0j], axis=1))
    spectra, offset = power(jnp.fft.fft(powers, 2 * length)) / length**2, np.abs(np.fft.fftfreq(2 * length))
    lines = [4 * jnp.sqrt((spectra * (offset < reach)).max(-1)) - 2 for reach in (1, 0.02, 0.005)]
    peakiness = jnp.log((spectra**2).sum(-1) + 1e-4) + 2
    lagged = jnp.stack([(z[:, lag:] * z[:, :-lag].conj()).mean(-1) for lag in _LAGS], axis=-1)
    lagged *= 2 / jnp.maximum(1 - noise, 0.3)
    parts = jnp.log(noise) / 2, jnp.stack(moments, -1), *lines, peakiness, lagged.real, lagged.imag, jnp.abs(lagged)
    return jnp.concatenate(parts, axis=-1)
