"""Group exemplars into kinds."""

import numpy as np

from sslspec.ops.vectors import distances

_FINE_PER_KIND = 6


def find_kinds(points: np.ndarray, weights: np.ndarray, separation: float, most: int) -> np.ndarray:
    """Label points (N, D) from 0, the weightiest kind first.

    Kinds are `separation` apart, on average over their members. If that makes more than `most`, or if it is 0, finer
    groups are merged down to `most` by Ward's criterion, so that faint strays give way before two common kinds do.
    """
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    if len(points) < 2:
        return np.zeros(len(points), int)
    tree = hierarchy.linkage(squareform(distances(points, points), checks=False), "average")
    labels = hierarchy.fcluster(tree, separation, "distance") - 1
    if labels.max() >= most:
        fine = hierarchy.fcluster(tree, min(_FINE_PER_KIND * most, labels.max() + 1, most + 500), "maxclust") - 1
        labels = _ward(points, weights, fine, most)
    return np.argsort(np.argsort(-np.bincount(labels, weights), kind="stable"))[labels]


def _ward(points: np.ndarray, weights: np.ndarray, labels: np.ndarray, most: int) -> np.ndarray:
    """SciPy's own takes no weights."""
    sizes = np.bincount(labels, weights)
    centres = (np.eye(len(sizes), dtype=np.float32)[labels].T * weights) @ points / sizes[:, None]
    between, alive = distances(centres, centres).astype(float) ** 2, np.ones(len(sizes), bool)
    for _ in range(len(sizes) - most):
        pull = np.sqrt(sizes)  # or a common kind would be split before a rare one is kept
        cost = np.where(np.outer(alive, alive), between * np.outer(pull, pull) / (pull + pull[:, None]), np.inf)
        np.fill_diagonal(cost, np.inf)
        kept, gone = np.unravel_index(cost.argmin(), cost.shape)
        centres[kept] = np.average(centres[[kept, gone]], 0, sizes[[kept, gone]])
        sizes[kept], alive[gone], labels = sizes[kept] + sizes[gone], False, np.where(labels == gone, kept, labels)
        between[kept] = between[:, kept] = ((centres - centres[kept]) ** 2).sum(1)
    return np.unique(labels, return_inverse=True)[1]
