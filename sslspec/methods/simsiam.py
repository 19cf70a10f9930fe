"""SimSiam: Chen and He 2021, "Exploring Simple Siamese Representation Learning".

Each view predicts the other's projection. There are no negatives: the stop-gradient and the predictor prevent collapse.
The metric `spread` is the paper's check (figure 2): near 1 while the projections differ, and 0 once they collapse.

Departures: the views are `two_views`, made for signals; the heads are narrower; the optimiser is the config's, not SGD.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp

from sslspec.methods.method import Batch, Method, Metrics
from sslspec.models.projector import Projector
from sslspec.ops.contrast import negative_cosine
from sslspec.ops.vectors import unit_length
from sslspec.ops.views import two_views


class SimSiam(Method):
    projector: tuple[int, ...] = (256, 256, 256)  # the widths of the projector's layers
    predictor_width: int = 64  # of the predictor's hidden layer

    @nn.compact
    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        pooled = self.encoder(two_views(self.make_rng("views"), batch["x"]), train=True).pooled
        projected = jax.nn.standardize(Projector(self.projector)(pooled), axis=0)
        width = projected.shape[-1]
        predicted = Projector((self.predictor_width, width))(projected)
        loss = negative_cosine(predicted, jnp.roll(projected, len(batch["x"]), axis=0))
        return loss, {"spread": unit_length(projected).std(axis=0).mean() * width**0.5}
