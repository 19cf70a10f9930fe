"""A fitted recipe together with what it was fitted on: all that is needed to classify other signals."""

import dataclasses
from collections.abc import Callable
from typing import Any

from sslspec.errors import InputError
from sslspec.io.array_conversion import Kind
from sslspec.io.saved_model import SavedModel
from sslspec.io.signals import Signals
from sslspec.runs.classification.recipe import SignalModel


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

    def conform(self, signals: Signals) -> Signals:
        """Refuse signals of another shape. Series whose length means nothing are cropped or padded instead."""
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

    def save(self) -> SavedModel:
        saved = self.model.save()
        settings = {"job": "classification", "recipe": self.recipe, "signals": dataclasses.asdict(self.layout)}
        return SavedModel(saved.settings | settings, saved.arrays)

    @classmethod
    def restore(cls, saved: SavedModel, restore_model: Callable[[SavedModel], SignalModel]) -> "Classifier":
        return cls(saved.settings["recipe"], restore_model, restore_model(saved), Layout(**saved.settings["signals"]))

    def __reduce__(self) -> tuple[Any, ...]:
        # A model holds compiled functions, so it is pickled in its saved form.
        return Classifier.restore, (self.save(), self.restore_model)
