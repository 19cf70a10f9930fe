"""From a pretrained encoder and labels to classifiers: probes on its frozen features, or fine-tuning of the whole."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict
from numpy.typing import ArrayLike

from sslspec.errors import InputError
from sslspec.evaluation import probes
from sslspec.evaluation.splits import FOLDS, partition
from sslspec.io.examples import ArrayExamples, ExampleView
from sslspec.io.fingerprint import fingerprint
from sslspec.io.signals import Signals
from sslspec.methods.supervised import Supervised
from sslspec.models import build_encoder
from sslspec.ops.vectors import softmax
from sslspec.papers.sgssc.model import PaperModel
from sslspec.runs.classification.recipe import HeldOut
from sslspec.runs.classification.rows import chunks, map_signals, sample_rows
from sslspec.training.settings import TrainSettings

KINDS = ("attention", "linear", "finetune")
_KEPT_FEATURE_BYTES = 512 << 20
_STANDARDISING_ROWS = 1024
_CROSS_VALIDATED_ROWS = 4000


def check_settings(config: ConfigDict) -> None:
    if not config.probe.kinds or not set(config.probe.kinds) <= set(KINDS):
        raise InputError(f"probe.kinds is {','.join(config.probe.kinds)!r}; choose from {', '.join(KINDS)}")
    _probe_settings(config)
    _finetune_settings(config)


def prepare_probe(config: ConfigDict, model: PaperModel, kind: str, signals: Signals, rows: np.ndarray) -> PaperModel:
    """Standardise the features on `rows`, whose labels play no part."""
    return model.for_probe(kind, signals.x[sample_rows(signals, rows, _STANDARDISING_ROWS, config.seed)])


def fit_candidates(config: ConfigDict, model: PaperModel, signals: Signals, draws: Sequence[np.ndarray]) -> PaperModel:
    """Give `model` a probe for each draw of rows and each penalty, in that order."""
    features = _feature_source(model, signals, np.unique(np.concatenate(draws)))
    settings = _probe_settings(config)
    fitted = probes.fit_probes(features, signals.label, draws, len(signals.classes), settings, config.seed)
    return dataclasses.replace(model, probes=fitted)


def keep(model: PaperModel, index: ArrayLike, temperature: ArrayLike = 1) -> PaperModel:
    assert model.probes is not None
    return dataclasses.replace(model, probes=probes.select(model.probes, np.asarray(index), temperature))


def finetune(
    config: ConfigDict, model: PaperModel, signals: Signals, rows: np.ndarray, folder: Path | None
) -> tuple[PaperModel, list[dict[str, float]]]:
    """Train the whole encoder on the labels of `rows`, for at least one pass. Also gives the loop's history.

    Each draw of rows has checkpoints of its own within the run's `folder`.
    """
    from sslspec.training.loop import train

    def read(batch: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {"x": model.inputs(signals.x[batch["row"]]), "label": signals.label[batch["row"]]}

    method = Supervised(build_encoder(model.spec), len(signals.classes))
    examples = ExampleView(ArrayExamples(row=rows), transform=read)
    settings = _finetune_settings(config)
    settings = dataclasses.replace(settings, steps=max(settings.steps, -(-len(rows) // settings.batch_size)))
    folder = folder and folder / "finetuning" / fingerprint(rows.tolist())
    trained = train(method, examples, settings, seed=config.seed, folder=folder, pretrained=model.variables)
    probe = probes.linear_probe(**trained.variables["params"]["classifier"], seen=signals.label[rows])
    return PaperModel(model.spec, trained.encoder_variables, model.channels, model.gain, probes=probe), trained.history


def fit_cross_validated(
    config: ConfigDict, model: PaperModel, signals: Signals
) -> tuple[PaperModel, HeldOut | None, float]:
    """Fit the first kind of probe on every label, with the penalty that cross-validation finds best."""
    rows, label, count = signals.labelled, signals.label, len(config.probe.penalties)
    folds = partition(
        label[rows], None if signals.group is None else signals.group[rows], [1] * FOLDS, seed=config.seed
    )
    draws, tests = [rows], []
    for fold in folds:
        rest = np.delete(rows, fold)
        # A row whose class has no other label could only be wrong, which says nothing of the final classifier.
        test = rows[fold][np.isin(label[rows[fold]], label[rest])]
        if len(test) and len(np.unique(label[rest])) > 1:
            draws.append(rest)
            tests.append(sample_rows(signals, test, _CROSS_VALIDATED_ROWS // FOLDS, config.seed))
    model = prepare_probe(config, model, config.probe.kinds[0], signals, np.arange(len(signals)))
    model = fit_candidates(config, model, signals, draws)
    if not tests:
        return keep(model, [count // 2]), None, config.probe.penalties[count // 2]
    parts = [
        map_signals(keep(model, np.arange(count) + draw * count).logits, signals, test, axis=1)
        for draw, test in enumerate(tests, start=1)
    ]
    tested, scores = np.concatenate(tests), np.concatenate(parts, axis=1)
    best, temperature = probes.choose(scores, label[tested])
    held_out = HeldOut(tested, softmax(scores[best] / temperature), f"{len(tests)}-fold cross-validation")
    return keep(model, [best], temperature), held_out, config.probe.penalties[best]


def _feature_source(model: PaperModel, signals: Signals, rows: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Features by row. The rising `rows` are encoded once if their features fit in memory, and otherwise on demand."""
    first = model.features(signals.x[rows[:1]])
    if first.nbytes * len(rows) > _KEPT_FEATURE_BYTES:
        return lambda wanted: map_signals(model.features, signals, wanted)
    kept = np.empty((len(rows), *first.shape[1:]), np.float32)
    for part in chunks(signals, np.arange(len(rows))):
        kept[part] = model.features(signals.x[rows[part]])
    return lambda wanted: kept[np.searchsorted(rows, wanted)]


def _probe_settings(config: ConfigDict) -> probes.ProbeSettings:
    return probes.ProbeSettings(**{key: value for key, value in config.probe.items() if key != "kinds"})


def _finetune_settings(config: ConfigDict) -> TrainSettings:
    return TrainSettings(**config.finetune, checkpoint_seconds=config.train.checkpoint_seconds)
