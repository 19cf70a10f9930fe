"""The encoder of transmissions as a Flax module, for training."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from sslspec.features.encoder.network import Outputs, forward
from sslspec.models.encoder import Encoder


class TransmissionNet(Encoder):
    """It reads statistics and no samples, so a method calls `describe`; see `features.encoder.network.forward`."""

    width: int = 256  # of the layers that read the statistics of shape
    channels: int = 40  # of the layers that read the rhythm
    abilities = frozenset({"statistics"})

    @nn.compact
    def describe(self, shape: jax.Array, rhythm: jax.Array) -> Outputs:
        scales = self.variable("constants", "scales", lambda: jnp.stack([shape.mean(0), shape.std(0) + 0.02]))

        def dense(name: str, x: jax.Array, outputs: int) -> jax.Array:
            return nn.Dense(outputs, name=name)(x)

        return forward(dense, scales.value, shape, rhythm, self.width, self.channels)
