import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial import distance
from sklearn import metrics
from sklearn.decomposition import PCA

from sslspec.evaluation import clusterability
from sslspec.evaluation.cluster_statistics import TileMoments, cluster_statistics


@pytest.fixture
def blobs():
    cluster = np.random.default_rng(0).permutation(np.repeat([0, 2, 3, 5], [70, 30, 9, 1]))
    return (np.random.default_rng(1).normal(1000, 1, (110, 6)) + 9 * np.eye(6)[cluster]).astype(np.float32), cluster


def test_silhouette_and_davies_bouldin_are_scikit_learns(blobs):
    points, cluster = blobs
    each = metrics.silhouette_samples(points.astype(float), cluster)
    papers = np.mean([each[cluster == number].mean() for number in set(cluster)])
    assert clusterability.silhouette(points, cluster) == pytest.approx((papers, each.mean()))
    expected = metrics.davies_bouldin_score(points.astype(float), cluster)
    assert clusterability.davies_bouldin(points, cluster) == pytest.approx(expected)
    assert np.isnan(
        [*clusterability.silhouette(points, 0 * cluster), clusterability.davies_bouldin(points, 0 * cluster)]
    ).all()


def test_both_scores_are_scikit_learns_where_points_coincide():
    points, cluster = np.repeat([[0.0, 0], [3, 4], [3, 5]], [6, 2, 1], 0), np.array([0, 0, 0, 1, 1, 1, 2, 2, 2])
    assert clusterability.silhouette(points, cluster)[1] == pytest.approx(metrics.silhouette_score(points, cluster))
    assert clusterability.davies_bouldin(points, cluster) == pytest.approx(
        metrics.davies_bouldin_score(points, cluster)
    )


@pytest.mark.parametrize("rows", [110, 4])
def test_explained_variance_is_scikit_learns(blobs, rows):
    points = blobs[0][:rows]
    expected = PCA(svd_solver="full").fit(points.astype(float)).explained_variance_ratio_
    np.testing.assert_allclose(clusterability.explained_variance(points), expected, atol=1e-9)


def test_hopkins_is_a_half_for_uniform_points_and_near_zero_for_tight_clusters():
    rng = np.random.default_rng(0)
    assert clusterability.hopkins(rng.random((2000, 3)), 0) == pytest.approx(0.5, abs=0.03)
    assert clusterability.hopkins(rng.normal(0, 0.01, (500, 3)) + np.eye(3)[rng.integers(3, size=500)], 0) < 0.02


def test_ivat_is_the_single_linkage_distance_with_clusters_in_blocks(blobs):
    points = blobs[0].astype(float)
    vat, ivat = clusterability.vat(points)
    apart = distance.squareform(distance.pdist(points))
    order = np.abs(vat.sum(1)[:, None] - apart.sum(1)).argmin(1)
    np.testing.assert_allclose(vat, apart[np.ix_(order, order)], atol=1e-9)
    linked = distance.squareform(hierarchy.cophenet(hierarchy.single(distance.pdist(points))))
    np.testing.assert_allclose(ivat, linked[np.ix_(order, order)], atol=1e-9)
    assert np.count_nonzero(np.diff(blobs[1][order])) == 3


def test_streamed_statistics_are_those_of_all_tiles_at_once():
    rng = np.random.default_rng(0)
    tiles, cluster = rng.normal(-120, 2, (12, 128, 128)).astype(np.float32), np.arange(12) % 3 - 1
    tiles[cluster == 1, 10:20] += 40
    tiles[:2], tiles[7, 100:] = np.nan, np.nan
    moments, far = TileMoments(4), rng.random(12)
    for part in slice(0, 2), slice(2, 6), slice(6, 12):
        moments.add(tiles[part], cluster[part])
    scaled = (tiles - np.nanmin(tiles)) / (np.nanmax(tiles) - np.nanmin(tiles))
    for row, number in zip(cluster_statistics(cluster, far, moments.image_mse()), (-1, 0, 1), strict=True):
        own = cluster == number
        np.testing.assert_allclose(moments.average_db()[number], np.nanmean(tiles[own], 0), atol=1e-3)
        mse = np.nanmean((scaled[own] - np.nanmean(scaled[own], 0)) ** 2)
        assert list(row.values()) == pytest.approx([number, 4, 1 / 3, far[own].mean(), far[own].std(), mse], rel=1e-3)
    assert np.isnan(moments.average_db()[2]).all()
