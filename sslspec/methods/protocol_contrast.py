"""Match two transmissions of one protocol, and tell the modulation and the clock of those that were simulated."""

import jax
import jax.numpy as jnp
import numpy as np

from sslspec.features.encoder.modulations import MODULATIONS
from sslspec.features.encoder.rhythm import BINS_AN_OCTAVE
from sslspec.methods.method import Batch, Method, Metrics
from sslspec.ops.losses import cross_entropy

_KEPT_BINS, _BINS_BELOW = 120, 36  # of the rhythm's axis: in all, and at scales finer than 1 / bandwidth
_CROWDING_OCTAVES = 0.3  # times the cube of a normal number: most pairs coincide, and a few lie an octave off


class ProtocolContrast(Method):
    """Each example is a pair: `shape` (B, 2, S), `rhythm` (B, 2, BINS, CHANNELS) and `clock` (B, 2), in bins.

    With it come its `kind`, its `modulation`, and the `scale` on the rhythm's axis at which 1 / bandwidth lies.
    A modulation or clock of -1 is unknown.
    """

    temperature: float = 0.1  # divides the cosines in the loss
    dropout: float = 0.2  # the share of shape statistics replaced by their mean
    needs = frozenset({"statistics"})

    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        shape, rhythm = (
            pairs.reshape(-1, *pairs.shape[2:]).astype(jnp.float32) for pairs in (batch["shape"], self._crowded(batch))
        )

        dropped = jax.random.bernoulli(self.make_rng("views"), self.dropout, shape.shape)
        outputs = self.encoder.describe(jnp.where(dropped, shape.mean(0), shape), rhythm)
        kind, modulation = batch["kind"].repeat(2), batch["modulation"].repeat(2)
        metrics = {
            "contrast": self._contrast(outputs.embedding, kind),
            **_recognition(outputs.modulation, modulation),
            "clock": _clock(outputs.clock, batch["clock"].ravel()),
        }
        return metrics["contrast"] + metrics["family"] + (metrics["modulation"] + metrics["clock"]) / 2, metrics

    def _crowded(self, batch: Batch) -> jax.Array:
        """Slide all pairs to about one bandwidth, so that their timing has to tell them apart."""
        jitter = (
            jax.random.normal(self.make_rng("views"), batch["scale"].shape) ** 3 * _CROWDING_OCTAVES * BINS_AN_OCTAVE
        )
        first = jnp.round(batch["scale"] + jitter.clip(-9, 9)).astype(int) - _BINS_BELOW
        padded = jnp.pad(batch["rhythm"], ((0, 0), (0, 0), (_BINS_BELOW, _KEPT_BINS // 2), (0, 0)))
        return jax.vmap(lambda pair, at: jax.lax.dynamic_slice_in_dim(pair, at, _KEPT_BINS, 1))(
            padded, first + _BINS_BELOW
        )

    def _contrast(self, embedding: jax.Array, kind: jax.Array) -> jax.Array:
        """The supervised contrastive loss (Khosla et al. 2020, eq. 2): all carriers, for one, are of a kind."""
        others = ~jnp.eye(len(kind), dtype=bool)
        chances = jax.nn.log_softmax(jnp.where(others, embedding @ embedding.T / self.temperature, -1e9))
        alike = others & (kind[:, None] == kind)
        return -jnp.mean(jnp.where(alike, chances, 0).sum(1) / alike.sum(1))


def _recognition(logits: jax.Array, modulation: jax.Array) -> Metrics:
    families = np.array(list(MODULATIONS.values()))
    related, known = jnp.asarray(families[:, None] == families)[modulation], modulation >= 0
    family = -jax.nn.logsumexp(jnp.where(related, jax.nn.log_softmax(logits), -1e9), axis=1)
    return {"family": jnp.mean(family * known), "modulation": jnp.mean(cross_entropy(logits, modulation) * known)}


def _clock(logits: jax.Array, place: jax.Array) -> jax.Array:
    wanted = jnp.maximum(1 - jnp.abs(place[:, None] - jnp.arange(logits.shape[1])), 0)
    return -jnp.mean(jnp.sum(wanted * jax.nn.log_softmax(logits), axis=1))
