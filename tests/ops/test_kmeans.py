import jax
import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin_min

from sslspec.errors import InputError
from sslspec.ops import kmeans as module
from sslspec.ops.kmeans import kmeans, nearest


def cluster(points, k, seed=0, **options):
    return kmeans(jax.random.key(seed), points, k, **options)


@pytest.mark.parametrize("count", [900, 40_000])
def test_finds_what_scikit_learn_finds_even_far_from_the_origin(count):
    points = make_blobs(count, 5, centers=7, cluster_std=0.5, random_state=0)[0] + 1000
    ours, theirs = cluster(points, 7), KMeans(7, n_init=4, random_state=0).fit(points)
    assert adjusted_rand_score(ours.labels, theirs.labels_) > 0.999
    assert ours.inertia == pytest.approx(theirs.inertia_, rel=1e-3)
    assert ours.inertia == pytest.approx(((points - ours.centroids[ours.labels]) ** 2).sum(), rel=1e-3)


def test_restarts_reach_scikit_learns_inertia_without_clear_clusters():
    points = np.random.default_rng(0).normal(size=(1000, 5))
    best = cluster(points, 8, restarts=10)
    assert best.inertia <= cluster(points, 8, restarts=1).inertia
    assert best.inertia < 1.01 * KMeans(8, n_init=10, random_state=0).fit(points).inertia_
    np.testing.assert_array_equal(best.labels, cluster(points, 8, restarts=10).labels)
    np.testing.assert_array_equal(best.labels, nearest(points, best.centroids).labels)


@pytest.mark.parametrize(("distinct", "copies", "k"), [(8, 1, 8), (8, 1, 7), (3, 50, 8), (1, 20, 4), (1, 1, 1)])
def test_duplicates_and_as_many_clusters_as_points(distinct, copies, k):
    points = np.tile(np.random.default_rng(0).normal(size=(distinct, 5)), (copies, 1))
    result = cluster(points, k)
    assert np.isfinite(result.centroids).all()
    assert len(set(result.labels)) == min(distinct, k)
    assert result.labels.max() < k


def test_empty_clusters_are_relocated(monkeypatch):
    points, truth = make_blobs(600, 5, centers=3, cluster_std=0.3, random_state=1)
    monkeypatch.setattr(module, "_seed", lambda *_: np.full((8, 5), 100, np.float32))
    assert adjusted_rand_score(cluster(points, 3).labels, truth) == 1


def test_nearest_matches_scikit_learn():
    rng = np.random.default_rng(0)
    points, centroids = rng.normal(size=(5000, 5)) + 50, rng.normal(size=(8, 5)) + 50
    labels, distances = pairwise_distances_argmin_min(points, centroids)
    found = nearest(points, centroids)
    np.testing.assert_array_equal(found.labels, labels)
    np.testing.assert_allclose(found.distances, distances, atol=1e-4)
    assert nearest(points[:0], centroids).labels.shape == (0,)


def test_refuses_what_cannot_be_clustered():
    with pytest.raises(InputError, match="4 clusters of 3 points"):
        cluster(np.zeros((3, 5)), 4)
    with pytest.raises(InputError, match="NaN"):
        cluster(np.full((9, 5), np.nan), 2)


def test_an_accelerators_one_block_gives_the_clusters_of_a_cpus_many(monkeypatch):
    rng = np.random.default_rng(0)
    points = (10 * np.eye(5)[rng.integers(5, size=2500)] + rng.normal(size=(2500, 5))).astype(np.float32)
    expected = kmeans(jax.random.key(0), points, 5, restarts=1)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    found = kmeans(jax.random.key(0), points, 5, restarts=1)
    np.testing.assert_array_equal(found.labels, expected.labels)
    np.testing.assert_allclose(found.centroids, expected.centroids, atol=1e-4)
