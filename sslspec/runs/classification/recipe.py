"""What the classification job asks of a recipe.

Before a recipe sees them, the job has checked that the labels, if there are any, name at least two classes. Before a
model sees new rows, it has checked that their channels and length are those of training. K counts the classes.
"""

import dataclasses
from typing import Any, NamedTuple, Protocol

import numpy as np
from ml_collections import ConfigDict

from sslspec.io.saved_model import SavedModel
from sslspec.io.signals import Signals
from sslspec.runs.training_context import TrainingContext


class Assessment(NamedTuple):
    probabilities: np.ndarray  # (n, K) in the order of `Signals.classes`
    features: np.ndarray  # (n, any), in which a signal unlike those of training lies far from them
    radius: float | None = None  # how far, where the features have a scale of their own; else the data says


class SignalModel(Protocol):
    """Takes float32 rows (n, C, L) in the file's own units, a few megabytes at a time."""

    def embed(self, x: np.ndarray) -> np.ndarray:
        """(n, D)"""

    def assess(self, x: np.ndarray) -> Assessment:
        """Never called on a model that was fitted without labels."""

    def save(self) -> SavedModel:
        """The job adds the settings `job`, `recipe` and `signals` (a `Layout`)."""


class HeldOut(NamedTuple):
    """Predictions for labelled rows by a classifier that never saw their labels: a test set, or cross-validation."""

    rows: np.ndarray  # int (n,) into the signals
    probabilities: np.ndarray  # (n, K)
    how: str  # for the report, such as "5-fold cross-validation"


@dataclasses.dataclass(frozen=True)
class Fitted:
    model: SignalModel
    history: list[dict[str, float]]  # the loop's, for the training curves
    metrics: dict[str, Any]  # for metrics.json
    held_out: HeldOut | None = None  # gives the estimated accuracy, the confusion matrix and accuracy by SNR
    figures: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)  # further fields of `ClassificationReport`


class ClassificationRecipe(Protocol):
    def prepare(self, config: ConfigDict, signals: Signals) -> object:
        """Only build the dataset."""

    def fit(self, config: ConfigDict, signals: Signals, context: TrainingContext) -> Fitted:
        """Pretrain, then fit a classifier if any row has a label."""

    def refit(self, config: ConfigDict, saved: SavedModel, signals: Signals) -> Fitted:
        """Fit the classifier again on a saved encoder, without pretraining. There may be no label left."""

    def restore(self, saved: SavedModel) -> SignalModel: ...
