"""A small convolutional encoder for series of any length and number of channels."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from sslspec.models.encoder import Encoded, Encoder
from sslspec.models.strided import dense, patches


class SeriesCnn(Encoder):
    """Series (B, C, L) of about unit size -> each layer's mean over time, and the last layer's maximum."""

    widths: tuple[int, ...] = (48, 64, 96)  # each layer's channels

    @nn.compact
    def __call__(self, x: jax.Array, *, train: bool) -> Encoded:
        x = x.swapaxes(1, 2)
        x, tokens = jnp.concatenate([x, 3 * jnp.diff(x, axis=1, prepend=x[:, :1])], axis=-1), []
        for layer, width in enumerate(self.widths):
            size = 4 if layer else 8
            padded = jnp.pad(x, ((0, 0), (size // 2, size // 2), (0, 0)))
            x = nn.relu(nn.LayerNorm()(dense(patches(padded, size, 2), width)))
            tokens.append(x)
        return Encoded(jnp.concatenate([*(layer.mean(1) for layer in tokens), x.max(1)], axis=-1), tuple(tokens))
