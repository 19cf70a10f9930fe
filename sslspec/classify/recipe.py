"""The default recipe for signals: pretrain, shape the features by the unlabelled rows, fit a calibrated classifier.

What differs between radio frames and other series is in `radio` and `series`, which offer the same
names.
"""

import dataclasses
import math
from types import ModuleType

import numpy as np
from ml_collections import ConfigDict

from sslspec.classify import radio, series
from sslspec.classify.feature_space import Neighbourhood, Projection
from sslspec.classify.linear import cross_validate, scores, to_probabilities
from sslspec.evaluation.splits import FOLDS, partition
from sslspec.io.examples import Examples
from sslspec.io.saved_model import SavedModel
from sslspec.io.signals import Signals
from sslspec.models import build_encoder
from sslspec.runs.classification.recipe import Fitted, HeldOut
from sslspec.runs.classification.rows import chunks, map_signals, sample_rows
from sslspec.runs.training_context import TrainingContext
from sslspec.training.settings import TrainSettings

_PARTS: dict[str, ModuleType] = {"iq": radio, "series": series}
_PRETRAINING_VALUES = 1 << 25  # of the user's data, at most
_BATCH_SAMPLES = 1 << 15
_SHAPING_ROWS = 3000
_LABELS_AT_ONCE = 50_000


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
        blocks = self.features(x)
        features = Projection(**self.arrays["projection"])(blocks.raw)
        if self.part.NEIGHBOURHOOD:
            features = Neighbourhood(**self.arrays["neighbourhood"])(features)
        return np.concatenate([features, blocks.ready], axis=1)

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        logits = scores(self.embed(x), self.arrays["classifier"])
        return _widened(to_probabilities(logits, self.part.DOUBT), self.arrays["has_label"])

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


def fit(config: ConfigDict, signals: Signals, context: TrainingContext) -> Fitted:
    from sslspec.runs.pretraining import pretrain

    part, own = _PARTS[signals.kind], config[signals.kind]
    sample, examples = prepare(config, signals)
    shaping = sample_rows(sample, np.arange(len(sample)), _SHAPING_ROWS, config.seed)
    constants = part.fit_constants(sample.x[shaping], np.random.default_rng(config.seed))

    defaults = {key: own[key] for key in ("steps", "batch_size") if config.train[key] is None}
    wanted = TrainSettings(**config.train.to_dict() | defaults)
    steps_per_epoch = -(-len(sample) // wanted.batch_size)
    steps = wanted.total_steps(steps_per_epoch)
    # Epochs count the user's rows, and what the loop reads may have another length.
    train = dataclasses.asdict(wanted) | {"epochs": None, "steps": steps, "max_epochs": steps}
    _, trained = pretrain(
        ConfigDict({"seed": config.seed, "model": own.model, "method": own.method, "train": train}),
        part.practice(own, sample, examples, constants, steps * wanted.batch_size, config.seed),
        context,
    )

    settings = {
        "kind": signals.kind,
        "length": signals.x.shape[-1],
        "encoder": own.model.to_dict(),
        "pretraining": trained.summary | {"epochs": round(trained.summary["steps"] / steps_per_epoch, 2)},
    }
    curves = {name: np.array([point[name] for point in trained.history]) for name in next(iter(trained.history), ())}
    model = Model(
        SavedModel(settings, {"encoder": trained.encoder_variables, "constants": constants, "curves": curves})
    )
    shape_features(model, sample, shaping)
    return refit(config, model.save(), signals)


def refit(config: ConfigDict, saved: SavedModel, signals: Signals) -> Fitted:
    model, curves = Model(saved), saved.arrays.get("curves", {})
    held_out = _fit_classifier(model, signals, config.seed) if signals.labelled.size else None
    history = [dict(zip(curves, map(float, point), strict=True)) for point in zip(*curves.values(), strict=True)]
    return Fitted(model, history, saved.settings["pretraining"], held_out)


def shape_features(model: Model, signals: Signals, rows: np.ndarray) -> None:
    """Fit everything between the encoder and the classifier. No label is read."""
    parts = [model.features(signals.x[chunk]).raw for chunk in chunks(signals, rows)]
    blocks = [np.concatenate(block) for block in zip(*parts, strict=True)]
    projection = Projection.fit(blocks, model.features.weights, model.part.WHITENING)
    model.arrays["projection"] = projection._asdict()
    if model.part.NEIGHBOURHOOD:
        model.arrays["neighbourhood"] = Neighbourhood.fit(projection(blocks))._asdict()


def _fit_classifier(model: Model, signals: Signals, seed: int) -> HeldOut | None:
    """Very many labels are dealt into parts that fit in memory, and the parts' classifiers are averaged."""
    labelled = signals.labelled
    present = np.unique(signals.label[labelled])
    has_label, classifiers, held_out = np.isin(range(len(signals.classes)), present), [], None
    for share in partition(signals.label[labelled], None, [1] * -(-len(labelled) // _LABELS_AT_ONCE), seed=seed):
        rows = labelled[share]
        label, features = np.searchsorted(present, signals.label[rows]), map_signals(model.embed, signals, rows)
        targets = (label[:, None] == np.arange(len(present))).astype(np.float32)
        group = None if signals.group is None or np.ptp(signals.group[rows]) == 0 else signals.group[rows]
        learner = model.part.learner(model.embed, signals, rows, features, targets, seed)
        classifier, tested, probabilities = cross_validate(learner, features, label, group, model.part.DOUBT, seed)
        classifiers.append(classifier)
        if held_out is None and tested.any():
            how = f"{FOLDS}-fold cross-validation of the given labels{'' if group is None else ', by group'}"
            held_out = HeldOut(rows[tested], _widened(probabilities, has_label), how)
    model.arrays |= {"classifier": np.mean(classifiers, axis=0), "has_label": has_label}
    return held_out


def _widened(probabilities: np.ndarray, has_label: np.ndarray) -> np.ndarray:
    """A class without a label gets none of the probability."""
    wide = np.zeros((len(probabilities), len(has_label)), np.float32)
    wide[:, has_label] = probabilities
    return wide
