"""k-means: greedy k-means++ (Arthur and Vassilvitskii 2007), then Lloyd's iterations over cache-sized blocks.

N points, D features, K slots for centroids, M blocks of B points. Points are padded to whole blocks and k to a multiple
of 8 slots, so that calls with similar sizes share one compilation.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from sslspec.errors import InputError
from sslspec.ops.blocks import ONE_DEVICE, Workers, map_rows

_matmul = functools.partial(jnp.matmul, precision="highest")
_BLOCK = 1024
_SLOTS = 8
_SAMPLE, _SAMPLE_PER_CLUSTER = 16_384, 512  # centroids from n points each add about 1 / n to the inertia
_MAX_ITERATIONS = 300
_TOLERANCE = 1e-4  # of the centroids' squared shift, over the features' mean variance, as in scikit-learn
_ROUNDING = 1e-5  # a squared distance below this share of the points' mean square is rounding error


class KMeansResult(NamedTuple):
    centroids: np.ndarray  # (k, D)
    labels: np.ndarray  # int32 (N,); a cluster is empty only if there are fewer than k distinct points
    inertia: float  # the sum of squared distances


class Nearest(NamedTuple):
    labels: np.ndarray  # int32 (N,)
    distances: np.ndarray  # (N,) Euclidean, not squared


class _Blocks(NamedTuple):
    """Centred points, a column each: reductions over centroids then run across whole vectors of points."""

    points: jax.Array  # (M, D, B)
    real: jax.Array  # (M, B) 1, or 0 for padding


def kmeans(
    key: jax.Array, points: ArrayLike, k: int, restarts: int = 4, *, workers: Workers = ONE_DEVICE
) -> KMeansResult:
    """Cluster (N, D) points. Call it from the host, not under `jit`.

    The best of `restarts` runs wins. Of more than 16,384 points, or 512 a cluster, the runs see a sample of that size,
    and all are then assigned, on the `workers`' devices. No (N, k) matrix is ever formed.
    """
    table = np.asarray(points, np.float32)
    if not 1 <= k <= len(table):
        raise InputError(f"cannot make {k} clusters of {len(table)} points; choose k from 1 to {len(table)}")
    (centroids,) = workers.agree(lambda: [_best_centroids(key, table, k, restarts)])
    labels, distances = nearest(table, centroids, workers)
    inertia = float(np.square(distances).sum(dtype=np.float64))
    if not np.isfinite(inertia):
        raise InputError("cannot cluster points that hold NaN or infinite values")
    return KMeansResult(centroids, labels, inertia)


def nearest(points: ArrayLike, centroids: ArrayLike, workers: Workers = ONE_DEVICE) -> Nearest:
    """The nearest of (k, D) centroids to each of (N, D) points, and how far it is."""
    return Nearest(*map_rows(_nearest, np.asarray(points), np.asarray(centroids, np.float32), workers=workers))


def _best_centroids(key: jax.Array, table: np.ndarray, k: int, restarts: int) -> np.ndarray:
    rng = np.random.default_rng(np.asarray(jax.random.key_data(key)))
    size = max(_SAMPLE, _SAMPLE_PER_CLUSTER * k)
    sample = table if len(table) <= size else table.take(np.sort(rng.choice(len(table), size, replace=False)), axis=0)
    centre = sample.mean(0, dtype=np.float64).astype(np.float32)
    blocks = _to_blocks(sample - centre)
    slots = -(-k // _SLOTS) * _SLOTS
    draws = rng.random((max(restarts, 1), slots, 2 + int(np.log(slots))), np.float32)

    # On a sample, a step that gains far less than the sample's own error is not worth taking.
    least_gain = 0.0 if sample is table else 0.2 * k / size
    runs = (_lloyd(blocks, _seed(blocks, k, draw), k, least_gain) for draw in draws)
    best, _ = min(runs, key=lambda run: float(run[1]))
    return np.asarray(best)[:k] + centre


def _nearest(points: jax.Array, centroids: jax.Array) -> tuple[jax.Array, jax.Array]:
    centre = centroids.mean(0)
    labels, _ = _assign((points - centre).T, centroids - centre, len(centroids))
    return labels, jnp.linalg.norm(points - centroids[labels], axis=1)


def _to_blocks(table: np.ndarray) -> _Blocks:
    padding = -len(table) % _BLOCK
    block = _BLOCK if jax.default_backend() == "cpu" else len(table) + padding  # an accelerator pays for each launch
    points = np.pad(table, [(0, padding), (0, 0)]).reshape(-1, block, table.shape[1]).swapaxes(1, 2)
    real = np.pad(np.ones(len(table), np.float32), (0, padding)).reshape(-1, block)
    return jax.device_put(_Blocks(points, real))


def _assign(columns: jax.Array, centroids: jax.Array, k: ArrayLike) -> tuple[jax.Array, jax.Array]:
    """For (D, B) points: the nearest of the first k centroids, and the squared distance less the point's own square."""
    slot = jnp.arange(len(centroids))
    offsets = jnp.where(slot < k, (centroids**2).sum(1), jnp.inf)
    scores = offsets[:, None] + _matmul(-2 * centroids, columns)
    # Two plain minima vectorise on a CPU, and `argmin` does not.
    best = scores.min(0)
    return jnp.where(scores == best, slot[:, None], len(centroids) - 1).min(0), best


@jax.jit
def _seed(blocks: _Blocks, k: int, draws: jax.Array) -> jax.Array:
    """Each new centroid is the best of a few points drawn by squared distance. `draws` is uniform, (K, trials)."""
    columns = blocks.points.swapaxes(0, 1).reshape(blocks.points.shape[1], -1)
    real, squares = blocks.real.ravel(), (columns**2).sum(0)
    last = real.sum().astype(int) - 1

    def add(index: jax.Array, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        centroids, closest = state
        mass = jnp.cumsum(jnp.where(index == 0, real, closest))
        draw = jnp.where(index == 0, draws[0, 0], draws[index])
        candidates = columns[:, jnp.minimum((mass <= draw[:, None] * mass[-1]).sum(1), last)].T
        distances = squares + (candidates**2).sum(1, keepdims=True) - 2 * _matmul(candidates, columns)
        distances = jnp.minimum(jnp.maximum(distances, 0) * real, closest)
        winner = distances.sum(1).argmin()
        return centroids.at[index].set(candidates[winner]), distances[winner]

    return jax.lax.fori_loop(0, k, add, (jnp.zeros((len(draws), len(columns))), jnp.full_like(real, jnp.inf)))[0]


class _Iteration(NamedTuple):
    number: jax.Array
    settled: jax.Array
    centroids: jax.Array  # (K, D) those that gave `inertia`
    proposed: jax.Array  # (K, D) the next ones
    inertia: jax.Array


@jax.jit
def _lloyd(blocks: _Blocks, start: jax.Array, k: int, least_gain: float) -> tuple[jax.Array, jax.Array]:
    slot = jnp.arange(len(start))
    total_square = (blocks.points**2).sum()
    mean_square = total_square / blocks.real.sum()

    def relocate(means: jax.Array, scores: jax.Array, empty: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Move the first empty cluster to the point that is farthest from its centroid, if any is off its own."""
        distances = (scores + (blocks.points**2).sum(1)) * blocks.real
        block, column = jnp.divmod(distances.argmax(), distances.shape[1])
        moved = distances[block, column] > _ROUNDING * mean_square
        return jnp.where(moved, means.at[empty.argmax()].set(blocks.points[block, :, column]), means), moved

    def iterate(state: _Iteration) -> _Iteration:
        centroids = state.proposed

        def visit(totals: tuple[jax.Array, jax.Array], block: _Blocks) -> tuple[tuple, jax.Array]:
            labels, scores = _assign(block.points, centroids, k)
            members = jnp.where(labels == slot[:, None], block.real, 0)
            return (totals[0] + _matmul(members, block.points.T), totals[1] + members.sum(1)), scores

        (sums, sizes), scores = jax.lax.scan(visit, (jnp.zeros_like(start), jnp.zeros(len(start))), blocks)
        inertia = jnp.maximum(total_square + (scores * blocks.real).sum(), 0)
        means = jnp.where(sizes[:, None] > 0, sums / jnp.maximum(sizes, 1)[:, None], centroids)
        empty = (sizes == 0) & (slot < k)
        proposed, relocated = jax.lax.cond(empty.any(), relocate, lambda *_: (means, False), means, scores, empty)
        moving = ((proposed - centroids) ** 2).sum() > _TOLERANCE * mean_square / start.shape[1]
        gaining = state.inertia - inertia >= least_gain * inertia
        return _Iteration(state.number + 1, ~(moving & gaining | relocated), centroids, proposed, inertia)

    first = _Iteration(jnp.array(0), jnp.array(False), start, start, jnp.array(jnp.inf))
    final = jax.lax.while_loop(lambda state: ~state.settled & (state.number <= _MAX_ITERATIONS), iterate, first)
    return final.centroids, final.inertia
