"""How well features fall into clusters: the diagnostics of the clustering paper's Sections IV-B and IV-C.

`points` has the shape (n, D) and `cluster` (n,). All but the explained variance and the Davies-Bouldin index take time
and memory in n squared, so give them a sample.
scikit-learn has both scores of Figure 7, but importing it would double the time of a small run.
"""

from typing import NamedTuple

import numpy as np

from sslspec.ops.vectors import exact_distances


class Silhouette(NamedTuple):
    over_clusters: float  # the paper's: the mean of each cluster's mean
    over_points: float  # scikit-learn's


def explained_variance(points: np.ndarray) -> np.ndarray:
    """The share of the variance along each principal axis, largest first (Figure 4 shows its running sum)."""
    centred = points - points.mean(0, dtype=np.float64)
    gram = centred.T @ centred if len(centred) >= centred.shape[1] else centred @ centred.T
    variance = np.maximum(np.linalg.eigvalsh(gram)[::-1], 0)
    return variance / variance.sum() if variance.any() else variance


def hopkins(points: np.ndarray, seed: int) -> float:
    """The Hopkins score in the paper's convention: 0 for clustered points, 0.5 for uniform ones (Figure 6).

    A tenth of the points, and as many drawn uniformly from their bounding box, look for their nearest neighbour.
    """
    rng = np.random.default_rng(seed)
    probes = rng.permutation(len(points))[: max(1, len(points) // 10)]
    uniform = rng.uniform(points.min(0), points.max(0), (len(probes), points.shape[1]))
    from_points = exact_distances(points[probes], points)
    from_points[np.arange(len(probes)), probes] = np.inf
    real, random = from_points.min(1).sum(), exact_distances(uniform, points).min(1).sum()
    return float(real / (real + random)) if np.ptp(points, axis=0).any() else np.nan


def vat(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The VAT and iVAT matrices, each (n, n), in which clusters are dark squares on the diagonal (Figure 5).

    Points stand in the order in which Prim's algorithm reaches them. iVAT replaces a distance by the longest step of
    the path that keeps that step shortest.
    """
    distances, count = exact_distances(points, points), len(points)
    np.fill_diagonal(distances, 0)
    order, minimax = [int(distances.max(1).argmax())], np.zeros((count, count))
    reach, parent, waiting = np.full(count, np.inf), np.zeros(count, int), np.ones(count, bool)
    for place in range(1, count):
        waiting[order[-1]] = False
        closer = distances[order[-1]] < reach
        reach[closer], parent[closer] = distances[order[-1], closer], place - 1
        order.append(point := int(np.where(waiting, reach, np.inf).argmin()))
        minimax[place, :place] = minimax[:place, place] = np.maximum(minimax[parent[point], :place], reach[point])
    return distances[np.ix_(order, order)], minimax


def silhouette(points: np.ndarray, cluster: np.ndarray) -> Silhouette:
    """From -1 to 1, higher is better (Figure 7a). NaN with one cluster, or with one for each point."""
    _, own, sizes = np.unique(cluster, return_inverse=True, return_counts=True)
    if not 1 < len(sizes) < len(points):
        return Silhouette(np.nan, np.nan)
    apart, each = exact_distances(points, points), np.arange(len(points))
    np.fill_diagonal(apart, 0)
    means = apart @ (own[:, None] == np.arange(len(sizes))) / sizes
    within = means[each, own] * (sizes / np.maximum(sizes - 1, 1))[own]
    means[each, own] = np.inf
    larger = np.maximum(within, between := means.min(1))
    scores = (between - within) / np.where(larger > 0, larger, 1) * (sizes[own] > 1)
    return Silhouette(float((np.bincount(own, scores) / sizes).mean()), float(scores.mean()))


def davies_bouldin(points: np.ndarray, cluster: np.ndarray) -> float:
    """From 0 up, lower is better (Figure 7b). NaN with one cluster, or with one for each point."""
    _, own, sizes = np.unique(cluster, return_inverse=True, return_counts=True)
    if not 1 < len(sizes) < len(points):
        return np.nan
    centres = np.array([points[own == number].mean(0, np.float64) for number in range(len(sizes))])
    spreads = np.bincount(own, np.linalg.norm(points - centres[own], axis=1)) / sizes
    apart = np.array([np.linalg.norm(centres - centre, axis=1) for centre in centres])
    return float(((spreads + spreads[:, None]) / np.where(apart > 0, apart, np.inf)).max(1).mean())
