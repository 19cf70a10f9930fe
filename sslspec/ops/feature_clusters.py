"""From features to clusters, as in the clustering paper's algorithm 1: PCA, whitening, L2 normalisation, k-means."""

from typing import NamedTuple

import jax
import numpy as np

from sslspec.ops.blocks import Table, Workers, row_runs
from sslspec.ops.kmeans import kmeans
from sslspec.ops.pca import Pca, fit_pca, project
from sslspec.ops.vectors import unit_length

_POINTS_PER_COMPONENT = 4
_NO_SPREAD = 1e-5  # of the features' size: what float32 rounding alone gives


class FeatureClusters(NamedTuple):
    pca: Pca
    centroids: np.ndarray  # (k, C), without those of empty clusters
    labels: np.ndarray  # (N,)


def cluster_features(
    key: jax.Array,
    features: Table,
    k: int,
    components: int | float,
    *,
    whiten: bool,
    restarts: int,
    workers: Workers,
) -> FeatureClusters:
    """Cluster (N, D) features. `components` is a number, or the share of the variance to keep."""
    if components >= 1:
        # Whitening N points in nearly N dimensions would put each at the same distance from every other.
        components = min(components, max(2, len(features) // _POINTS_PER_COMPONENT))
    pca = Pca(*workers.agree(lambda: fit_pca(features, components)))
    points = unit_length(project(pca, features, whiten=whiten, workers=workers))
    result = kmeans(key, points, k, restarts, workers=workers)
    used, labels = np.unique(result.labels, return_inverse=True)
    return FeatureClusters(pca, result.centroids[used], labels.astype(np.int32))


def degeneracy(features: Table) -> str:
    """Why (N, D) features cannot tell examples apart, or nothing if they can."""
    lows, highs = zip(*((run.min(0), run.max(0)) for run in row_runs(features)), strict=True)
    low, high = np.min(lows, 0), np.max(highs, 0)
    if not np.isfinite(high - low).all():
        return "the features are not finite"
    if (high - low).max() <= _NO_SPREAD * np.abs(high).max():
        return "every tile has the same features"
    return ""
