"""What the two estimators for signals share: reading their input, and running the classification job in memory."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from sslspec import jobs
from sslspec.errors import InputError
from sslspec.estimators.encoder_access import EncoderAccess
from sslspec.estimators.settings import estimator_config
from sslspec.io.array_conversion import is_ragged
from sslspec.io.saved_model import SavedModel
from sslspec.io.signals import Signals
from sslspec.runs.classification import job
from sslspec.runs.classification.classifier import Classifier
from sslspec.runs.classification.rows import map_signals, one_blas_thread
from sslspec.runs.training_context import TrainingContext

type SignalsLike = Signals | ArrayLike


class SignalEstimator(EncoderAccess, BaseEstimator):
    epochs: int | None
    random_state: int
    overrides: Mapping[str, Any] | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = dataclasses.replace(tags.input_tags, three_d_array=True, allow_nan=True)
        return tags

    def embed(self, X: SignalsLike) -> np.ndarray:
        """float32 (N, D): what the classifier reads, or for a paper's model the encoder's pooled vectors."""
        check_is_fitted(self)
        return self._map(self.model_.model.embed, X)

    def encoder_input(self, X: SignalsLike) -> np.ndarray:
        """float32 (N, C, L): the signals scaled as `encoder_` takes them. Only for a paper's model."""
        signals = self._read_new(X)
        if not hasattr(self.model_.model, "inputs"):
            raise InputError("only a paper's model has an encoder_input; embed(X) gives this model's features")
        return map_signals(self.model_.model.inputs, signals)

    def _saved(self) -> SavedModel:
        check_is_fitted(self)
        return self.model_.save()

    @one_blas_thread()
    def _learn(self, reference: str, signals: Signals, method: str | None = None) -> None:
        config = estimator_config(self, reference, "classification", method=method)
        if "protocol" in config and "protocol.repeats" not in (self.overrides or {}):
            config.protocol.repeats = 0  # `fit` learns from every label; setting some aside is the caller's business
        by_transmission = config.data.get("transmissions") and config.data.frame_length is None
        if by_transmission and signals.transmissions and (found := signals.by_transmission()[0]).stand_out:
            signals = found
        recipe = jobs.classification_recipe(config.recipe)
        fitted = job.learn(recipe, config, signals, TrainingContext.for_config(config))
        self._adopt(Classifier.of(config.recipe, recipe.restore, fitted.model, signals, config.seed))
        self.history_ = fitted.history

    def _adopt(self, classifier: Classifier) -> None:
        self.model_, self.n_features_in_ = classifier, classifier.layout.length

    def _read(self, X: SignalsLike, *, reset: bool) -> Signals:
        if isinstance(X, Signals):
            return X
        if isinstance(X, str | os.PathLike):
            raise InputError(f"X is a path; pass sslspec.load_signals({str(Path(X))!r})")
        any_length = is_ragged(X) or (not reset and self.model_.layout.ragged)
        if not any_length and np.asarray(X).ndim <= 2 and np.asarray(X).dtype.kind != "c":
            # A plain table, whose columns scikit-learn keeps track of.
            X = validate_data(self, X, reset=reset, ensure_all_finite=False)
        return Signals.from_arrays(X, source="X")

    @one_blas_thread()
    def _map(self, function: Callable[[np.ndarray], np.ndarray], X: SignalsLike) -> np.ndarray:
        """A row for each signal. Where the model takes transmissions, a frame gets that of its transmission."""
        if self.model_.layout.kind == "transmission" and isinstance(X, Signals) and X.transmissions:
            transmissions, row = X.by_transmission()
            return map_signals(function, transmissions)[row]
        return map_signals(function, self._read_new(X))

    def _read_new(self, X: SignalsLike) -> Signals:
        check_is_fitted(self)
        return self.model_.layout.conform(self._read(X, reset=False))
