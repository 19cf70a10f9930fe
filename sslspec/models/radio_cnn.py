"""An encoder of radio frames that ignores gain and carrier phase by construction."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from sslspec.errors import InputError
from sslspec.models.encoder import Encoded, Encoder
from sslspec.models.strided import dense, patches
from sslspec.ops.radio_statistics import as_complex, denoise, normalised, power, statistics, windows
from sslspec.simulate.assorted import FAMILIES

_PATCH = 24


class RadioCnn(Encoder):
    """Frames (B, 2, L) of any length -> `features` learnt numbers and the fixed `statistics`; logits of `FAMILIES`.

    A frame is cut into windows, which are encoded alone and averaged by their power, so that pauses count for little.
    """

    width: int = 64  # channels of the first two layers; the third has twice as many
    features: int = 96  # learnt numbers in the embedding

    @nn.compact
    def __call__(self, x: jax.Array, *, train: bool) -> Encoded:
        if x.shape[1] != 2:
            raise InputError(
                f"the encoder radio_cnn takes the two channels I and Q, and these signals have {x.shape[1]}"
            )
        cut = windows(as_complex(x))
        z = normalised(cut.reshape(-1, cut.shape[-1]))
        clean, noise = denoise(z)
        fixed = statistics(z, clean, noise)
        first = nn.relu(dense(_turned_patches(clean), self.width))
        second = nn.relu(dense(patches(first, 2, 2), self.width))
        third = nn.relu(dense(patches(second, 2, 2), 2 * self.width))
        summary = jnp.concatenate([nn.LayerNorm()(second.mean(1)), nn.LayerNorm()(third.mean(1)), fixed], axis=-1)
        learnt = nn.LayerNorm()(nn.Dense(self.features)(nn.gelu(nn.Dense(2 * self.features)(summary))))
        share = power(cut).mean(-1, keepdims=True) + 1e-12
        described = jnp.concatenate([learnt, fixed], axis=-1)
        # From zero, so that it says nothing unless pretraining has seen simulated frames.
        families = nn.Dense(len(FAMILIES), kernel_init=nn.initializers.zeros)(nn.gelu(described))
        each = jnp.concatenate([described, families], axis=-1).reshape(*cut.shape[:2], -1)
        tokens = tuple(layer.reshape(len(x), -1, layer.shape[-1]) for layer in (first, second, third))
        pooled, logits = jnp.split((each * share).sum(1) / share.sum(1), [described.shape[-1]], axis=-1)
        return Encoded(pooled, tokens, logits)


def _turned_patches(z: jax.Array) -> jax.Array:
    """(B, T, 2 * patch): each patch is turned until its middle sample is real, which takes out the carrier's phase."""
    real, imag = (patches(part[..., None], _PATCH, 2) for part in (z.real, z.imag))
    cos, sin = real[..., _PATCH // 2, None], imag[..., _PATCH // 2, None]
    scale = jax.lax.rsqrt(cos**2 + sin**2 + 0.1)  # a faint middle sample has no phase to trust
    cos, sin = cos * scale, sin * scale
    return jnp.concatenate([real * cos + imag * sin, imag * cos - real * sin], axis=-1)
