"""The classification job as a scikit-learn classifier."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d

from sslspec import jobs
from sslspec.errors import InputError
from sslspec.estimators.settings import parameters_of_run
from sslspec.estimators.signal_estimator import SignalEstimator, SignalsLike
from sslspec.io.array_conversion import UNKNOWN, as_text, encode_labels
from sslspec.io.bucket import local_run
from sslspec.io.signals import Signals
from sslspec.runs.classification.predictions import checked
from sslspec.runs.classification.rows import map_signals


class SignalClassifier(ClassifierMixin, SignalEstimator):
    """Pretrain an encoder on all signals, then learn a classifier from those that have a label.

    `X` is `Signals`, radio frames as complex (N, L) or real (N, 2, L), or other series as (N, L) or (N, C, L). `y` is
    -1 or "" where unknown, and may be left out if `X` is `Signals`. Results have a row for each signal.

    Args:
        config: a packaged config or a path, with an optional `:variant`.
        epochs: the length of pretraining; None keeps the config's own.
        random_state: the seed. The launcher gives the same result from it.
        overrides: any other settings by dotted key, such as `{"pretrained": "runs/mods"}`.

    Attributes:
        classes_: the labels, sorted; the columns of `predict_proba`.
        history_: the training curves.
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
        signals = self._read(X, reset=True)
        y, known = _labels(X, y)
        check_consistent_length(signals.label, y)
        if not known.any():
            raise InputError("y holds no label; to learn without any, use SelfSupervisedEncoder")
        check_classification_targets(y[known])
        if not isinstance(X, Signals) or not np.array_equal(y, _names(X)):
            label, classes = encode_labels(np.where(known, as_text(y), ""))
            signals = dataclasses.replace(signals, label=label, classes=classes)
        self._learn(self.config, signals)
        self.classes_ = np.unique(y[known])
        return self

    def predict_proba(self, X: SignalsLike) -> np.ndarray:
        signals = self._read_new(X)
        columns = [self.model_.layout.classes.index(name) for name in as_text(self.classes_)]
        probabilities = checked(map_signals(self.model_.model.probabilities, signals))[:, columns].astype(np.float64)
        return probabilities / probabilities.sum(-1, keepdims=True)

    def predict(self, X: SignalsLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(-1)
        return self.classes_[best]

    def score(self, X: SignalsLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the rows that have a label."""
        predicted = self.predict(X)
        y, known = _labels(X, y)
        check_consistent_length(predicted, y, sample_weight)
        if not known.any():
            raise InputError("y holds no label to score against")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(accuracy_score(y[known], predicted[known], sample_weight=weights))


def _labels(X: SignalsLike, y: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    """The labels as given, and which of them are known."""
    if y is None and not isinstance(X, Signals):
        raise InputError("SignalClassifier requires y to be passed, but the target y is None")
    labels = _names(X) if isinstance(X, Signals) and y is None else column_or_1d(y, warn=True)
    # As objects, numbers and text can be compared in one go; the name "-1" stays a class.
    values = labels.astype(object)
    return labels, (values != UNKNOWN) & (values != "")


def _names(signals: Signals) -> np.ndarray:
    return np.append(signals.classes, "")[signals.label]
