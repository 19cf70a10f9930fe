"""The classification job: from signals and few labels to a model, a table of predictions and a report."""

import functools
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from sslspec.errors import InputError
from sslspec.io.signals import Signals
from sslspec.loading import READ_OPTIONS, Cut, load_cut
from sslspec.report.classification_page import listed
from sslspec.runs.classification import outputs
from sslspec.runs.classification.classifier import Classifier, Layout
from sslspec.runs.classification.recipe import ClassificationRecipe, Fitted
from sslspec.runs.classification.rows import one_blas_thread
from sslspec.runs.lifecycle import Outcome, Run, title_of
from sslspec.runs.training_context import TrainingContext

_logger = logging.getLogger(__name__)


def load_data(config: ConfigDict, layout: Layout | None = None) -> Signals:
    """The signals that a config names; with the `layout` of a model, in that."""
    data = config.data
    if data.path:
        options = {key: data[key] for key in READ_OPTIONS if key in data}
        if layout:
            return _load_for(layout, data.path, options, "frames")
        return _naming_wild_rows(load_cut(data.path, "either" if data.get("transmissions") else "frames", **options))
    from sslspec.simulate.frames import simulate_signals

    _logger.info("No --config.data.path is given, so the data is simulated: %s channel.", data.simulated_channel)
    length = {} if data.frame_length is None else {"length": data.frame_length}
    return simulate_signals(data.simulated_frames, data.simulated_channel, config.seed, **length)


def _load_for(layout: Layout, path: str, options: Mapping[str, Any], frames: Cut) -> Signals:
    """`frames` says how to cut them, if the model takes frames."""
    options = {**options, "frame_length": options.get("frame_length") or layout.length, "rates_hz": layout.rates_hz}
    signals = load_cut(path, "transmissions" if layout.kind == "transmission" else frames, **options)
    return _naming_wild_rows(layout.conform(signals))


def _naming_wild_rows(signals: Signals) -> Signals:
    if len(wild := signals.wild_rows):
        _logger.warning(
            "%s: a value far beyond those of the other signals, such as a fill value. It sets no scale for them.",
            listed([signals.name_of(row) for row in wild], "; "),
        )
    return signals


def learn(recipe: ClassificationRecipe, config: ConfigDict, signals: Signals, context: TrainingContext) -> Fitted:
    """Fit the config's recipe."""
    check_labels(signals)
    return recipe.fit(config, signals, context)


def check_labels(signals: Signals) -> None:
    named = signals.classes[np.unique(signals.label[signals.labelled])].tolist()
    if len(named) == 1:
        raise InputError(
            f"every label names one class, {named[0]!r}; label a second class, or remove the labels to train only "
            "an encoder"
        )


def prepare(recipe: ClassificationRecipe, config: ConfigDict) -> list[str]:
    signals = load_data(config)
    recipe.prepare(config, signals)
    return [f"The dataset of {len(signals):,} signals is ready."]


def run(recipe: ClassificationRecipe, config: ConfigDict, workdir: Path) -> list[str]:
    this_run = Run(workdir)
    signals = load_data(config)

    def work(context: TrainingContext, folder: Path) -> Outcome:
        return write(recipe, config, signals, learn(recipe, config, signals, context), folder)

    return this_run.train(config, signals.fingerprint, work, outputs.redraw)


@one_blas_thread()
def write(recipe: ClassificationRecipe, config: ConfigDict, signals: Signals, fitted: Fitted, folder: Path) -> Outcome:
    """Write a training run's model, predictions and report."""
    classifier = Classifier.of(config.recipe, recipe.restore, fitted.model, signals, config.seed)
    classifier.save().write(folder / "model")
    title = title_of(config.data.path) or f"Simulated frames, {config.data.simulated_channel} channel"
    return outputs.write_run(folder, classifier, signals, fitted, title, config.seed)


@one_blas_thread()
def predict(
    classifier: Classifier, model_dir: Path, input_path: str, workdir: Path, read_options: Mapping[str, Any]
) -> list[str]:
    this_run = Run(workdir)
    layout = classifier.layout
    if not layout.classes:
        raise InputError(
            f"{model_dir} holds only an encoder, as its data had no labels; "
            f"train on labelled signals with --config.pretrained={model_dir}"
        )
    if unused := sorted(set(read_options) - set(READ_OPTIONS)):
        raise InputError(f"--config.data.{unused[0]} does not apply to a signal classifier")
    options = {"frame_length": layout.length, **read_options}
    signals = _load_for(layout, input_path, options, "frames" if classifier.familiarity else "frames of format 1")
    work = functools.partial(outputs.write_prediction, workdir, classifier, signals, title_of(input_path))
    return this_run.predict("classification", model_dir, options | {"path": input_path}, signals.fingerprint, work)
