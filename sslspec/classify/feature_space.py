"""Shape features by the unlabelled rows, so that a linear classifier needs few labels. NumPy throughout."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sslspec.ops.vectors import unit_length

SHAPING_ROWS = 3000  # that the feature space is fitted on
_COMPONENTS = 192
_SKETCH = 256
_SKETCH_SPREADS = 4.0  # a feature counts up to this far from its centre
_NEIGHBOURS = 7
_DIFFUSION_STEPS = 3
_NEIGHBOURHOOD_WEIGHT = 2.0


class Blocks(NamedTuple):
    """The features of n rows, each array (n, D)."""

    raw: list[np.ndarray]  # in any unit, for a `Projection` to join
    ready: np.ndarray  # already on the classifier's scale
    identity: np.ndarray | None = None  # what familiarity is judged by, if not by all of those


class Projection(NamedTuple):
    """Joins blocks of features, each (n, D), into at most 192 components whose variances sum to 1."""

    centre: np.ndarray
    spread: np.ndarray
    matrix: np.ndarray
    offset: np.ndarray

    def __call__(self, blocks: Sequence[np.ndarray]) -> np.ndarray:
        squashed = _squashed(np.concatenate(blocks, axis=1), self.centre, self.spread)
        # In float32, BLAS would round a row by its place among the others.
        return (squashed.astype(np.float64) @ self.matrix - self.offset).astype(np.float32)

    @classmethod
    def fit(cls, blocks: Sequence[np.ndarray], weights: Sequence[float], whitening: float) -> "Projection":
        """Each block gets its share `weights` of the variance.

        Within a block, no direction keeps much more than the share `whitening`: thousands of features that all say
        how loud a row is would otherwise drown the rest.
        """
        rng, joined = np.random.default_rng(0), np.concatenate(blocks, axis=1)
        low, centre, high = np.sort(joined, axis=0)[(np.array([0.16, 0.5, 0.84]) * len(joined)).astype(int)]
        spread = np.maximum(high - low, joined.std(0)) + 1e-4
        joined = _squashed(joined, centre, spread)
        mean, edges = joined.mean(0), np.cumsum([block.shape[1] for block in blocks])[:-1]
        bases, scores = [], []
        for block, weight in zip(np.split(joined - mean, edges, axis=1), weights, strict=True):
            basis, variance = _principal_axes(block, rng)
            gain = 1 / (variance / (variance.sum() + 1e-12) + whitening)
            bases.append(basis * np.sqrt(gain * weight / sum(weights) / (gain @ variance + 1e-6)))
            scores.append(block @ bases[-1])
        mixing, _ = _principal_axes(np.concatenate(scores, axis=1), rng)
        parts = np.split(mixing, np.cumsum([basis.shape[1] for basis in bases])[:-1])
        matrix = np.concatenate([basis @ part for basis, part in zip(bases, parts, strict=True)]).astype(np.float32)
        return cls(centre, spread, matrix, mean @ matrix)


class Sketch(NamedTuple):
    """Sums features, with random signs, into 256 that keep the distances between rows (Charikar et al. 2002).

    A `Projection` drops every direction in which the training rows do not vary, and that is where a new kind lies.
    """

    centre: np.ndarray
    spread: np.ndarray
    gain: np.ndarray

    def __call__(self, blocks: Sequence[np.ndarray]) -> np.ndarray:
        terms = self._bounded(blocks) * self.gain
        return np.pad(terms, ((0, 0), (0, -terms.shape[1] % _SKETCH))).reshape(len(terms), -1, _SKETCH).sum(1)

    @classmethod
    def fit(cls, blocks: Sequence[np.ndarray], weights: Sequence[float], projection: Projection) -> "Sketch":
        """Each block gets its share `weights` of the variance."""
        signs = np.random.default_rng(0).choice(np.float32([-1, 1]), len(projection.centre))
        sketch, sizes = cls(projection.centre, projection.spread, signs), [block.shape[1] for block in blocks]
        variance = np.add.reduceat(sketch._bounded(blocks).var(0), np.cumsum([0, *sizes[:-1]]))
        scale = np.sqrt(np.divide(weights, sum(weights)) / np.maximum(variance, 0.01))
        return sketch._replace(gain=signs * scale.repeat(sizes).astype(np.float32))

    def _bounded(self, blocks: Sequence[np.ndarray]) -> np.ndarray:
        return np.clip((np.concatenate(blocks, axis=1) - self.centre) / self.spread, -_SKETCH_SPREADS, _SKETCH_SPREADS)


class Neighbourhood(NamedTuple):
    """Appends to each row the mean of the rows around it, which moves it towards the middle of its cluster.

    A linear classifier on that mean spreads labels along the graph of nearest neighbours, to new rows too.
    """

    anchors: np.ndarray  # (A, D) of length 1
    diffused: np.ndarray  # (A, D) each anchor after a few steps of averaging over the graph

    def __call__(self, features: np.ndarray) -> np.ndarray:
        around = self.diffused[_nearest(features @ self.anchors.T, len(self.anchors))].mean(1)
        return np.concatenate([features, _NEIGHBOURHOOD_WEIGHT * around], axis=1)

    @classmethod
    def fit(cls, features: np.ndarray) -> "Neighbourhood":
        from scipy import sparse

        anchors = unit_length(features)
        count, nearest = len(anchors), _nearest(anchors @ anchors.T, len(anchors))
        links = np.ones(nearest.size, np.float32), (np.arange(count).repeat(nearest.shape[1]), nearest.ravel())
        graph = sparse.csr_array(links, shape=(count, count))
        graph, diffused = graph + graph.T, anchors
        for _ in range(_DIFFUSION_STEPS):
            diffused = graph @ diffused / graph.sum(axis=1)[:, None]
        return cls(anchors, diffused)


def _squashed(features: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Bounded, so that no outlier rules a direction."""
    return np.tanh((features - centre) / spread)


def _principal_axes(centred: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The leading axes (D, components) and their variances; of wide data, within a random subspace (Halko 2011)."""
    if centred.shape[1] > 4 * _COMPONENTS:
        sketch = centred.T @ rng.standard_normal((len(centred), _COMPONENTS), np.float32)
        subspace = np.linalg.qr(centred.T @ (centred @ np.linalg.qr(sketch)[0]))[0]
        axes, variance = _principal_axes(centred @ subspace, rng)
        return subspace @ axes, variance
    variance, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    return axes[:, ::-1][:, :_COMPONENTS], np.maximum(variance[::-1][:_COMPONENTS], 0)


def _nearest(similarity: np.ndarray, anchors: int) -> np.ndarray:
    # In a tiny set, a whole class may have fewer rows than the usual number of neighbours.
    count = int(np.clip(anchors // 30, 1, _NEIGHBOURS))
    return np.argpartition(-similarity, count - 1, axis=1)[:, :count]
