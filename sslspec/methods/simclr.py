"""SimCLR: Chen et al. 2020, "A Simple Framework for Contrastive Learning of Visual Representations".

Each of two views must pick out the other among all views of the batch.

Departures: the views are `two_views`, made for signals; the optimiser and batch are the config's, not LARS at 4096.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp

from sslspec.methods.method import Batch, Method, Metrics
from sslspec.models.projector import Projector
from sslspec.ops.losses import nt_xent
from sslspec.ops.views import two_views


class SimClr(Method):
    temperature: float = 0.1  # divides the cosines in the loss
    projector: tuple[int, ...] = (256, 128)  # the widths of the projector's layers

    @nn.compact
    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        pooled = self.encoder(two_views(self.make_rng("views"), batch["x"]), train=True).pooled
        a, b = jnp.split(Projector(self.projector)(pooled), 2)
        return nt_xent(a, b, self.temperature), {}
