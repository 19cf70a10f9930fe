"""Convolutions of images (B, H, W, C). On a CPU most are matrix products, which XLA runs faster, gradients above all.

Accelerators keep their own convolution libraries. Products take bfloat16 where the hardware has it, but for Winograd's,
whose transforms would magnify its rounding tenfold.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from sslspec.ops.matmul import matmul, operand_dtype

# Winograd's F(4×4, 3×3) (Lavin and Gray 2016): 36 multiplications for 16 pixels, where a direct sum takes 144.
_INPUT = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_KERNEL = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_OUTPUT = np.array([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])
_CHUNK_VALUES = 1 << 18  # of one layer's output: with what is made on the way, about a CPU's cache

Convolution = Callable[[jax.Array], jax.Array]


def convolution(kernel: jax.Array, stride: int = 1) -> Convolution:
    """The function that convolves with a square kernel of odd size (size, size, C, features), padded with zeros."""
    size, _, channels, _ = kernel.shape
    if jax.default_backend() != "cpu":
        return functools.partial(_native, kernel=kernel, stride=stride)
    if channels == 1:
        return functools.partial(_one_channel, kernel=kernel, stride=stride)
    if size == 3 and stride == 1:
        return functools.partial(_winograd, weights=_transform(_KERNEL, kernel.reshape(9, *kernel.shape[2:])))
    return functools.partial(_unfolded, kernel=kernel, stride=stride)


def in_chunks(layer: Callable[[jax.Array], Any], x: jax.Array, kernel: jax.Array, stride: int) -> Any:
    """Apply a `layer` that treats each image alone to a few at a time, so that a CPU works within its cache.

    What lies between the layer's input and output is not kept, but made again for the gradient.
    """
    values = x.shape[1] * x.shape[2] * kernel.shape[3] // stride**2
    fitting = max(_CHUNK_VALUES, 4 * kernel.size) // max(values, 1)  # each chunk reads all the weights again
    if jax.default_backend() != "cpu" or len(x) <= fitting:
        return layer(x)
    chunk = max(size for size in range(1, max(fitting, 1) + 1) if len(x) % size == 0)
    return jax.tree.map(
        lambda y: y.reshape(len(x), *y.shape[2:]),
        jax.lax.map(jax.checkpoint(layer, prevent_cse=False), x.reshape(-1, chunk, *x.shape[1:])),
    )


def _native(x: jax.Array, kernel: jax.Array, stride: int) -> jax.Array:
    # The result stays in the operands' type until the cast, so that both gradients are convolutions in it too.
    x, kernel, padding = x.astype(operand_dtype()), kernel.astype(operand_dtype()), [(len(kernel) // 2,) * 2] * 2
    y = jax.lax.conv_general_dilated(x, kernel, (stride, stride), padding, dimension_numbers=("NHWC", "HWIO", "NHWC"))
    return y.astype(jnp.float32)


def _one_channel(x: jax.Array, kernel: jax.Array, stride: int) -> jax.Array:
    size = len(kernel)
    pixels = jnp.pad(x[..., 0], [(0, 0), (size // 2,) * 2, (size // 2,) * 2])
    for length in (x.shape[2], x.shape[1]):  # each pass puts a new axis in front, so axis 2 is columns, then rows
        pixels = jnp.stack([pixels[:, :, start : start + length : stride] for start in range(size)])
    return (pixels.reshape(size**2, -1).T @ kernel.reshape(size**2, -1)).reshape(*pixels.shape[2:], -1)


def _unfolded(x: jax.Array, kernel: jax.Array, stride: int) -> jax.Array:
    size, _, channels, features = kernel.shape
    pixels = _gather(x, _window_indices(x, size, stride, size // 2).T)
    y = matmul(pixels.reshape(-1, size**2 * channels), kernel.reshape(-1, features))
    return y.reshape(len(x), -(-x.shape[1] // stride), -1, features)


def _winograd(x: jax.Array, weights: jax.Array) -> jax.Array:
    batch, height, width, _ = x.shape
    rows, columns = -(-height // 4), -(-width // 4)
    pixels = _transform(_INPUT, _gather(x, _window_indices(x, 6, 4, 1)))
    y = _transform(_OUTPUT, pixels @ weights)
    y = y.reshape(4, 4, batch, rows, columns, -1).transpose(2, 3, 0, 4, 1, 5)
    return y.reshape(batch, 4 * rows, 4 * columns, -1)[:, :height, :width]


def _transform(matrix: np.ndarray, x: jax.Array) -> jax.Array:
    """Apply `matrix` to both axes of the squares that lie flattened along the first axis of `x`."""
    return jnp.matmul(np.kron(matrix, matrix).astype(np.float32), x.reshape(len(x), -1)).reshape(-1, *x.shape[1:])


def _window_indices(x: jax.Array, size: int, stride: int, before: int) -> jax.Array:
    """(size², windows): where each pixel of each window lies among all pixels; past the last if outside the image."""
    batch, height, width, _ = x.shape
    rows, columns = (np.arange(size)[:, None] + np.arange(0, length, stride) - before for length in (height, width))
    rows, columns = rows[:, None, :, None], columns[None, :, None, :]
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    pixel = np.where(inside, rows * width + columns, batch * height * width).reshape(size**2, 1, -1)
    return (pixel + height * width * jnp.arange(batch)[:, None]).reshape(size**2, -1)


def _gather(x: jax.Array, indices: jax.Array) -> jax.Array:
    # One gather runs as fast as a slice for each pixel of the window, and compiles several times sooner.
    # Without the barrier, the row of zeros would become a branch for every value gathered.
    pixels = jax.lax.optimization_barrier(jnp.pad(x.reshape(-1, x.shape[3]), ((0, 1), (0, 0))))
    return pixels.at[indices].get(mode="clip", wrap_negative_indices=False)
