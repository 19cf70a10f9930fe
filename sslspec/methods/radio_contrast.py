"""Learn from radio frames without labels: match two parts of one frame, and tell how simulated frames were made."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from sslspec.methods.method import Batch, Method, Metrics
from sslspec.ops.losses import cross_entropy, nt_xent
from sslspec.ops.radio_statistics import SHORTEST_WINDOW, as_complex, normalised, power, windows
from sslspec.simulate.assorted import FAMILIES


class RadioContrast(Method):
    """Batches hold the user's frames `x`, and for the second task `simulated` (B, 2, W), `family` and `settings`.

    The encoder's `logits` are for the family.
    """

    temperature: float = 0.2  # divides the cosines in the loss
    contrast_weight: float = 0.5  # of matching two parts of one of the user's frames
    simulation_weight: float = 1.0  # of telling how a simulated frame was made

    @nn.compact
    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        loss, metrics = jnp.zeros(()), {}
        if self.contrast_weight:
            metrics["contrast"] = self._contrast(batch["x"])
            loss += self.contrast_weight * metrics["contrast"]
        if self.simulation_weight and "simulated" in batch:
            metrics["family"], metrics["settings"] = self._recognise(batch)
            loss += self.simulation_weight * (metrics["family"] + metrics["settings"])
        return loss, metrics

    def _contrast(self, x: jax.Array) -> jax.Array:
        # Every third frame is enough here, and leaves the time to the simulated ones, of which there is no end.
        parts = _two_parts(self.make_rng("views"), as_complex(x[::3]))
        pooled = self.encoder(_noisy(self.make_rng("views"), parts, 3, 30), train=True).pooled
        first, second = jnp.split(nn.Dense(32)(nn.gelu(nn.Dense(96)(pooled))), 2)
        return nt_xent(first, second, self.temperature)

    def _recognise(self, batch: Batch) -> tuple[jax.Array, jax.Array]:
        z, family = as_complex(batch["simulated"]), batch["family"]
        # Played backwards and conjugated, a frame keeps its spectrum and its modulation.
        z = jnp.where(jax.random.bernoulli(self.make_rng("views"), shape=(len(z), 1)), z[:, ::-1].conj(), z)
        encoded = self.encoder(_noisy(self.make_rng("views"), z, -10, 24), train=True)
        guesses = nn.Dense(2 * len(FAMILIES))(nn.gelu(encoded.pooled)).reshape(len(z), len(FAMILIES), 2)
        settings = (guesses * jax.nn.one_hot(family, len(FAMILIES))[..., None]).sum(1)
        return cross_entropy(encoded.logits, family).mean(), jnp.square(settings - batch["settings"]).sum(-1).mean()


def _two_parts(key: jax.Array, z: jax.Array) -> jax.Array:
    """(2B, W): the halves of a short frame; of a longer one, two windows that are drawn by their power."""
    cut = windows(z)
    if cut.shape[1] == 1:
        half = max(cut.shape[2] // 2, SHORTEST_WINDOW)
        return jnp.concatenate([cut[:, 0, :half], cut[:, 0, -half:]])
    _, chosen = jax.lax.top_k(2 * jnp.log(power(cut).mean(-1) + 1e-9) + jax.random.gumbel(key, cut.shape[:2]), 2)
    return jnp.concatenate(jnp.take_along_axis(cut, chosen[..., None], axis=1).swapaxes(0, 1))


def _noisy(key: jax.Array, z: jax.Array, lowest_db: float, highest_db: float) -> jax.Array:
    """Complex (B, W) -> (B, 2, W), each row at its own SNR."""
    level_key, noise_key = jax.random.split(key)
    snr_db = jax.random.uniform(level_key, (len(z), 1, 1), minval=lowest_db, maxval=highest_db)
    z = normalised(z)
    x = jnp.stack([z.real, z.imag], axis=1)
    return x + jax.random.normal(noise_key, x.shape) * 10 ** (-snr_db / 20) * 0.5**0.5
