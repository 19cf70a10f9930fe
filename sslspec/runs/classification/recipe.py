"""What the classification job asks of a recipe.

A recipe is a module with four functions:

- `prepare(config, signals)` only builds its dataset;
- `fit(config, signals, context) -> Fitted` pretrains, then fits a classifier if any row has a label;
- `refit(config, saved, signals) -> Fitted` fits the classifier again on a saved encoder, without pretraining;
- `restore(saved) -> SignalModel`.

Before a recipe sees them, the job has checked that the labels, if there are any, name at least two classes. Before a
model sees new rows, it has checked that their channels and length are those of training. K counts the classes.
"""

import dataclasses
import importlib
from types import ModuleType
from typing import Any, NamedTuple, Protocol

import numpy as np

from sslspec.errors import InputError
from sslspec.io.saved_model import SavedModel

_RECIPES = {"paper": "sslspec.papers.sgssc.recipe", "classify": "sslspec.classify.recipe"}


class SignalModel(Protocol):
    """Takes float32 rows (n, C, L) in the file's own units, a few megabytes at a time."""

    def embed(self, x: np.ndarray) -> np.ndarray:
        """(n, D)"""

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """(n, K) in the order of `Signals.classes`. Never called on a model that was fitted without labels."""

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


def recipe_named(name: str) -> ModuleType:
    if name not in _RECIPES:
        raise InputError(f"there is no classification recipe {name!r}; choose from {', '.join(_RECIPES)}")
    return importlib.import_module(_RECIPES[name])
