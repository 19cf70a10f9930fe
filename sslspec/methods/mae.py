"""MAE: He et al. 2022, "Masked Autoencoders Are Scalable Vision Learners".

The encoder sees only a quarter of the patches. A light decoder gets their tokens and a mask token in place of each
other patch, and predicts the samples of those.

Departures: positions are learnt; there is no class token and no cropping; the targets are not normalised by patch; the
decoder is scaled down with the encoder.
"""

from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp

from sslspec.methods.method import Batch, Method, Metrics
from sslspec.methods.patches import patches_of
from sslspec.models.transformer import Block
from sslspec.ops.contrast import masked_error


class Mae(Method):
    mask_ratio: float = 0.75  # the share of patches that the encoder does not see
    decoder_width: int = 64  # of the decoder's tokens
    decoder_depth: int = 2  # the decoder's blocks
    decoder_heads: int = 4  # the decoder's attention heads

    needs: ClassVar[frozenset[str]] = frozenset({"token_subset"})

    @nn.compact
    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        patches = patches_of(self.encoder, batch["x"])
        rows, count, size = patches.shape
        kept = min(max(round(count * (1 - self.mask_ratio)), 1), count - 1)
        keep = jnp.argsort(jax.random.uniform(self.make_rng("views"), (rows, count)))[:, :kept]
        seen = self.encoder(batch["x"], train=True, keep=keep).tokens[-1]

        placement = jax.nn.one_hot(keep, count, axis=1)  # (B, T, kept)
        hidden = 1 - placement.sum(axis=-1, keepdims=True)
        small = nn.initializers.normal(0.02)
        tokens = placement @ nn.Dense(self.decoder_width)(nn.LayerNorm()(seen))
        tokens += hidden * self.param("mask_token", small, (self.decoder_width,))
        tokens += self.param("position", small, tokens.shape[1:])
        for _ in range(self.decoder_depth):
            tokens = Block(self.decoder_heads, 4 * self.decoder_width)(tokens)

        unpadded = patches_of(self.encoder, jnp.ones_like(batch["x"]))
        return masked_error(nn.Dense(size)(nn.LayerNorm()(tokens)), patches, hidden * unpadded), {}
