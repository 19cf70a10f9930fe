"""Principal components and whitening. N points, D features, C components."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sslspec.errors import InputError
from sslspec.ops.blocks import ONE_DEVICE, LazyTable, Table, Workers, map_rows, row_blocks, row_runs
from sslspec.ops.vectors import unit_length

_matmul = functools.partial(jnp.matmul, precision="highest")
_ROUNDING = 1e-6  # in float32, a variance below this share of the largest is rounding error
_INPUT_ROUNDING = 1e-13  # of the points' total square: what storing them as float32 can add
_MAX_FLOAT64 = 1024


class Pca(NamedTuple):
    mean: np.ndarray  # (D,)
    axes: np.ndarray  # (C, D) unit rows, strongest first; rows of zeros past the data's rank
    variance: np.ndarray  # (C,) along each axis
    explained: np.ndarray  # (min(N, D),) each component's share of the variance, whether it was kept or not


def fit_pca(points: Table, components: int | float) -> Pca:
    """Keep `components` axes (at most min(N, D)), or, given a fraction, the fewest that explain that much variance.

    The decomposition is exact. It works on the smaller of the (D, D) covariance and the (N, N) Gram matrix,
    and only the second has all points in memory at once.
    """
    if components <= 0:
        raise InputError(f"PCA needs a number of components or a share of the variance above 0, not {components}")
    count, width = points.shape
    mean = (sum((run.sum(0, dtype=np.float64) for run in row_runs(points)), np.zeros(width)) / count).astype(np.float32)
    centred = LazyTable(lambda start, stop: np.asarray(points[start:stop], np.float32) - mean, (count, width))
    tall = centred if count >= width else centred[:].T
    eigenvalues, vectors = _decompose(tall, mean)
    explained = eigenvalues / (eigenvalues.sum() or 1)

    if components < 1:
        components = min(np.searchsorted(np.cumsum(explained), components) + 1, max(np.count_nonzero(eigenvalues), 1))
    eigenvalues, vectors = eigenvalues[: int(components)], vectors[:, : int(components)]
    axes = unit_length((vectors if count >= width else map_rows(_matmul, tall, vectors)).T) * (eigenvalues > 0)[:, None]
    # An axis has no sign of its own; making its largest entry positive gives every device the same one.
    axes *= np.sign(np.take_along_axis(axes, np.abs(axes).argmax(1)[:, None], 1))
    return Pca(mean, np.ascontiguousarray(axes), eigenvalues / max(count - 1, 1), explained)


def project(pca: Pca, points: Table, *, whiten: bool = False, workers: Workers = ONE_DEVICE) -> np.ndarray:
    """(N, D) -> (N, C). With `whiten`, each component has unit variance over the points that were fitted."""
    projected = map_rows(_project, points, pca.mean, pca.axes, workers=workers)
    return projected / np.sqrt(np.where(pca.variance > 0, pca.variance, 1)) if whiten else projected


def _decompose(tall: Table, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues of `tall.T @ tall`, largest first and 0 where they are rounding error, and its eigenvectors."""
    side = tall.shape[1]
    if side <= _MAX_FLOAT64:
        # DeepCluster's 20th component can have a millionth of the first's variance, which float32 cannot resolve, and
        # whitening gives both the same weight. Accelerators lack a fast float64, so this runs on the host.
        blocks = (block.astype(np.float64) for block in row_blocks(tall))
        eigenvalues, vectors = np.linalg.eigh(sum((block.T @ block for block in blocks), np.zeros((side, side))))
        noise = _INPUT_ROUNDING * (eigenvalues.sum() + float(np.vdot(mean, mean)) * len(tall) * side / len(mean))
    else:
        scatter = jax.device_put(np.zeros((side, side), np.float32))
        for block in row_blocks(tall):
            scatter = _add_scatter(scatter, block)
        eigenvalues, vectors = jax.device_get(_eigh(scatter))
        noise = _ROUNDING * eigenvalues[-1]
    return np.where(eigenvalues > noise, eigenvalues, 0)[::-1].astype(np.float32), vectors[:, ::-1].astype(np.float32)


@functools.partial(jax.jit, donate_argnums=0)
def _add_scatter(scatter: jax.Array, block: jax.Array) -> jax.Array:
    return scatter + _matmul(block.T, block)


@jax.jit
def _eigh(scatter: jax.Array) -> tuple[jax.Array, jax.Array]:
    return jnp.linalg.eigh(scatter)


def _project(points: jax.Array, mean: jax.Array, axes: jax.Array) -> jax.Array:
    return _matmul(points - mean, axes.T)
