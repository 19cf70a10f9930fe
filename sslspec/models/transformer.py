"""One Vision Transformer (Dosovitskiy et al. 2020) for signals and for tiles; only the patches differ."""

from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp

from sslspec.errors import InputError
from sslspec.models.encoder import Encoded, Encoder
from sslspec.ops.matmul import matmul

MAX_TOKENS = 512  # attention's memory grows with the square of this


def cut_patches(x: jax.Array, patch: tuple[int, ...]) -> jax.Array:
    """Cut `x` into (B, T, P), padding its ends with zeros to whole patches.

    A `patch` of `(length,)` cuts signals (B, C, L) in time, all channels together; `(rows, bins)` cuts tiles.
    """
    rows, columns = patch if len(patch) == 2 else (x.shape[1], *patch)
    x = jnp.pad(x, ((0, 0), (0, -x.shape[1] % rows), (0, -x.shape[2] % columns)))
    x = x.reshape(len(x), x.shape[1] // rows, rows, x.shape[2] // columns, columns)
    return x.swapaxes(2, 3).reshape(len(x), -1, rows * columns)


class Linear(nn.Module):
    """`nn.Dense`, with the same variables, as one flat `matmul`."""

    features: int
    kernel_init: nn.initializers.Initializer = nn.linear.default_kernel_init

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        kernel = self.param("kernel", self.kernel_init, (x.shape[-1], self.features))
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        return (matmul(x.reshape(-1, x.shape[-1]), kernel) + bias).reshape(*x.shape[:-1], self.features)


def _attend(qkv: jax.Array, *, causal: bool) -> jax.Array:
    """Self-attention from queries, keys and values (B, T, 3, heads, d) to (B, T, heads, d)."""
    batch, count, _, heads, size = qkv.shape
    q, k, v = jnp.unstack(qkv.transpose(2, 0, 3, 1, 4).reshape(3, -1, count, size))
    scores = jnp.einsum("bqd,bkd->bqk", q, k) * size**-0.5
    if causal:
        scores = jnp.where(jnp.tri(count, dtype=bool), scores, -1e9)
    return (jax.nn.softmax(scores) @ v).reshape(batch, heads, count, size).swapaxes(1, 2)


class Block(nn.Module):
    """A pre-norm transformer block, from (B, T, D) to the same."""

    heads: int
    mlp_width: int

    @nn.compact
    def __call__(self, tokens: jax.Array, *, causal: bool = False) -> jax.Array:
        batch, count, width = tokens.shape
        x = tokens.reshape(-1, width)
        qkv = Linear(3 * width, name="qkv")(nn.LayerNorm(name="attention_norm")(x))
        attended = _attend(qkv.reshape(batch, count, 3, self.heads, -1), causal=causal)
        x += Linear(width, name="out")(attended.reshape(x.shape))
        hidden = nn.gelu(Linear(self.mlp_width, name="up")(nn.LayerNorm(name="mlp_norm")(x)))
        return (x + Linear(width, name="down")(hidden)).reshape(tokens.shape)


class VisionTransformer(Encoder):
    """The defaults are SGSSC's ViT-1D (section 4.2). `tokens` are the blocks' outputs, not normalised."""

    patch: tuple[int, ...] = (16,)  # samples in a patch; for tiles, its rows and bins
    width: int = 128  # of a token
    depth: int = 8  # blocks
    heads: int = 8  # attention heads
    mlp_width: int = 1024  # of each block's hidden layer

    abilities: ClassVar[frozenset[str]] = frozenset({"token_subset", "causal"})

    @nn.compact
    def __call__(self, x: jax.Array, *, train: bool, keep: jax.Array | None = None, causal: bool = False) -> Encoded:
        if min(*self.patch, self.width, self.depth, self.heads, self.mlp_width) < 1 or len(self.patch) not in (1, 2):
            raise InputError("the model's sizes must be at least 1, and model.patch is one or two of them")
        if self.width % self.heads:
            raise InputError(f"model.width, {self.width}, must be a multiple of model.heads, {self.heads}")
        patches = cut_patches(x, self.patch)
        if patches.shape[1] > MAX_TOKENS:
            raise InputError(
                f"inputs of shape {x.shape[1:]} make {patches.shape[1]:,} tokens, past the limit of {MAX_TOKENS}; "
                "raise --config.model.patch"
            )
        tokens = Linear(self.width, name="embed")(patches)
        tokens += self.param("position", nn.initializers.normal(0.02), tokens.shape[1:])
        if keep is not None:
            tokens = jnp.take_along_axis(tokens, keep[..., None], axis=1)
        layers = []
        for index in range(self.depth):
            tokens = Block(self.heads, self.mlp_width, name=f"block_{index}")(tokens, causal=causal)
            layers.append(tokens)
        return Encoded(nn.LayerNorm(name="norm")(tokens).mean(axis=1), tuple(layers))
