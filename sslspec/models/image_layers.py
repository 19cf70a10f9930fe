"""The layers of the convolutional networks for tiles. Images are (B, H, W, C)."""

import flax.linen as nn
import jax

_INIT = nn.initializers.variance_scaling(2.0, "fan_out", "normal")


class ConvNorm(nn.Module):
    features: int
    size: int = 3
    stride: int = 1

    @nn.compact
    def __call__(self, x: jax.Array, *, train: bool) -> jax.Array:
        x = nn.Conv(self.features, (self.size,) * 2, self.stride, self.size // 2, use_bias=False, kernel_init=_INIT)(x)
        return nn.BatchNorm(use_running_average=not train, momentum=0.9)(x)


def max_pool(x: jax.Array, size: int) -> jax.Array:
    return nn.max_pool(x, (size, size), (2, 2), [(size - 2, size - 2)] * 2)


def as_tokens(images: jax.Array) -> jax.Array:
    return images.reshape(len(images), -1, images.shape[-1])
