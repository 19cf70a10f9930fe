"""The classification job as a scikit-learn classifier."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from sslspec import jobs
from sslspec.errors import InputError
from sslspec.estimators.settings import parameters_of_run
from sslspec.estimators.signal_estimator import SignalEstimator, SignalsLike
from sslspec.io.array_conversion import UNKNOWN
from sslspec.io.bucket import local_run
from sslspec.io.labels import as_text, encode_labels, find_classes
from sslspec.io.signals import Signals


class SignalClassifier(ClassifierMixin, SignalEstimator):
    """Learn a classifier from many signals, of which few have a label.

    `X` is `Signals`, radio frames as complex (N, L) or real (N, 2, L), or other series as (N, L) or (N, C, L). A list
    may hold signals of unequal length. `y` is -1, NaN or "" where unknown, and may be left out if `X` is `Signals`.
    Results have a row for each signal.

    Args:
        config: a packaged config or a path, with an optional `:variant`.
        epochs: the length of pretraining; None keeps the config's own.
        random_state: the seed. The launcher gives the same result from it.
        overrides: any other settings by dotted key, such as `{"pretrained": "runs/mods"}`.

    Attributes:
        classes_: the labels, sorted; the columns of `predict_proba`.
        history_: the training curves.

    Example:
        Sine waves of two pitches, of which ten have a label:

        >>> import numpy as np, sslspec
        >>> rng = np.random.default_rng(0)
        >>> truth = rng.integers(2, size=200)
        >>> x = np.sin(np.arange(64) * (0.2 + 0.2 * truth[:, None]) + rng.uniform(0, 7, (200, 1)))
        >>> classifier = sslspec.SignalClassifier().fit(x, np.where(np.arange(200) < 10, truth, -1))
        >>> classifier.score(x[10:], truth[10:]) > 0.9
        True
        >>> classifier.unfamiliar(rng.normal(size=(3, 64))).tolist()  # noise is like neither class
        [True, True, True]
    """

    def __init__(
        self,
        config: str = "classify",
        *,
        epochs: int | None = None,
        random_state: int = 0,
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        self.config = config
        self.epochs = epochs
        self.random_state = random_state
        self.overrides = overrides

    @classmethod
    def from_run(cls, folder: str | os.PathLike[str]) -> Self:
        """The classifier of a finished run. Its labels are the class names, as in `predictions.csv`."""
        run = local_run(folder)
        classifier = jobs.load_classifier(run)
        if not classifier.layout.classes:
            raise InputError(f"{folder} holds only an encoder; open it with SelfSupervisedEncoder.from_run")
        estimator = cls(**parameters_of_run(run))
        estimator._adopt(classifier)
        estimator.classes_ = np.sort(classifier.layout.classes)
        return estimator

    def fit(self, X: SignalsLike, y: ArrayLike | None = None) -> Self:
        """Learn from all N signals in `X`, and from the labels in `y` (N,) that are known."""
        signals = self._read(X, reset=True)
        y, label, classes = _labels(X, y)
        check_consistent_length(signals.label, y)
        if not (known := label != UNKNOWN).any():
            raise InputError("y holds no label; to learn without any, use SelfSupervisedEncoder")
        self._learn(self.config, dataclasses.replace(signals, label=label, classes=classes))
        # Each class as `y` has it, in its type.
        self.classes_ = np.unique(y[known][as_text(y[known]) == classes[label[known]]])
        return self

    def predict_proba(self, X: SignalsLike) -> np.ndarray:
        """float64 (N, classes): probabilities, which are all but even for a signal that is `unfamiliar`."""
        check_is_fitted(self)
        columns = [self.model_.layout.classes.index(name) for name in as_text(self.classes_)]
        probabilities = self._map(lambda x: self.model_.assess(x)[0], X)[:, columns].astype(np.float64)
        return probabilities / probabilities.sum(-1, keepdims=True)

    def unfamiliar(self, X: SignalsLike) -> np.ndarray:
        """bool (N,): which signals are like no labelled class. `predict` still gives them the nearest."""
        check_is_fitted(self)
        return self._map(lambda x: self.model_.assess(x)[1], X)

    def predict(self, X: SignalsLike) -> np.ndarray:
        """(N,): each signal's likeliest class, from `classes_`."""
        best = self.predict_proba(X).argmax(-1)
        return self.classes_[best]

    def score(self, X: SignalsLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the rows that have a label."""
        predicted = self.predict(X)
        y, label, _ = _labels(X, y)
        check_consistent_length(predicted, y, sample_weight)
        # Among only a few of the labels, "-1" could pass for unknown although it is a class.
        own = as_text(self.classes_).tolist()
        true = np.array(find_classes(as_text(y).tolist(), own))
        if not (known := (label != UNKNOWN) | (true != UNKNOWN)).any():
            raise InputError("y holds no label to score against")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(np.average(true[known] == find_classes(as_text(predicted[known]), own), weights=weights))


def _labels(X: SignalsLike, y: ArrayLike | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The labels as given, each one's index (-1 where unknown), and the class names."""
    if y is None and not isinstance(X, Signals):
        raise InputError("SignalClassifier requires y to be passed, but the target y is None")
    if isinstance(X, Signals) and (y is None or np.array_equal(y, _names(X))):
        return _names(X), X.label, X.classes
    given = column_or_1d(y, warn=True)
    names = as_text(given.astype(object))  # as objects, the number -1 can be told from the name
    check_classification_targets(given[names != ""])
    return given, *encode_labels(np.where(names == "", "", as_text(given)))


def _names(signals: Signals) -> np.ndarray:
    return np.append(signals.classes, "")[signals.label]
