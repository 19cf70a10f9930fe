"""The one encoder contract.

Shapes, here and everywhere: B batch, C channels, L samples, H rows, W bins, T tokens, D features, N examples.
"""

from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax


class Encoded(NamedTuple):
    """What an encoder returns.

    Attributes:
        pooled: (B, D).
        tokens: Each layer's (B, T, D), first to last. T and D may differ between layers.
        logits: (B, classes), from an encoder that has a head of its own.
    """

    pooled: jax.Array
    tokens: tuple[jax.Array, ...]
    logits: jax.Array | None = None


class Encoder(nn.Module):
    """Maps signals (B, C, L) or tiles (B, H, W) to `Encoded`.

    `abilities` names what it offers besides, for a method to ask for in its `needs`: `token_subset` (the call takes
    `keep`, the (B, K) indices of the tokens to encode) and `causal` (the call takes `causal=True`).
    """

    abilities: ClassVar[frozenset[str]] = frozenset()

    def __call__(self, x: jax.Array, *, train: bool) -> Encoded:
        raise TypeError(f"{type(self).__name__} defines no forward pass")
