"""Max pooling of images (B, H, W, C). XLA's own gradient of it took as long on a CPU as all the rest of ResNet18."""

import itertools

import jax
import jax.numpy as jnp


def max_pool(x: jax.Array, size: int) -> jax.Array:
    """Halve the image by the maximum over windows of 2×2, or of 3×3 centred on every other pixel."""
    if jax.default_backend() == "cpu" and x.shape[1] % 2 == x.shape[2] % 2 == 0:
        return _pool(x, size)
    return _maximum(x, size)


def _maximum(x: jax.Array, size: int) -> jax.Array:
    padding = ((0, 0), (size - 2, size - 2), (size - 2, size - 2), (0, 0))
    return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, size, size, 1), (1, 2, 2, 1), padding)


def _places(size: int) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """Each pixel of a window, as its row's and its column's (offset in 2×2 cells, place within the cell)."""
    along = [divmod(offset, 2) for offset in range(2 - size, 2)]
    return list(itertools.product(along, along))


def _shift(x: jax.Array, down: int, right: int, fill: float) -> jax.Array:
    return jax.lax.pad(x, fill, [(0, 0, 0), (down, -down, 0), (right, -right, 0), (0, 0, 0)])


def _forward(x: jax.Array, size: int) -> tuple[jax.Array, jax.Array]:
    best, *others = (
        _shift(x[:, row::2, column::2], -down, -right, -jnp.inf) for (down, row), (right, column) in _places(size)
    )
    winner = jnp.zeros(best.shape, jnp.int8)
    for index, pixel in enumerate(others, 1):
        best, winner = jnp.maximum(best, pixel), jnp.where(pixel > best, index, winner)
    return best, winner


def _backward(size: int, winner: jax.Array, gradient: jax.Array) -> tuple[jax.Array]:
    batch, rows, columns, channels = gradient.shape
    cells = [[jnp.zeros_like(gradient)] * 2 for _ in range(2)]
    for index, ((down, row), (right, column)) in enumerate(_places(size)):
        cells[row][column] += _shift(jnp.where(winner == index, gradient, 0), down, right, 0.0)
    return (jnp.stack([jnp.stack(row, 3) for row in cells], 2).reshape(batch, 2 * rows, 2 * columns, channels),)


_pool = jax.custom_vjp(_maximum, nondiff_argnums=(1,))
_pool.defvjp(_forward, _backward)
