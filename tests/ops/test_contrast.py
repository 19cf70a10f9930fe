"""Each loss against loops that follow its paper's equation."""

import itertools

import jax
import numpy as np
import pytest
from scipy.special import softmax

from sslspec.ops import contrast

RNG = np.random.default_rng(0)
A = RNG.normal(size=(5, 4)).astype(np.float32)
B = (A + 0.5 * RNG.normal(size=A.shape)).astype(np.float32)
TOKENS = RNG.normal(size=(2, 3, 5, 4)).astype(np.float32)


def run(loss, *arrays, **settings):
    return np.asarray(jax.jit(lambda *arrays: loss(*arrays, **settings))(*arrays))


def cosine(u, v):
    return float(u @ v / np.linalg.norm(u) / np.linalg.norm(v))


def pick(anchor, positive, negatives, temperature):
    scores = np.exp([cosine(anchor, other) / temperature for other in [positive, *negatives]])
    return -np.log(scores[0] / scores.sum())


def test_info_nce():
    expected = [pick(A[i], B[i], np.delete(B, i, 0), 0.1) for i in range(len(A))]
    np.testing.assert_allclose(run(contrast.info_nce, A, B, temperature=0.1), expected, atol=1e-5)


@pytest.mark.parametrize("prior", [0.0, 0.1, 0.9])  # at 0.9 the floor applies
def test_debiased_nt_xent(prior):
    losses, count = [], 2 * len(A) - 2
    for (own, other), i in itertools.product([(A, B), (B, A)], range(len(A))):
        positive = np.exp(cosine(own[i], other[i]) / 0.5)
        negative = np.mean([np.exp(cosine(own[i], row) / 0.5) for row in [*np.delete(A, i, 0), *np.delete(B, i, 0)]])
        estimate = max((negative - prior * positive) / (1 - prior), np.exp(-1 / 0.5))
        losses.append(-np.log(positive / (positive + count * estimate)))
    found = run(contrast.debiased_nt_xent, A, B, temperature=0.5, class_prior=prior)
    assert found == pytest.approx(np.mean(losses), rel=1e-5)


def test_negative_cosine_stops_the_gradient_of_its_target():
    loss, (of_prediction, of_target) = jax.jit(jax.value_and_grad(contrast.negative_cosine, (0, 1)))(A, B)
    assert loss == pytest.approx(-np.mean(list(map(cosine, A, B))), rel=1e-5)
    assert np.any(of_prediction)
    assert not np.any(of_target)


def test_swapped_assignment():
    def assign(scores):
        q = np.exp(scores.astype(float) / 0.05).T
        q /= q.sum()
        for _ in range(3):
            q /= q.sum(1, keepdims=True) * q.shape[0]
            q /= q.sum(0, keepdims=True) * q.shape[1]
        return (q / q.sum(0)).T

    s, t = np.tanh(A), np.tanh(B)
    expected = -np.mean([(assign(u) * np.log(softmax(v / 0.1, 1))).sum(1) for u, v in [(s, t), (t, s)]])
    found = run(contrast.swapped_assignment, np.stack([s, t]), temperature=0.1, epsilon=0.05, iterations=3)
    assert found == pytest.approx(expected, rel=1e-4)


def test_masked_error():
    assert run(contrast.masked_error, A, B, A > 0) == pytest.approx(np.mean((A - B)[A > 0] ** 2), rel=1e-5)


def test_leave_one_out_bound():
    scores = np.exp([[cosine(a, b) / 0.2 for b in B] for a in A])
    expected = np.mean([np.log(row[i] / np.delete(row, i).sum()) for i, row in enumerate(scores)])
    assert run(contrast.leave_one_out_bound, A, B, temperature=0.2) == pytest.approx(expected, rel=1e-5)


def test_local_info_nce():
    expected = [
        pick(row[t], row[t + 1], [row[u] for u in range(len(row)) if abs(u - t) > 1], 0.2)
        for row in TOKENS[0]
        for t in range(len(row) - 1)
    ]
    assert run(contrast.local_info_nce, TOKENS[0], temperature=0.2) == pytest.approx(np.mean(expected), rel=1e-5)


def test_hierarchical_contrast():
    def within(views, share):
        """One set: two views of M items."""
        places = list(np.ndindex(views.shape[:2]))
        hard = [share[v, i] * views[v, i] + (1 - share[v, i]) * views[v, i - 1] for v, i in places]
        return np.mean(
            [pick(views[v, i], views[1 - v, i], [views[p] for p in places if p[1] != i] + hard, 0.2) for v, i in places]
        )

    share = RNG.uniform(0, 0.5, (2, 3, 5, 1)).astype(np.float32)
    views, levels = TOKENS, []
    while count := views.shape[2]:
        across_rows = np.mean([within(views[:, :, t], share[:, :, t]) for t in range(count)])
        across_time = np.mean([within(views[:, i], share[:, i]) for i in range(3)]) if count > 1 else 0
        levels.append((across_rows + across_time) / 2)
        views = views[:, :, : count // 2 * 2].reshape(2, 3, count // 2, 2, 4).max(axis=3)
    found = run(contrast.hierarchical_contrast, *TOKENS, share, temperature=0.2)
    assert found == pytest.approx(np.mean(levels), rel=1e-5)
