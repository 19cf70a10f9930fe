"""The head between an encoder and a contrastive loss. It is thrown away after pretraining."""

import flax.linen as nn
import jax


class Projector(nn.Module):
    """An MLP over the last axis, with batch normalisation and a ReLU after each layer but the last."""

    widths: tuple[int, ...]

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        for width in self.widths[:-1]:
            # Batch normalisation without running averages, as the head is never used outside training.
            x = nn.relu(nn.LayerNorm(reduction_axes=0)(nn.Dense(width, use_bias=False)(x)))
        return nn.Dense(self.widths[-1])(x)
