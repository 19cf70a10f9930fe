"""The classification job: from signals and few labels to a model, a table of predictions and a report."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from sslspec.errors import InputError
from sslspec.io.atomic import write_json
from sslspec.io.fingerprint import fingerprint
from sslspec.io.saved_model import SavedModel
from sslspec.io.signal_sets import load_signals
from sslspec.io.signals import Signals
from sslspec.jobs.classification import outputs
from sslspec.jobs.classification.classifier import Classifier, Layout
from sslspec.jobs.classification.recipe import Fitted, recipe_named
from sslspec.jobs.run_folder import Workspace, locked, open_output, open_run

_READ_OPTIONS = ("frame_length", "sample_rate_hz", "center_hz")
_logger = logging.getLogger(__name__)


def load_data(config: ConfigDict) -> Signals:
    data = config.data
    if data.path:
        return load_signals(data.path, **{key: data[key] for key in _READ_OPTIONS})
    from sslspec.simulate.frames import simulate_signals

    _logger.info("No --config.data.path is given, so the data is simulated: %s channel.", data.simulated_channel)
    length = {} if data.frame_length is None else {"length": data.frame_length}
    return simulate_signals(data.simulated_frames, data.simulated_channel, config.seed, **length)


def learn(config: ConfigDict, signals: Signals, workspace: Workspace) -> Fitted:
    """Fit the config's recipe."""
    check_labels(signals)
    return recipe_named(config.recipe).fit(config, signals, workspace)


def check_labels(signals: Signals) -> None:
    named = signals.classes[np.unique(signals.label[signals.labelled])].tolist()
    if len(named) == 1:
        raise InputError(
            f"every label names one class, {named[0]!r}; label a second class, or remove the labels to train only "
            "an encoder"
        )


def prepare(config: ConfigDict) -> list[str]:
    signals = load_data(config)
    recipe_named(config.recipe).prepare(config, signals)
    return [f"The dataset of {len(signals):,} signals is ready."]


def run(config: ConfigDict, workdir: Path) -> list[str]:
    started = time.monotonic()
    signals = load_data(config)
    with open_run(workdir, config, signals.fingerprint) as workspace:
        folder = workspace.folder or workdir
        if workspace.finished:
            return [
                f"The run in {workdir} is already finished.",
                *(outputs.redraw(folder) if folder == workdir else ()),
            ]
        return finish(config, signals, learn(config, signals, workspace), folder, started)


def finish(
    config: ConfigDict, signals: Signals, fitted: Fitted, workdir: Path, started: float | None = None
) -> list[str]:
    """Write a training run's model, predictions, report and metrics. `started` is its `time.monotonic()`."""
    classifier = Classifier(config.recipe, fitted.model, Layout.of(signals))
    classifier.save().write(workdir / "model")
    title = Path(config.data.path).name or f"Simulated frames, {config.data.simulated_channel} channel"
    metrics, lines = outputs.write_run(workdir, classifier, signals, fitted, title, config.seed)
    return _close(workdir, metrics, lines, started)


def predict(model_dir: Path, input_path: str, workdir: Path, read_options: Mapping[str, Any]) -> list[str]:
    started = time.monotonic()
    classifier = Classifier.from_run(model_dir)
    layout = classifier.layout
    if not layout.classes:
        raise InputError(
            f"{model_dir} holds only an encoder, as its data had no labels; "
            f"train on labelled signals with --config.pretrained={model_dir}"
        )
    if unused := sorted(set(read_options) - set(_READ_OPTIONS)):
        raise InputError(f"--config.data.{unused[0]} does not apply to a signal classifier")
    options = {"frame_length": layout.length, **read_options}
    signals = layout.conform(load_signals(input_path, **options))
    if layout.rates_hz and (strangers := sorted(set(Layout.of(signals).rates_hz) - set(layout.rates_hz))):
        _logger.warning(
            "The model learnt from recordings at %s Hz, so its predictions for those at %s Hz may be wrong.",
            *(", ".join(f"{rate:,.0f}" for rate in rates) for rates in (layout.rates_hz, strangers)),
        )
    record = {"job": "classification", "model": str(model_dir.resolve()), "data": options | {"path": input_path}}
    with open_output(workdir, record, fingerprint(signals.fingerprint, [SavedModel.locate(model_dir)])):
        metrics, lines = outputs.write_prediction(workdir, classifier, signals, Path(input_path).name)
        return _close(workdir, metrics, lines, started)


def redraw(workdir: Path) -> list[str]:
    with locked(workdir):
        return outputs.redraw(workdir)


def _close(workdir: Path, metrics: dict[str, Any], lines: list[str], started: float | None) -> list[str]:
    # Written last: it marks the run as finished.
    write_json(
        workdir / "metrics.json", metrics | ({"seconds": round(time.monotonic() - started, 1)} if started else {})
    )
    return lines
