"""SGSSC's target and its mask."""

import jax
import jax.numpy as jnp


def spectrum(x: jax.Array) -> jax.Array:
    """The orthonormal DFT of signals (B, C, L) as (B, L, parts): each bin's real parts, then its imaginary parts.

    Two channels are taken as I and Q, and give one spectrum. Any other number gives one for each channel.
    """
    signals = jax.lax.complex(x[:, :1], x[:, 1:]) if x.shape[1] == 2 else x
    bins = jnp.fft.fft(signals, norm="ortho").swapaxes(1, 2)
    return jnp.concatenate([bins.real, bins.imag], axis=-1)


def magnitudes(spectra: jax.Array) -> jax.Array:
    """(B, L, parts) from `spectrum` -> (B, L, parts / 2)."""
    return jnp.hypot(*jnp.split(spectra, 2, axis=-1))


def mask_time_points(key: jax.Array, x: jax.Array, ratio: float) -> jax.Array:
    """Zero each time point of signals (B, C, L) with probability `ratio`, in all channels together."""
    return jnp.where(jax.random.bernoulli(key, ratio, (len(x), 1, x.shape[2])), 0, x)
