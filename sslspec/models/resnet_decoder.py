"""ResNet18 in a mirror, from a code back to a tile (the clustering paper's section III-B)."""

import flax.linen as nn
import jax

from sslspec.models.image_layers import ConvNorm

_STEM_STRIDE = 4


class DecoderBlock(nn.Module):
    features: int
    scale: int = 1

    @nn.compact
    def __call__(self, x: jax.Array, *, train: bool) -> jax.Array:
        y = nn.relu(ConvNorm(x.shape[-1], name="first")(x, train=train))
        y = ConvNorm(self.features, name="second")(self._enlarge(y), train=train)
        if x.shape != y.shape:
            x = self._enlarge(ConvNorm(self.features, size=1, name="shortcut")(x, train=train))
        return nn.relu(x + y)

    def _enlarge(self, x: jax.Array) -> jax.Array:
        return x.repeat(self.scale, 1).repeat(self.scale, 2)


class ResNetDecoder(nn.Module):
    """Maps codes (B, D) to square tiles (B, size, size). `widths` are the encoder's, first stage first."""

    size: int
    widths: tuple[int, ...]
    blocks: int

    @nn.compact
    def __call__(self, code: jax.Array, *, train: bool) -> jax.Array:
        side = self.size // _STEM_STRIDE >> len(self.widths) - 1
        x = nn.Dense(side * side * self.widths[-1], name="expand")(code).reshape(len(code), side, side, -1)
        for stage in reversed(range(len(self.widths))):
            for block in range(self.blocks):
                scale = 2 if stage and not block else 1
                x = DecoderBlock(self.widths[max(stage - 1, 0)], scale, name=f"block_{stage}_{block}")(x, train=train)
        # Each position writes its own square of pixels: this covers a resize and a 7×7 convolution, at a lower cost.
        x = nn.Conv(_STEM_STRIDE**2, (3, 3), name="pixels")(x)
        return x.reshape(*x.shape[:3], _STEM_STRIDE, _STEM_STRIDE).swapaxes(2, 3).reshape(len(x), self.size, self.size)
