"""For methods that work on the transformer's patches."""

import jax

from sslspec.errors import InputError
from sslspec.models.encoder import Encoder
from sslspec.models.transformer import cut_patches


def patches_of(encoder: Encoder, x: jax.Array) -> jax.Array:
    """The (B, T, P) samples behind the encoder's tokens, of which there must be two to predict one from the other."""
    patches = cut_patches(x, encoder.patch)
    if patches.shape[1] < 2:
        raise InputError(
            f"this method needs at least two patches, but signals of {x.shape[-1]} samples fill only one; "
            "use a smaller model.patch"
        )
    return patches
