"""A 1-D convolution as one matrix product, which XLA differentiates much faster on a CPU."""

import flax.linen as nn
import jax
import jax.numpy as jnp


def patches(x: jax.Array, size: int, stride: int) -> jax.Array:
    """(B, T, D) -> (B, (T - size) // stride + 1, size * D). `size` is a multiple of `stride`."""
    steps, parts = x.shape[1] // stride, size // stride
    x = x[:, : steps * stride].reshape(len(x), steps, -1)
    return jnp.concatenate([x[:, part : steps - parts + 1 + part] for part in range(parts)], axis=-1)


def dense(x: jax.Array, width: int) -> jax.Array:
    """A new `nn.Dense` of the calling module, applied to all tokens as one flat matrix."""
    return nn.Dense(width)(x.reshape(-1, x.shape[-1])).reshape(*x.shape[:-1], width)
