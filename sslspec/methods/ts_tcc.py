"""TS-TCC: Eldele et al. 2021, "Time-Series Representation Learning via Temporal and Contextual Contrasting".

The weak view is scaled and the strong view permuted, both with noise. A transformer sums up each view until a random
time; that context must pick out the other view's future tokens, and also the other view's context.

Departures: the encoder runs with causal attention, in place of local convolutions; the context is the last output of
two causal blocks, not a class token after four; scores are cosines over a temperature. A permutation moves all
channels together.
"""

from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp

from sslspec.methods.method import Batch, Method, Metrics
from sslspec.methods.patches import patches_of
from sslspec.models.projector import Projector
from sslspec.models.transformer import Block
from sslspec.ops import views
from sslspec.ops.contrast import info_nce
from sslspec.ops.losses import nt_xent


class TsTcc(Method):
    horizon_share: float = 0.4  # the share of the tokens to predict
    contextual_weight: float = 0.7  # of the contextual contrast against the temporal one
    temperature: float = 0.2  # divides the cosines in the loss
    context_width: int = 64  # of the transformer that sums up a view
    context_depth: int = 2  # that transformer's blocks
    context_heads: int = 4  # that transformer's attention heads

    needs: ClassVar[frozenset[str]] = frozenset({"causal"})

    @nn.compact
    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        x, keys = batch["x"], jax.random.split(self.make_rng("views"), 4)
        count = patches_of(self.encoder, x).shape[1]
        horizon = min(max(round(self.horizon_share * count), 1), count - 1)
        both = views.jitter(keys[0], jnp.concatenate([views.scale(keys[1], x), views.permute(keys[2], x)]))
        tokens = nn.LayerNorm()(self.encoder(both, train=True, causal=True).tokens[-1])

        now = jax.random.randint(keys[3], (), 0, count - horizon)
        past = nn.Dense(self.context_width)(tokens[:, : count - horizon])
        for _ in range(self.context_depth):
            past = Block(self.context_heads, 2 * self.context_width)(past, causal=True)
        context = past[:, now]

        future = jax.lax.dynamic_slice_in_dim(tokens, now + 1, horizon, axis=1).reshape(2, len(x), horizon, -1)
        predicted = nn.DenseGeneral(future.shape[2:])(context).reshape(future.shape)
        temporal = 2 * info_nce(predicted.swapaxes(1, 2), future[::-1].swapaxes(1, 2), self.temperature).mean()
        weak, strong = jnp.split(Projector((self.context_width, self.context_width))(context), 2)
        contextual = nt_xent(weak, strong, self.temperature)
        return temporal + self.contextual_weight * contextual, {"temporal": temporal, "contextual": contextual}
