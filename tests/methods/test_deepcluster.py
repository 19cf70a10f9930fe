import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from sslspec.methods.deepcluster import DeepCluster
from sslspec.methods.method import EpochContext
from sslspec.models.resnet import ResNet18

FEATURES, TRUTH = make_blobs([600, 200, 100], 12, cluster_std=0.1, random_state=0)


def plan(features, previous=None, **fields):
    targets = {} if previous is None else {"cluster": previous}
    context = EpochContext(len(targets), len(features), np.random.default_rng(0), lambda: features, targets)
    return DeepCluster(ResNet18(), k=3, components=2, **fields).plan_epoch(context)


def test_the_authors_plan_visits_every_tile_and_keeps_the_head():
    found = plan(FEATURES, TRUTH)
    assert adjusted_rand_score(found.targets["cluster"], TRUTH) == 1
    assert sorted(found.order) == list(range(900))
    assert not found.reinitialise and not found.collapse


def test_the_originals_plan_samples_clusters_alike_and_resets_the_head():
    found = plan(FEATURES, TRUTH, uniform_sampling=True, reset_head=True)
    np.testing.assert_allclose(np.bincount(TRUTH[found.order]), 300, atol=45)
    assert found.reinitialise == ("head",)


@pytest.mark.parametrize(("value", "reason"), [(0, "same features"), (3.3, "same features"), (np.nan, "not finite")])
def test_useless_features_are_a_collapse(value, reason):
    assert reason in plan(value + 1e-8 * value * FEATURES, TRUTH).collapse


def test_one_cluster_taking_over_is_a_collapse_unless_the_data_began_so():
    lopsided = np.where(np.arange(900)[:, None] < 9, FEATURES, 0)
    assert "one cluster" in plan(lopsided, TRUTH).collapse
    first = plan(lopsided)
    assert not first.collapse
    assert not plan(lopsided, first.targets["cluster"]).collapse
