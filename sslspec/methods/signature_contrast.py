"""Contrast between transmissions: parts of one, or of two that are nearly alike, must find each other."""

import jax
import jax.numpy as jnp

from sslspec.methods.method import Batch, Method, Metrics
from sslspec.models.signature_net import hellinger
from sslspec.ops.losses import nt_xent


class SignatureContrast(Method):
    """NT-Xent on batches whose `parts` (B, P, S) are the signatures of P stretches of each transmission.

    A view is a random mixture of those. The second view may come from a similar transmission, as in NNCLR (Dwibedi et
    al. 2021); otherwise the loss would push apart the messages of one device.
    """

    temperature: float
    neighbourhood: float  # the loss of similarity at which a partner is e times less likely; 0: only itself

    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        parts = batch["parts"]
        partner_key, mixture_key = jax.random.split(self.make_rng("views"))
        whole = hellinger(parts.sum(1))
        noise = jax.random.gumbel(partner_key, (len(parts), len(parts)))
        partner = jnp.argmax(whole @ whole.T + self.neighbourhood * noise, axis=1)
        both = jnp.concatenate([parts, parts[partner]])
        views = jnp.sum(both * jax.random.exponential(mixture_key, (*both.shape[:2], 1)), axis=1)
        first, second = jnp.split(self.encoder(views, train=True).tokens[-1].mean(1), 2)
        return nt_xent(first, second, self.temperature), {"agreement": jnp.sum(first * second, axis=-1).mean()}
