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

_CONFIGS = {"classify": "classify", "sgssc": "sgssc"} | {n: f"baseline:{n}" for n in ("random", *baseline.PRETRAINED)}


class SelfSupervisedEncoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SignalEstimator):
    """Learn an embedding of signals without labels.

    `X` is `Signals`, radio frames as complex (N, L) or real (N, 2, L), or other series as (N, L) or (N, C, L).

    Args:
        method: `classify` (the product's own recipe), `sgssc`, `random`, a comparison method such as `simclr`, or
            your own as `module:Class`.
        epochs: the length of pretraining; None keeps the config's own.
        random_state: the seed. The launcher gives the same result from it.
        overrides: any other settings by dotted key, such as `{"method.mask_ratio": 0.5}`.

    Attributes:
        history_: the training curves.

    Example:
        >>> import numpy as np, sslspec
        >>> x = np.random.default_rng(0).normal(size=(64, 2, 128))
        >>> small = {"model.depth": 1, "model.width": 32}
        >>> encoder = sslspec.SelfSupervisedEncoder("sgssc", epochs=1, overrides=small)
        >>> encoder.fit_transform(x).shape
        (64, 32)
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
        method = parameters.pop("config", "classify").removeprefix("baseline:")
        estimator = cls((parameters.get("overrides") or {}).pop("method.name", method), **parameters)
        estimator._adopt(classifier)
        return estimator

    def fit(self, X: SignalsLike, y: object = None) -> Self:
        """Pretrain on `X`. `y`, and any labels that `X` carries, are ignored."""
        outside = self.method if isinstance(self.method, str) and ":" in self.method else None
        if self.method not in _CONFIGS and not outside:
            choices = f"{', '.join(_CONFIGS)}, or give module:Class"
            raise InputError(f"there is no self-supervised method {self.method!r}; choose from {choices}")
        signals = self._read(X, reset=True)
        unlabelled = dataclasses.replace(signals, label=np.full(len(signals), UNKNOWN))
        self._learn(_CONFIGS["sgssc" if outside else self.method], unlabelled, outside)
        return self

    def transform(self, X: SignalsLike) -> np.ndarray:
        """float32 (N, D): a vector for each signal."""
        return self.embed(X)

    @property
    def _n_features_out(self) -> int:
        layout = self.model_.layout
        return self.model_.model.embed(np.ones((1, layout.channels, layout.length), np.float32)).shape[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = dataclasses.replace(tags.transformer_tags, preserves_dtype=["float32"])
        return tags
