"""The default recipe for signals: pretrain, shape the features by the unlabelled rows, fit a calibrated classifier.

What differs between radio frames and other series is in `classify_radio` and `classify_series`, which offer the same
names.
"""

import dataclasses
import math
from types import ModuleType
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from sslspec.evaluation.feature_space import Neighbourhood, Projection
from sslspec.evaluation.few_labels import FOLDS, cross_validate, scores, softmax
from sslspec.evaluation.splits import partition
from sslspec.io.examples import Examples
from sslspec.io.saved_model import SavedModel
from sslspec.io.signals import Signals
from sslspec.jobs.classification import classify_radio, classify_series
from sslspec.jobs.classification.recipe import Fitted, HeldOut
from sslspec.jobs.classification.rows import chunks, map_rows, sample_rows
from sslspec.jobs.run_folder import Workspace
from sslspec.models import build_encoder
from sslspec.training.settings import TrainSettings

_PARTS: dict[str, ModuleType] = {"iq": classify_radio, "series": classify_series}
_PRETRAINING_VALUES = 1 << 25  # of the user's data, at most
_BATCH_SAMPLES = 1 << 15
_SHAPING_ROWS = 3000
_LABELS_AT_ONCE = 50_000
_NEVER = -1e4  # the score of a class without a label


class Model:
    """`saved.arrays` gains `projection`, `neighbourhood` (series only) and `classifier` as the fit goes on."""

    def __init__(self, saved: SavedModel) -> None:
        self.settings, self.arrays = saved.settings, dict(saved.arrays)
        self.part = _PARTS[self.settings["kind"]]
        encoder, constants = build_encoder(self.settings["encoder"]), self.arrays.get("constants", {})
        length = self.settings["length"]
        batch = max(min(_BATCH_SAMPLES // length, 256), 1)
        self.features = self.part.Features(encoder, self.arrays["encoder"], constants, length, batch)

    def embed(self, x: np.ndarray) -> np.ndarray:
        features = Projection(**self.arrays["projection"])(self.features(x))
        return Neighbourhood(**self.arrays["neighbourhood"])(features) if self.part.NEIGHBOURHOOD else features

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        return softmax(scores(self.embed(x), self.arrays["classifier"]))

    def save(self) -> SavedModel:
        return SavedModel(self.settings, self.arrays)


def restore(saved: SavedModel) -> Model:
    return Model(saved)


def prepare(config: ConfigDict, signals: Signals) -> tuple[Signals, Examples]:
    """The rows that pretraining draws on, and their dataset."""
    from sslspec.data_builders.signals import signal_examples

    most = max(_PRETRAINING_VALUES // math.prod(signals.x.shape[1:]), 2)
    if len(signals) > most:
        signals = signals.subset(np.sort(np.random.default_rng(config.seed).choice(len(signals), most, replace=False)))
    return signals, signal_examples(signals)


def fit(config: ConfigDict, signals: Signals, workspace: Workspace) -> Fitted:
    from sslspec.jobs.pretraining import pretrain

    part, own = _PARTS[signals.kind], config[signals.kind]
    sample, examples = prepare(config, signals)
    shaping = sample_rows(sample, np.arange(len(sample)), _SHAPING_ROWS, config.seed)
    constants = part.fit_constants(sample.x[shaping], np.random.default_rng(config.seed))

    wanted = TrainSettings(**config.train.to_dict() | {key: own[key] for key in _unset(config.train, own)})
    steps_per_epoch = -(-len(sample) // wanted.batch_size)
    steps = wanted.total_steps(steps_per_epoch)
    # Epochs count the user's rows, and what the loop reads may have another length.
    train = dataclasses.asdict(wanted) | {"epochs": None, "steps": steps, "max_epochs": steps}
    _, trained = pretrain(
        ConfigDict({"seed": config.seed, "model": own.model, "method": own.method, "train": train}),
        part.practice(own, sample, examples, constants, steps * wanted.batch_size, config.seed),
        workspace,
    )

    settings = {"kind": signals.kind, "length": signals.x.shape[-1], "encoder": own.model.to_dict()}
    model = Model(SavedModel(settings, {"encoder": trained.encoder_variables, "constants": constants}))
    shape_features(model, sample, shaping)
    summary = trained.summary | {"epochs": round(trained.summary["steps"] / steps_per_epoch, 2)}
    return _with_classifier(model, signals, config.seed, trained.history, summary)


def refit(config: ConfigDict, saved: SavedModel, signals: Signals) -> Fitted:
    return _with_classifier(Model(saved), signals, config.seed, [], {})


def shape_features(model: Model, signals: Signals, rows: np.ndarray) -> None:
    """Fit everything between the encoder and the classifier. No label is read."""
    parts = [model.features(signals.x[chunk]) for chunk in chunks(signals, rows)]
    blocks = [np.concatenate(block) for block in zip(*parts, strict=True)]
    projection = Projection.fit(blocks, model.features.weights, model.part.WHITENING)
    model.arrays["projection"] = projection._asdict()
    if model.part.NEIGHBOURHOOD:
        model.arrays["neighbourhood"] = Neighbourhood.fit(projection(blocks))._asdict()


def _unset(train: ConfigDict, own: ConfigDict) -> list[str]:
    return [key for key in train if key in own and train[key] is None]


def _with_classifier(
    model: Model, signals: Signals, seed: int, history: list[dict[str, float]], metrics: dict[str, Any]
) -> Fitted:
    """Very many labels are dealt into parts that fit in memory, and the parts' classifiers are averaged."""
    labelled = signals.labelled
    if not labelled.size:
        return Fitted(model, history, metrics)
    present = np.unique(signals.label[labelled])
    classifiers, held_out = [], None
    for share in partition(signals.label[labelled], None, [1] * -(-len(labelled) // _LABELS_AT_ONCE), seed=seed):
        rows = labelled[share]
        label, features = np.searchsorted(present, signals.label[rows]), map_rows(model.embed, signals, rows)
        targets = (label[:, None] == np.arange(len(present))).astype(np.float32)
        group = None if signals.group is None or np.ptp(signals.group[rows]) == 0 else signals.group[rows]
        learner = model.part.learner(model.embed, signals, rows, features, targets, seed)
        classifier, tested, probabilities = cross_validate(learner, features, label, group, seed)
        classifiers.append(classifier)
        if held_out is None and tested.any():
            how = f"{FOLDS}-fold cross-validation of the given labels{'' if group is None else ', by group'}"
            held_out = HeldOut(rows[tested], _widened(probabilities, present, len(signals.classes)), how)
    classifier = _widened(np.mean(classifiers, axis=0), present, len(signals.classes))
    classifier[-1, np.setdiff1d(range(len(signals.classes)), present)] = _NEVER
    model.arrays["classifier"] = classifier
    return Fitted(model, history, metrics, held_out)


def _widened(columns: np.ndarray, present: np.ndarray, classes: int) -> np.ndarray:
    wide = np.zeros((len(columns), classes), np.float32)
    wide[:, present] = columns
    return wide
