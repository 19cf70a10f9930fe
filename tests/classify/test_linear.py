import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_moons
from sklearn.linear_model import LogisticRegression, Ridge

from sslspec.classify.coverage import most_representative
from sslspec.classify.feature_space import Neighbourhood, Projection
from sslspec.classify.linear import cross_validate, fit_logistic, fit_ridge, scores, to_probabilities
from sslspec.ops.vectors import softmax


def blobs(count, seed=0):
    label = np.arange(count) % 3
    return (np.random.default_rng(seed).normal(size=(count, 5)) + 1.5 * np.eye(5)[label]).astype(np.float32), label


def ridge_learner(x, label, classes=3):
    return lambda shown: 4 * fit_ridge(x[shown], np.eye(classes)[label[shown]], 1.0)


def test_ridge_matches_scikit_learn():
    x, label = blobs(40)
    expected = Ridge(alpha=0.7).fit(x, np.eye(3)[label]).predict(x)
    np.testing.assert_allclose(scores(x, fit_ridge(x, np.eye(3)[label], 0.7)), expected, atol=1e-5)


def test_weighted_logistic_regression_matches_scikit_learn():
    (x, label), weight = blobs(90), np.random.default_rng(1).uniform(0.1, 2, 90)
    design = np.c_[x, np.ones(90)]
    peer = LogisticRegression(alpha=0.02 * weight.sum(), fit_intercept=False, tol=1e-8).fit(design, label, weight)
    ours = fit_logistic(x, np.eye(3)[label] * weight[:, None], 0.02, 100)
    np.testing.assert_allclose(softmax(scores(x, ours)), peer.predict_proba(design), atol=3e-3)


@pytest.mark.parametrize("factor", [0.3, 4.0])
def test_calibration_mends_a_timid_and_a_rash_learner(factor):
    (x, label), (new, truth) = blobs(900), blobs(6000, seed=1)
    result = cross_validate(lambda shown: factor * ridge_learner(x, label)(shown), x, label, None, 0.0, seed=0)
    probabilities = to_probabilities(scores(new, result.classifier), 0.0)
    assert probabilities.max(1).mean() == pytest.approx((probabilities.argmax(1) == truth).mean(), abs=0.03)


def test_a_group_never_vouches_for_itself():
    rng, group = np.random.default_rng(0), np.arange(240) // 4
    x, label = rng.normal(size=(60, 80))[group].astype(np.float32), group % 3  # the features say nothing of the class
    by_row, by_group = (cross_validate(ridge_learner(x, label), x, label, g, 0.0, seed=0) for g in (None, group))
    assert (by_row.probabilities.argmax(1) == label).mean() > 0.95
    assert (by_group.probabilities.argmax(1) == label).mean() < 0.55


def test_the_only_label_of_a_class_is_not_tested():
    x, label = blobs(7)[0], np.array([0, 0, 0, 1, 1, 1, 2])
    assert cross_validate(ridge_learner(x, label), x, label, None, 0.0, seed=0).tested.tolist() == [True] * 6 + [False]


@pytest.mark.parametrize("group", [None, np.arange(6)])
def test_classes_of_one_label_stay_rivals_of_those_that_are_tested(group):
    x, label, seen = blobs(6)[0], np.array([0, 0, 1, 2, 3, 4]), []

    def learner(shown):
        seen.append(set(label[shown]))
        return ridge_learner(x, label, 5)(shown)

    assert cross_validate(learner, x, label, group, 0.0, seed=0).tested.tolist() == [True] * 2 + [False] * 4
    assert seen == [set(label)] * 3


def test_projection_gives_blocks_their_share_whatever_their_size_and_unit():
    rng = np.random.default_rng(0)
    wide, narrow = 1e4 * rng.normal(size=(800, 3)) @ rng.normal(size=(3, 900)), rng.normal(size=(800, 2))
    blocks = [wide.astype(np.float32), narrow.astype(np.float32)]
    features = Projection.fit(blocks, [1, 3], 0.01)(blocks)
    assert features.var(0).sum() == pytest.approx(1, abs=0.02)
    from_narrow = Ridge(1e-6).fit(np.tanh(narrow / 2), features).predict(np.tanh(narrow / 2))
    assert from_narrow.var(0).sum() == pytest.approx(0.75, abs=0.03)


def test_neighbourhood_is_the_mean_of_nearby_rows_of_the_same_cluster():
    points, label = make_moons(600, noise=0.04, random_state=0)
    x = np.c_[points - points.mean(0), np.full(600, 5)].astype(np.float32)
    around = Neighbourhood.fit(x[:400])(x[400:])[:, 3:]
    assert (label[cdist(around, x[:400], "cosine").argmin(1)] == label[400:]).all()
    assert not np.allclose(around / around[:, 2:], x[400:] / 5, atol=1e-3)


def test_suggestions_equal_a_plain_greedy_search():
    rng = np.random.default_rng(0)
    x, covered = rng.normal(size=(60, 4)).astype(np.float32), rng.normal(size=(3, 4)).astype(np.float32)
    expected = []
    for _ in range(8):
        costs = [cdist(np.r_[covered, x[[*expected, pick]]], x, "sqeuclidean").min(0).sum() for pick in range(60)]
        expected.append(int(np.argmin(costs)))
    assert most_representative(x, covered, np.ones(60), 8).tolist() == expected


def test_suggestions_never_repeat_even_among_equal_rows():
    x = np.ones((5, 2), np.float32)
    assert sorted(most_representative(x, x[:0], np.ones(5), 9)) == [0, 1, 2, 3, 4]
