"""SSL-ECG: Sarkar and Etemad 2020, "Self-supervised ECG Representation Learning for Emotion Recognition".

Seven branches each say whether their transformation was applied: none, noise, scale, negate, flip, permute or warp.

Departures: a step shows each signal under one transformation drawn at random, not under all seven; their strengths are
random, and set for short signals; a branch has one hidden layer and no dropout; the branches weigh the same.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp

from sslspec.methods.method import Batch, Method, Metrics
from sslspec.ops import views


class SslEcg(Method):
    branch_width: int = 128  # of each branch's hidden layer
    noise: float = 0.3  # the standard deviation of the added noise
    scale_spread: float = 0.7  # the standard deviation of the random gain's logarithm

    @nn.compact
    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        x, keys = batch["x"], jax.random.split(self.make_rng("views"), 5)
        noisy, scaled = views.jitter(keys[0], x, self.noise), views.scale(keys[1], x, self.scale_spread)
        choices = [x, noisy, scaled, -x, x[..., ::-1], views.permute(keys[2], x), views.time_warp(keys[3], x)]
        applied = jax.random.randint(keys[4], (len(x),), 0, len(choices))
        pooled = self.encoder(jnp.stack(choices)[applied, jnp.arange(len(x))], train=True).pooled

        hidden = nn.relu(nn.DenseGeneral((len(choices), self.branch_width))(pooled))
        weights = self.param("verdict", nn.initializers.normal(self.branch_width**-0.5), hidden.shape[1:])
        logits = jnp.sum(hidden * weights, axis=-1) - jnp.log(len(choices) - 1.0)  # starts at the prior odds
        signs = 2 * jax.nn.one_hot(applied, len(choices)) - 1
        return nn.softplus(-signs * logits).mean(), {"pretext_accuracy": jnp.mean(logits.argmax(axis=-1) == applied)}
