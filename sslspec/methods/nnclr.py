"""NNCLR: Dwibedi et al. 2021, "With a Little Help from My Friends".

One view's projection is replaced by its nearest neighbour in a queue of earlier projections, and that neighbour is
contrasted with the other view's prediction.

Departures: the views are `two_views`, made for signals; the heads are narrower and the queue is shorter than 98,304,
to suit a small encoder and thousands of signals.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp

from sslspec.methods.method import Batch, Method, Metrics
from sslspec.models.projector import Projector
from sslspec.ops.contrast import info_nce
from sslspec.ops.vectors import unit_length
from sslspec.ops.views import two_views


class Nnclr(Method):
    temperature: float = 0.1  # divides the cosines in the loss
    queue_size: int = 1024  # earlier projections among which a neighbour is sought
    projector: tuple[int, ...] = (256, 256, 128)  # the widths of the projector's layers
    predictor_width: int = 512  # of the predictor's hidden layer

    @nn.compact
    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        pooled = self.encoder(two_views(self.make_rng("views"), batch["x"]), train=True).pooled
        projected = jax.nn.standardize(Projector(self.projector)(pooled), axis=0)
        width = projected.shape[-1]
        predicted = Projector((self.predictor_width, width))(projected).reshape(2, -1, width)[::-1]

        queue = self.variable(
            "queue", "rows", lambda: unit_length(jax.random.normal(self.make_rng("params"), (self.queue_size, width)))
        )
        queries = unit_length(jax.lax.stop_gradient(projected)).reshape(2, -1, width)
        similarity = queries @ queue.value.T
        neighbours = queue.value[similarity.argmax(axis=-1)]
        if not self.is_initializing():
            queue.value = jnp.concatenate([queries[0], queue.value])[: self.queue_size]

        losses = info_nce(neighbours, predicted, self.temperature) + info_nce(predicted, neighbours, self.temperature)
        return losses.mean() / 2, {"neighbour_cosine": similarity.max(axis=-1).mean()}
