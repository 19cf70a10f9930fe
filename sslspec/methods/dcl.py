"""DCL: Chuang et al. 2020, "Debiased Contrastive Learning".

SimCLR takes every other signal for a negative, though `class_prior` of them share the anchor's class. This loss
estimates their part from the positive pair and takes it out.

Departures: the views are `two_views`, made for signals; there is one positive for each anchor (M = 1).
"""

import flax.linen as nn
import jax
import jax.numpy as jnp

from sslspec.methods.method import Batch, Method, Metrics
from sslspec.models.projector import Projector
from sslspec.ops.contrast import debiased_nt_xent
from sslspec.ops.views import two_views


class Dcl(Method):
    temperature: float = 0.5  # divides the cosines in the loss
    class_prior: float = 0.1  # the share of negatives taken to be of the anchor's class
    projector: tuple[int, ...] = (256, 128)  # the widths of the projector's layers

    @nn.compact
    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        pooled = self.encoder(two_views(self.make_rng("views"), batch["x"]), train=True).pooled
        a, b = jnp.split(Projector(self.projector)(pooled), 2)
        return debiased_nt_xent(a, b, self.temperature, self.class_prior), {}
