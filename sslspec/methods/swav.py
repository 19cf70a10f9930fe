"""SwAV: Caron et al. 2020, "Unsupervised Learning of Visual Features by Contrasting Cluster Assignments".

The Sinkhorn step shares each view of the batch evenly among learnt prototypes, and the other view must predict that.

Departures: two `two_views` and no multi-crop, as the encoder takes one length; 32 prototypes for 3,000, so that a batch
of 64 can fill them without a queue; they are normalised where they are used, and not frozen for the first epoch.
"""

import flax.linen as nn
import jax

from sslspec.methods.method import Batch, Method, Metrics
from sslspec.models.projector import Projector
from sslspec.ops.contrast import cosines, swapped_assignment
from sslspec.ops.views import two_views


class Swav(Method):
    prototypes: int = 32  # their number
    temperature: float = 0.1  # divides the cosines in the loss
    epsilon: float = 0.05  # the entropy's weight in the Sinkhorn step
    iterations: int = 3  # of the Sinkhorn step
    projector: tuple[int, ...] = (256, 128)  # the widths of the projector's layers

    @nn.compact
    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        pooled = self.encoder(two_views(self.make_rng("views"), batch["x"]), train=True).pooled
        centres = self.param("centres", nn.initializers.normal(0.05), (self.prototypes, self.projector[-1]))
        scores = cosines(Projector(self.projector)(pooled), centres).reshape(2, -1, self.prototypes)
        return swapped_assignment(scores, self.temperature, self.epsilon, self.iterations), {}
