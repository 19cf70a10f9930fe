"""Learn from series without labels: two crops of one row must find each other among the crops of the batch."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from sslspec.methods.method import Batch, Method, Metrics
from sslspec.ops.losses import nt_xent
from sslspec.ops.views import jitter, scale

_LONGEST_CROP = 192  # bounds the cost of a step


class SeriesContrast(Method):
    """The crops are not stretched, since a series' speed often is its class."""

    temperature: float = 0.2  # divides the cosines in the loss
    crop_share: float = 0.7  # a crop's share of a series' length

    @nn.compact
    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        x, keys = jnp.concatenate([batch["x"], batch["x"]]), jax.random.split(self.make_rng("views"), 3)
        size = min(max(int(self.crop_share * x.shape[2]), 1), _LONGEST_CROP)
        starts = jax.random.randint(keys[0], (len(x),), 0, x.shape[2] - size + 1)
        crops = jax.vmap(lambda row, start: jax.lax.dynamic_slice_in_dim(row, start, size, axis=1))(x, starts)
        pooled = self.encoder(jitter(keys[1], scale(keys[2], crops, 0.1), 0.03), train=True).pooled
        first, second = jnp.split(nn.Dense(32)(nn.relu(nn.Dense(128)(pooled))), 2)
        return nt_xent(first, second, self.temperature), {}
