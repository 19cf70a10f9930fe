"""Group embeddings of length 1 into kinds of emitter, and tell how far from them a stranger begins."""

import numpy as np

from sslspec.ops.vectors import distances, unit_length

_SAME = 0.01  # points closer than this differ by rounding
_ALIKE = 0.5  # the usual distance between two messages of one device is well below this
_CROWD = 100  # alike points beyond this many add nothing
_NEIGHBOURS = 12
_BLEND = 0.8  # of the separation
_WIDEST_RADIUS = 0.7


def centres(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean (labels, D) of each label's points; zero where it has none."""
    members = (labels == np.arange(labels.max() + 1)[:, None]).astype(points.dtype)
    return members @ points / np.maximum(members.sum(1, keepdims=True), 1)


def find_groups(points: np.ndarray, most: int, separation: float, seed: int) -> np.ndarray:
    """Label points (N, D) from 0, largest group first: up to `most` groups with centres at least `separation` apart."""
    apart = distances(points, points)
    # Ward's method would rather split a common emitter than keep a rare one apart, so crowds are thinned first.
    crowd = (apart < _ALIKE).sum(1)
    kept = np.flatnonzero(np.random.default_rng(seed).random(len(points)) * crowd < max(_CROWD, 2 * most))
    labels = _merged(points[kept], _ward(apart[np.ix_(kept, kept)], most), max(separation, _SAME))
    sizes = np.bincount(labels[apart[:, kept].argmin(1)], minlength=labels.max() + 1)
    pure = ~_are_blends(centres(points[kept], labels), sizes, _BLEND * separation)[labels]
    labels = np.unique(labels[pure][apart[:, kept[pure]].argmin(1)], return_inverse=True)[1]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def _ward(apart: np.ndarray, most: int) -> np.ndarray:
    """Ward's clustering by shared neighbours, on each point's own scale (Zelnik-Manor and Perona 2004).

    Two tight groups then stay apart however near they are, and scattered strays make one group and not many.
    """
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    if len(apart) < 2:
        return np.zeros(len(apart), int)
    rank = min(_NEIGHBOURS, len(apart) - 1)
    scale = np.maximum(np.partition(apart, rank)[:, rank], _ALIKE)
    neighbours = unit_length(np.exp(-(apart**2) / np.outer(scale, scale)))
    tree = hierarchy.linkage(squareform(distances(neighbours, neighbours), checks=False), "ward")
    return hierarchy.fcluster(tree, most, "maxclust") - 1


def _merged(points: np.ndarray, labels: np.ndarray, separation: float) -> np.ndarray:
    while labels.max():
        middles = centres(points, labels)
        apart = distances(middles, middles)
        np.fill_diagonal(apart, np.inf)
        if apart.min() >= separation:
            break
        first, second = np.unravel_index(apart.argmin(), apart.shape)
        labels = np.unique(np.where(labels == second, first, labels), return_inverse=True)[1]
    return labels


def _are_blends(middles: np.ndarray, sizes: np.ndarray, reach: float) -> np.ndarray:
    """Which groups lie within `reach` of a mixture of two others, each twice as common: tiles where two collide."""
    blends = np.zeros(len(middles), bool)
    units = unit_length(middles)
    cosines = units @ units.T
    for group in np.argsort(-sizes):
        parents = np.flatnonzero((sizes >= 2 * sizes[group]) & ~blends)
        first, second = (parents[side] for side in np.triu_indices(len(parents), 1))
        between, to_first, to_second = cosines[first, second], cosines[group, first], cosines[group, second]
        # Each pair's least-squares weights; a mixture has no negative one.
        weights = np.stack([to_first - between * to_second, to_second - between * to_first])
        weights /= np.maximum(1 - between**2, 1e-6)
        missed = 1 - weights[0] * to_first - weights[1] * to_second
        blends[group] = reach > 0 and np.any((weights > 0).all(0) & (missed < reach**2))
    return blends


def familiar_radii(points: np.ndarray, least: float) -> np.ndarray:
    """How far (N,) from each point another still counts as known: twice as far as its second-nearest neighbour.

    No radius passes the distance within which 98% of all points have a neighbour, or a stray would vouch for anything.
    """
    if len(points) < 3:
        return np.full(len(points), least, np.float32)
    nearest, second = np.partition(distances(points, points), (1, 2))[:, 1:3].T
    return np.clip(2 * second, least, np.clip(np.quantile(nearest, 0.98), least, _WIDEST_RADIUS)).astype(np.float32)
