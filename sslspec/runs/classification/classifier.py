"""A fitted recipe together with what it was fitted on: all that is needed to classify other signals."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from sslspec.errors import InputError
from sslspec.io.array_conversion import Kind
from sslspec.io.saved_model import SavedModel
from sslspec.io.signals import Signals
from sslspec.runs.classification.familiarity import Familiarity, reference_rows
from sslspec.runs.classification.recipe import SignalModel
from sslspec.runs.classification.rows import map_signals


@dataclasses.dataclass(frozen=True)
class Layout:
    """What signals a model takes, and what it calls them."""

    kind: Kind
    channels: int
    length: int
    ragged: bool
    classes: list[str]  # empty if there were no labels, and so is only an encoder
    rates_hz: list[float]  # the sample rates of the recordings that it learnt from, where known

    @classmethod
    def of(cls, signals: Signals) -> "Layout":
        classes = signals.classes.tolist() if signals.labelled.size else []
        rates = sorted({source.rate_hz for source in signals.sources if source.rate_hz})
        return cls(signals.kind, signals.x.shape[1], signals.x.shape[2], signals.ragged, classes, rates)

    @classmethod
    def restore(cls, saved: SavedModel) -> "Layout":
        return cls(**saved.settings["signals"])

    def conform(self, signals: Signals) -> Signals:
        """Refuse signals of another shape. Series whose length means nothing are cropped or padded instead."""
        if self.kind == "transmission" != signals.kind:
            raise InputError(
                f"{signals.sources[0].name} holds no IQ recording, and the model learnt from the transmissions of "
                "such; for a model of frames, train with --config.data.transmissions=False"
            )
        if self.ragged or signals.ragged:
            signals = signals.with_length(self.length)
        if signals.x.shape[1:] != (self.channels, self.length):
            raise InputError(
                f"{signals.sources[0].name} holds signals of shape {signals.x.shape[1:]} (channels, samples), but the "
                f"model learnt from {(self.channels, self.length)}; give it that shape, or train a model on this one"
            )
        return signals


@dataclasses.dataclass(frozen=True)
class Classifier:
    recipe: str
    restore_model: Callable[[SavedModel], SignalModel]
    model: SignalModel
    layout: Layout
    familiarity: Familiarity | None  # none without labels, and in a model of release 0.1

    @classmethod
    def of(
        cls,
        recipe: str,
        restore_model: Callable[[SavedModel], SignalModel],
        model: SignalModel,
        signals: Signals,
        seed: int,
    ) -> "Classifier":
        """From a model that was just fitted on `signals`."""
        familiarity = None
        if signals.labelled.size:
            rows = reference_rows(signals, seed)
            features = map_signals(lambda x: model.assess(x).features, signals, rows)
            group, radius = None if signals.group is None else signals.group[rows], model.assess(signals.x[:1]).radius
            familiarity = Familiarity.fit(features, signals.label[rows], group, radius)
        return cls(recipe, restore_model, model, Layout.of(signals), familiarity)

    def assess(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities (n, K) of the rows `x`, and which rows (n,) are like no labelled class."""
        probabilities, features, _ = self.model.assess(x)
        if not np.isfinite(probabilities).all():
            raise InputError("some signals are so far outside the range of the training data that the model overflows")
        return (
            self.familiarity(features, probabilities) if self.familiarity else (probabilities, np.zeros(len(x), bool))
        )

    def save(self) -> SavedModel:
        saved = self.model.save()
        settings = {"job": "classification", "recipe": self.recipe, "signals": dataclasses.asdict(self.layout)}
        familiarity = self.familiarity._asdict() if self.familiarity else {}
        return SavedModel(saved.settings | settings, saved.arrays | {"familiarity": familiarity})

    @classmethod
    def restore(cls, saved: SavedModel, restore_model: Callable[[SavedModel], SignalModel]) -> "Classifier":
        familiarity = Familiarity(**stored) if (stored := saved.arrays.get("familiarity")) else None
        return cls(saved.settings["recipe"], restore_model, restore_model(saved), Layout.restore(saved), familiarity)

    def __reduce__(self) -> tuple[Any, ...]:
        # A model holds compiled functions, so it is pickled in its saved form.
        return Classifier.restore, (self.save(), self.restore_model)
