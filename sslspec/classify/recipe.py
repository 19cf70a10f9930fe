"""The default recipe for signals: encode, shape the features by the unlabelled rows, fit a calibrated classifier.

What differs between radio frames, transmissions and other series is a `Modality`.
"""

import math

import numpy as np
from ml_collections import ConfigDict

from sslspec.classify.feature_space import SHAPING_ROWS, Blocks, Neighbourhood, Projection, Sketch
from sslspec.classify.linear import cross_validate, scores, to_probabilities
from sslspec.classify.modality import Labelled, Modality
from sslspec.evaluation.splits import FOLDS, partition
from sslspec.io.array_conversion import Kind
from sslspec.io.saved_model import SavedModel
from sslspec.io.signals import Signals
from sslspec.runs.classification.recipe import Assessment, Fitted, HeldOut
from sslspec.runs.classification.rows import chunks, map_signals, one_blas_thread, sample_rows
from sslspec.runs.training_context import TrainingContext

_PRETRAINING_VALUES = 1 << 25  # of the user's data, at most
_LABELS_AT_ONCE = 50_000


class Model:
    """`saved.arrays` gains `projection`, `sketch`, perhaps `neighbourhood`, and `classifier` as the fit goes on."""

    def __init__(self, saved: SavedModel) -> None:
        self.settings, self.arrays = saved.settings, dict(saved.arrays)
        self.modality = _modality(self.settings["kind"])(saved)

    def embed(self, x: np.ndarray) -> np.ndarray:
        return self._joined(self.modality.features(x))

    def assess(self, x: np.ndarray) -> Assessment:
        blocks = self.modality.features(x)
        logits = scores(self._joined(blocks), self.arrays["classifier"])
        probabilities = _widened(to_probabilities(logits, self.modality.doubt), self.arrays["has_label"])
        sketch = [Sketch(**self.arrays["sketch"])(blocks.raw)] if "sketch" in self.arrays else []
        features = np.concatenate([*sketch, blocks.ready], axis=1) if blocks.identity is None else blocks.identity
        return Assessment(probabilities, features, self.modality.familiar_radius)

    def _joined(self, blocks: Blocks) -> np.ndarray:
        features = self.projected(blocks)
        return Neighbourhood(**self.arrays["neighbourhood"])(features) if self.modality.propagates else features

    def projected(self, blocks: Blocks) -> np.ndarray:
        if not blocks.raw:
            return blocks.ready
        return np.concatenate([Projection(**self.arrays["projection"])(blocks.raw), blocks.ready], axis=1)

    def save(self) -> SavedModel:
        return SavedModel(self.settings, self.arrays)


def restore(saved: SavedModel) -> Model:
    return Model(saved)


def prepare(config: ConfigDict, signals: Signals) -> None:
    from sslspec.data_builders.signals import signal_examples

    if signals.kind != "transmission":  # on those, this recipe never pretrains
        signal_examples(_sample(signals, config.seed))


def fit(config: ConfigDict, signals: Signals, context: TrainingContext) -> Fitted:
    saved = _modality(signals.kind).fit_encoder(config, _sample(signals, config.seed), context)
    settings = {"kind": signals.kind, "length": signals.x.shape[-1]} | saved.settings
    return refit(config, SavedModel(settings, saved.arrays), signals)


@one_blas_thread()
def refit(config: ConfigDict, saved: SavedModel, signals: Signals) -> Fitted:
    model, curves = Model(saved), saved.arrays.get("curves", {})
    if model.settings.get("shaped_on") != signals.x_fingerprint:
        _shape_features(model, _sample(signals, config.seed), config.seed)
        model.settings = model.settings | {"shaped_on": signals.x_fingerprint}
    held_out = _fit_classifier(model, signals, config.seed) if signals.labelled.size else None
    history = [dict(zip(curves, map(float, point), strict=True)) for point in zip(*curves.values(), strict=True)]
    shipped = {"shipped_encoder": saved.settings["identity"]} if "identity" in saved.settings else {}
    return Fitted(model, history, saved.settings.get("pretraining", {"steps": 0}) | shipped, held_out)


def _modality(kind: Kind) -> type[Modality]:
    """Each is imported when it is needed, as transmissions do without JAX."""
    if kind == "transmission":
        from sslspec.classify.transmissions import Transmissions

        return Transmissions
    if kind == "iq":
        from sslspec.classify.radio import RadioFrames

        return RadioFrames
    from sslspec.classify.series import Series

    return Series


def _sample(signals: Signals, seed: int) -> Signals:
    """The rows that everything but the classifier learns from."""
    most = max(_PRETRAINING_VALUES // math.prod(signals.x.shape[1:]), 2)
    rows = signals.without_wild(np.arange(len(signals)))
    if len(rows) > most:
        rows = np.sort(rows[np.random.default_rng(seed).choice(len(rows), most, replace=False)])
    return signals if len(rows) == len(signals) else signals.subset(rows)


def _shape_features(model: Model, signals: Signals, seed: int) -> None:
    """Fit everything between the encoder and the classifier. No label is read."""
    rows = sample_rows(signals, np.arange(len(signals)), SHAPING_ROWS, seed)
    parts = [model.modality.features(signals.x[chunk]) for chunk in chunks(signals, rows)]
    raw = [np.concatenate(block) for block in zip(*(part.raw for part in parts), strict=True)]
    if raw:
        projection = Projection.fit(raw, model.modality.block_weights, model.modality.whitening)
        model.arrays["projection"] = projection._asdict()
        model.arrays["sketch"] = Sketch.fit(raw, model.modality.block_weights, projection)._asdict()
    if model.modality.propagates:
        features = model.projected(Blocks(raw, np.concatenate([part.ready for part in parts])))
        model.arrays["neighbourhood"] = Neighbourhood.fit(features)._asdict()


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
        learner = model.modality.learner(Labelled(signals, rows, features, targets), model.embed, seed)
        classifier, tested, probabilities = cross_validate(learner, features, label, group, model.modality.doubt, seed)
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
