"""Linear classifiers for few labels, and the cross-validation that calibrates them.

A classifier is a matrix (D + 1, K) whose last row is the bias.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sslspec.evaluation.splits import FOLDS, partition
from sslspec.ops.vectors import softmax
from sslspec.runs.classification.rows import one_blas_thread

Learner = Callable[[np.ndarray], np.ndarray]  # from which of the labelled rows may be used, bool (n,), to a classifier


class Calibrated(NamedTuple):
    classifier: np.ndarray
    tested: np.ndarray  # bool (n,): the rows whose class was still known without their fold
    probabilities: np.ndarray  # (tested, K), each from a classifier that never saw the row or its group


def scores(features: np.ndarray, classifier: np.ndarray) -> np.ndarray:
    return features @ classifier[:-1] + classifier[-1]


def to_probabilities(logits: np.ndarray, doubt: float) -> np.ndarray:
    """A softmax. With `doubt` above 0, weak scores count for less than their size says, and strong ones for more."""
    return softmax(logits * (logits.std(-1, keepdims=True) / 2) ** doubt)


def fit_ridge(features: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """Least squares on `targets` (n, K). The penalty is on the summed loss, and spares the bias."""
    from sklearn.linear_model import Ridge  # here, as `predict` would wait a second for it

    ridge = Ridge(penalty).fit(features.astype(np.float64), targets)
    return np.vstack([ridge.coef_.reshape(targets.shape[1], -1).T, ridge.intercept_]).astype(np.float32)


def fit_logistic(
    features: np.ndarray, targets: np.ndarray, penalty: float, iterations: int, start: np.ndarray | None = None
) -> np.ndarray:
    """Multinomial regression. Each row of `targets` (n, K) sums to that row's weight; the loss is their mean.

    scikit-learn's takes no soft targets.
    """
    from scipy.optimize import minimize

    # Uncorrelated features of very unequal variance: scaling each by its curvature saves most of the iterations.
    design = np.vstack([features.T, np.ones(len(features), np.float32)])
    scale = (np.mean(design**2, axis=1, keepdims=True) / targets.shape[1] + penalty) ** -0.5
    wanted = np.ascontiguousarray(targets.T / targets.sum(), np.float32)
    weight = wanted.sum(0)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        classifier = (flat.reshape(len(design), -1) * scale).astype(np.float32)
        predicted = softmax(classifier.T @ design, axis=0)
        value = penalty / 2 * np.sum(classifier**2) - np.sum(wanted * np.log(predicted + 1e-30), dtype=float)
        gradient = design @ (weight * predicted - wanted).T + penalty * classifier
        return value, (gradient * scale).ravel().astype(float)

    first = np.zeros((len(design), len(wanted))) if start is None else start / scale
    with one_blas_thread():  # SciPy has a BLAS of its own, which is loaded only now
        found = minimize(loss, first.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": iterations}).x
    return (found.reshape(first.shape) * scale).astype(np.float32)


def cross_validate(
    learner: Learner, features: np.ndarray, label: np.ndarray, group: np.ndarray | None, doubt: float, seed: int
) -> Calibrated:
    """Fit on all rows, and scale the classifier so that its confidence matches its accuracy on held-out folds."""
    classifier = learner(np.ones(len(label), bool))
    held_out, tested = np.zeros((len(label), classifier.shape[1])), np.zeros(len(label), bool)
    for fold in partition(label, group, [1] * FOLDS, seed=seed):
        shown = np.ones(len(label), bool)
        shown[fold] = False
        tested[fold] = np.isin(label[fold], label[shown])
        # A class that lies wholly in this fold cannot be tested, but stays a rival of those that are.
        shown |= ~tested if group is None else ~np.isin(group, group[tested & ~shown])
        tested[fold] &= len(np.unique(label[shown])) > 1
        if tested[fold].any():
            held_out[fold] = scores(features[fold], learner(shown))
    scale = _inverse_temperature(held_out[tested], label[tested], doubt)
    return Calibrated(classifier * scale, tested, to_probabilities(held_out[tested] * scale, doubt))


def _inverse_temperature(logits: np.ndarray, label: np.ndarray, doubt: float) -> np.float32:
    """The factor on the logits with the best likelihood, averaged over what so few rows leave possible."""
    steps = np.linspace(-3, 3, 121)
    rows = np.arange(len(label))
    # One row in a hundred may have a wrong label, and must not make every prediction timid.
    right = (to_probabilities(logits * np.exp(step), doubt)[rows, label] for step in steps)
    likely = [np.log(chance + 0.01 / logits.shape[1]).sum() for chance in right]
    return np.float32(np.exp(softmax(np.array(likely) - steps**2 / (2 * 0.5**2)) @ steps))
