"""The layers of the convolutional networks for tiles. Images are (B, H, W, C)."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from sslspec.ops.convolution import convolution, in_chunks
from sslspec.ops.pooling import max_pool

_MOMENTUM = 0.9  # PyTorch's; with Flax's 0.99, evaluation mode would lag hundreds of steps behind
_EPSILON = 1e-5
_KERNEL_INIT = nn.initializers.variance_scaling(2.0, "fan_out", "normal")


class ConvNorm(nn.Module):
    """`nn.Conv` without a bias, `nn.BatchNorm` and, given `pool`, max pooling over windows of that size.

    It has the variables of those layers and gives their result, with fewer passes over memory.
    """

    features: int
    size: int = 3
    stride: int = 1
    pool: int = 0

    @nn.compact
    def __call__(self, x: jax.Array, *, train: bool) -> jax.Array:
        kernel = self.param("kernel", _KERNEL_INIT, (self.size, self.size, x.shape[-1], self.features))
        scale = self.param("scale", nn.initializers.ones, self.features)
        bias = self.param("bias", nn.initializers.zeros, self.features)
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, self.features)
        running_variance = self.variable("batch_stats", "var", jnp.ones, self.features)

        if self.pool:
            y, mean, square = _convolve_and_pool(x, kernel, scale, self.stride, self.pool)
        else:
            y = in_chunks(convolution(kernel, self.stride), x, kernel, self.stride)
            mean, square = y.mean((0, 1, 2)), (y**2).mean((0, 1, 2))
        variance = jnp.maximum(square - mean**2, 0)
        if not train:
            mean, variance = running_mean.value, running_variance.value
        elif not self.is_initializing():
            running_mean.value += (1 - _MOMENTUM) * (mean - running_mean.value)
            running_variance.value += (1 - _MOMENTUM) * (variance - running_variance.value)
        # As one multiply-add, the norm keeps no centred copy of `y` for the gradient.
        gain = scale * jax.lax.rsqrt(variance + _EPSILON)
        return y * gain + (bias - mean * gain)


def _convolve_and_pool(
    x: jax.Array, kernel: jax.Array, scale: jax.Array, stride: int, pool: int
) -> tuple[jax.Array, ...]:
    """The values that will be the maxima once normalised, and the mean and mean square of all values."""
    sign = jnp.where(scale < 0, -1.0, 1.0)  # a negative scale turns the minimum into the maximum
    convolve = convolution(kernel * sign, stride)

    def layer(images: jax.Array) -> tuple[jax.Array, ...]:
        y = convolve(images)
        return max_pool(y, pool), y.mean((1, 2)), (y**2).mean((1, 2))

    maxima, means, squares = in_chunks(layer, x, kernel, stride)
    return maxima * sign, means.mean(0) * sign, squares.mean(0)


def as_tokens(images: jax.Array) -> jax.Array:
    return images.reshape(len(images), -1, images.shape[-1])
