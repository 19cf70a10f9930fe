"""The supervised baseline of the SGSSC paper: the whole encoder and a linear classifier learn from the labels."""

import flax.linen as nn
import jax

from sslspec.methods.method import Batch, Method, Metrics
from sslspec.ops.losses import cross_entropy


class Supervised(Method):
    """The one method whose batches carry a `label`, so it fine-tunes and never pretrains."""

    classes: int  # their number

    @nn.compact
    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        pooled = self.encoder(batch["x"], train=True).pooled
        logits = nn.Dense(self.classes, kernel_init=nn.initializers.zeros, name="classifier")(pooled)
        accuracy = (logits.argmax(-1) == batch["label"]).mean()
        return cross_entropy(logits, batch["label"]).mean(), {"training_accuracy": accuracy}
