"""Self-supervised pretraining as a scikit-learn transformer."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from sslspec import jobs
from sslspec.configs import baseline
from sslspec.errors import InputError
from sslspec.estimators.settings import parameters_of_run
from sslspec.estimators.signal_estimator import SignalEstimator, SignalsLike
from sslspec.io.array_conversion import UNKNOWN
from sslspec.io.bucket import local_run
from sslspec.runs.classification.rows import map_signals

_CONFIGS = {"classify": "classify", "sgssc": "sgssc"} | {n: f"baseline:{n}" for n in ("random", *baseline.PRETRAINED)}


class SelfSupervisedEncoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SignalEstimator):
    """Learn an embedding of signals without labels.

    `X` is `Signals`, radio frames as complex (N, L) or real (N, 2, L), or other series as (N, L) or (N, C, L).

    Args:
        method: `classify` (the product's own recipe), `sgssc`, `random`, or a comparison method such as `simclr`.
        epochs: the length of pretraining; None keeps the config's own.
        random_state: the seed. The launcher gives the same result from it.
        overrides: any other settings by dotted key, such as `{"method.mask_ratio": 0.5}`.

    Attributes:
        history_: the training curves.
    """

    def __init__(
        self,
        method: str = "classify",
        *,
        epochs: int | None = None,
        random_state: int = 0,
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        self.method = method
        self.epochs = epochs
        self.random_state = random_state
        self.overrides = overrides

    @classmethod
    def from_run(cls, folder: str | os.PathLike[str]) -> Self:
        """The encoder of a finished run, with or without labels."""
        run = local_run(folder)
        classifier, parameters = jobs.load_classifier(run), parameters_of_run(run, _CONFIGS.values())
        estimator = cls(parameters.pop("config", "classify").removeprefix("baseline:"), **parameters)
        estimator._adopt(classifier)
        return estimator

    def fit(self, X: SignalsLike, y: object = None) -> Self:
        """`y`, and any labels that `X` carries, are ignored."""
        if self.method not in _CONFIGS:
            raise InputError(f"there is no self-supervised method {self.method!r}; choose from {', '.join(_CONFIGS)}")
        signals = self._read(X, reset=True)
        self._learn(_CONFIGS[self.method], dataclasses.replace(signals, label=np.full(len(signals), UNKNOWN)))
        return self

    def transform(self, X: SignalsLike) -> np.ndarray:
        """float32 (N, D)"""
        signals = self._read_new(X)
        return map_signals(self.model_.model.embed, signals)

    @property
    def _n_features_out(self) -> int:
        layout = self.model_.layout
        return self.model_.model.embed(np.ones((1, layout.channels, layout.length), np.float32)).shape[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = dataclasses.replace(tags.transformer_tags, preserves_dtype=["float32"])
        return tags
