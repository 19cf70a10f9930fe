"""ResNet18 (He et al. 2016) with a one-channel stem, as in the clustering paper's section III-A."""

import flax.linen as nn
import jax

from sslspec.errors import InputError
from sslspec.models.encoder import Encoded, Encoder
from sslspec.models.image_layers import ConvNorm, as_tokens

_MAX_STAGES = 6  # the last then sees a tile as one pixel


class ResidualBlock(nn.Module):
    features: int
    stride: int = 1

    @nn.compact
    def __call__(self, x: jax.Array, *, train: bool) -> jax.Array:
        y = nn.relu(ConvNorm(self.features, stride=self.stride, name="first")(x, train=train))
        y = ConvNorm(self.features, name="second")(y, train=train)
        if x.shape != y.shape:
            x = ConvNorm(self.features, size=1, stride=self.stride, name="shortcut")(x, train=train)
        return nn.relu(x + y)


class ResNet18(Encoder):
    """`tokens` are each stage's feature map. Other `widths` and `blocks` give small networks for tests."""

    widths: tuple[int, ...] = (64, 128, 256, 512)  # each stage's channels
    blocks: int = 2  # residual blocks in each stage
    code_width: int = 0  # if given, `pooled` is a linear code of this width, as in the autoencoder

    @nn.compact
    def __call__(self, x: jax.Array, *, train: bool) -> Encoded:
        if not 1 <= len(self.widths) <= _MAX_STAGES or min(*self.widths, self.blocks) < 1 or self.code_width < 0:
            raise InputError(f"model.widths takes 1 to {_MAX_STAGES} numbers, and the model's sizes must be at least 1")
        x = nn.relu(ConvNorm(self.widths[0], size=7, stride=2, pool=3, name="stem")(x[..., None], train=train))
        stages = []
        for stage, width in enumerate(self.widths):
            for block in range(self.blocks):
                stride = 2 if stage and not block else 1
                x = ResidualBlock(width, stride, name=f"block_{stage}_{block}")(x, train=train)
            stages.append(as_tokens(x))
        pooled = x.mean((1, 2))
        return Encoded(nn.Dense(self.code_width, name="code")(pooled) if self.code_width else pooled, tuple(stages))
