"""Group unit vectors into kinds of emitter, and tell how far from them a stranger begins."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

_SAME = 1e-2  # points closer than this differ by rounding


def distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    squared = (points**2).sum(1)[:, None] + (others**2).sum(1) - 2 * points @ others.T
    return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)


def find_groups(points: np.ndarray, most: int, separation: float) -> np.ndarray:
    """Label points (N, D) from 0, largest group first: up to `most` groups with centres at least `separation` apart."""
    labels = np.zeros(len(points), int)
    if len(points) > 1:
        tree = hierarchy.linkage(squareform(distances(points, points), checks=False), "ward")
        labels = hierarchy.fcluster(tree, most, "maxclust") - 1
    while labels.max():
        middles = centres(points, labels)
        apart = distances(middles, middles) + np.diag(np.full(len(middles), np.inf))
        if apart.min() >= max(separation, _SAME):
            break
        first, second = np.unravel_index(apart.argmin(), apart.shape)
        labels = np.unique(np.where(labels == second, first, labels), return_inverse=True)[1]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def centres(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean (labels, D) of each label's points; zero where it has none."""
    members = (labels == np.arange(labels.max() + 1)[:, None]).astype(points.dtype)
    return members @ points / np.maximum(members.sum(1, keepdims=True), 1)


def novelty_limit(points: np.ndarray, tiles: np.ndarray, share: float) -> float:
    """The distance from its nearest neighbour that all but a `share` of the `tiles` (N,) of each point stay within."""
    apart = distances(points, points)
    np.fill_diagonal(apart, 2)
    return float(np.clip(np.quantile(apart.min(1), 1 - share, weights=tiles, method="inverted_cdf"), 0.3, 0.8))
