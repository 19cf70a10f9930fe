"""TimesURL: Liu and Chen 2024, "TimesURL: Self-supervised Contrastive Learning for Universal Time Series
Representation Learning".

Two crops overlap, and the second takes some of its frequencies from another signal. Their shared tokens are contrasted
across signals and across time, at several scales, with mixtures of tokens ("Universums") as hard negatives. A third
pass reconstructs the samples that were masked in the first crop.

Departures: the crops have a fixed size and overlap, in whole patches, so that the step compiles once; a mixture takes
the neighbouring token or signal, not a random one; only the first crop is reconstructed; scores are cosines over a
temperature, after a projector.
"""

from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp

from sslspec.methods.method import Batch, Method, Metrics
from sslspec.methods.patches import patches_of
from sslspec.models.projector import Projector
from sslspec.ops.contrast import hierarchical_contrast, masked_error
from sslspec.ops.views import frequency_mix


class TimesUrl(Method):
    temperature: float = 0.2  # divides the cosines in the loss
    mask_ratio: float = 0.5  # the share of samples to reconstruct
    reconstruction_weight: float = 1.0  # against the contrast
    projector: tuple[int, ...] = (256, 128)  # the widths of the projector's layers

    needs: ClassVar[frozenset[str]] = frozenset({"token_subset"})

    @nn.compact
    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        x, keys = batch["x"], jax.random.split(self.make_rng("views"), 4)
        count, (step,), length = patches_of(self.encoder, x).shape[1], self.encoder.patch, x.shape[-1]
        overlap, shift = count // 2, round(count / 7)  # in patches; a crop is `overlap + shift` long
        start = jax.random.randint(keys[0], (len(x), 1, 1), 0, max(length - (overlap + 2 * shift) * step, 0) + 1)
        # Each crop moves to the front, so that a token's position does not give its partner away.
        first = jnp.take_along_axis(x, start + jnp.arange(length), axis=2, mode="clip")
        second = jnp.take_along_axis(
            frequency_mix(keys[1], x), start + shift * step + jnp.arange(length), 2, mode="clip"
        )
        masked = jnp.broadcast_to(jax.random.bernoulli(keys[2], self.mask_ratio, (len(x), 1, length)), x.shape)

        keep = jnp.broadcast_to(jnp.arange(overlap + shift), (3 * len(x), overlap + shift))
        tokens = self.encoder(jnp.concatenate([first, second, first * ~masked]), train=True, keep=keep).tokens[-1]
        of_first, of_second, of_masked = jnp.split(nn.LayerNorm()(tokens), 3)

        a, b = jnp.split(Projector(self.projector)(jnp.concatenate([of_first[:, shift:], of_second[:, :overlap]])), 2)
        share = jax.random.uniform(keys[3], (2, len(x), overlap, 1), maxval=0.5)
        contrast = hierarchical_contrast(a, b, share, self.temperature)

        target, mask = (patches_of(self.encoder, part)[:, : overlap + shift] for part in (first, masked))
        error = masked_error(Projector((*self.projector[:-1], target.shape[-1]))(of_masked), target, mask)
        return contrast + self.reconstruction_weight * error, {"contrast": contrast, "reconstruction": error}
