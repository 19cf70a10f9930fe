"""CPC: van den Oord et al. 2018, "Representation Learning with Contrastive Predictive Coding".

A GRU sums up the tokens so far, and a linear map for each step ahead must pick out the latent of that future patch.
The encoder runs with causal attention, so no context has seen what it predicts.

Departures: the future's latents come from a small network on each patch alone, as a transformer's token would carry
the very past that it is compared with; negatives are the other signals of the batch at the same time; scores are
cosines over a temperature. The probe reads the encoder as it does for every method, without the causal mask or the GRU.
"""

from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp

from sslspec.methods.method import Batch, Method, Metrics
from sslspec.methods.patches import patches_of
from sslspec.models.projector import Projector
from sslspec.ops.contrast import info_nce


class Cpc(Method):
    horizon: int = 4  # patches ahead to predict
    width: int = 128  # of the GRU and the latents
    temperature: float = 0.1  # divides the cosines in the loss

    needs: ClassVar[frozenset[str]] = frozenset({"causal"})

    @nn.compact
    def contexts(self, x: jax.Array) -> jax.Array:
        """(T, B, width), of which step t depends on the patches up to t alone."""
        tokens = nn.LayerNorm()(self.encoder(x, train=True, causal=True).tokens[-1])
        # The cell's own orthogonal start would compile three QR factorisations for no gain over so few steps.
        cell = nn.GRUCell(self.width, recurrent_kernel_init=nn.initializers.lecun_normal())
        return jnp.asarray(nn.RNN(cell, time_major=True)(tokens.swapaxes(0, 1)))

    @nn.compact
    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        latents = Projector((self.width, self.width))(patches_of(self.encoder, batch["x"])).swapaxes(0, 1)
        horizon = min(self.horizon, len(latents) - 1)
        predicted = nn.DenseGeneral((horizon, self.width))(self.contexts(batch["x"])).transpose(2, 0, 1, 3)
        future = jnp.arange(1, horizon + 1)[:, None] + jnp.arange(len(latents))  # (horizon, T)
        losses = info_nce(predicted, latents.take(future, axis=0, mode="clip"), self.temperature).mean(axis=-1)
        return losses.mean(where=future < len(latents)), {}
