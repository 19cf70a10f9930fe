"""The recipe of the SGSSC paper and its comparison methods: pretrain an encoder, then fit a classifier on it."""

import dataclasses
import functools
import logging
from pathlib import Path
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from sslspec.errors import InputError
from sslspec.evaluation import probes
from sslspec.evaluation.splits import Split, split_rows
from sslspec.io.array_conversion import LazyRows
from sslspec.io.examples import ArrayExamples, Examples, ExampleView
from sslspec.io.saved_model import SavedModel
from sslspec.io.signals import Signals
from sslspec.methods import build_method
from sslspec.methods.sgssc import Sgssc
from sslspec.models import build_encoder
from sslspec.ops.spectra import magnitudes
from sslspec.papers.preflight import check_encoder, check_pair
from sslspec.papers.sgssc import fitting
from sslspec.papers.sgssc.model import PaperModel, Standardiser, check_attention, scaled
from sslspec.runs.classification.recipe import Fitted
from sslspec.runs.classification.rows import sample_rows
from sslspec.runs.components import NO_PRETRAINING
from sslspec.runs.training_context import TrainingContext
from sslspec.training.embedding import init_encoder

_SCALING_ROWS = 4096
_ATTENTION_ROWS = 256
_SPECTRA = 6
_logger = logging.getLogger(__name__)

restore = PaperModel.restore


def prepare(config: ConfigDict, signals: Signals) -> Examples:
    from sslspec.data_builders.signals import signal_examples

    return signal_examples(signals)


def fit(config: ConfigDict, signals: Signals, context: TrainingContext) -> Fitted:
    _check(config, signals)
    if context.pretrained:
        _check_pretrained(context.pretrained, signals)
    split = _protocol_split(config, signals)
    rows = signals.without_wild(np.arange(len(signals)) if split is None else split.train)
    pretrained = _pretrain(config, signals, rows, context)
    assert isinstance(pretrained.model, PaperModel)
    if not signals.labelled.size:
        return pretrained
    fitted = _fit_classifier(config, pretrained.model, signals, split, context.training_folder)
    return dataclasses.replace(
        fitted,
        history=pretrained.history or fitted.history,
        metrics=fitted.metrics | pretrained.metrics,
        figures=fitted.figures | pretrained.figures,
    )


def refit(config: ConfigDict, saved: SavedModel, signals: Signals) -> Fitted:
    if not signals.labelled.size:
        return Fitted(restore(saved), [], {})
    return _fit_classifier(config, restore(saved), signals, None, None)


def _pretrains(config: ConfigDict) -> bool:
    return config.method.name != NO_PRETRAINING and config.train.epochs != 0


def _check(config: ConfigDict, signals: Signals) -> None:
    """Refuse before pretraining what would only fail after it."""
    fitting.check_settings(config)
    model, shape = config.model.to_dict(), signals.x.shape[1:]
    encoded = check_encoder(model, shape)
    if config.method.name == "supervised":
        raise InputError("labels never reach pretraining; for the supervised baseline use --config=baseline:supervised")
    if _pretrains(config):
        check_pair(config.method.to_dict(), model, shape)
    kinds = config.probe.kinds if len(signals.labelled) == len(signals) else config.probe.kinds[:1]
    if signals.labelled.size and "attention" in kinds:
        check_attention(encoded)


def _check_pretrained(saved: SavedModel, signals: Signals) -> None:
    """The encoder has weights for each channel and each position."""
    if saved.settings["job"] != "classification":
        raise InputError("--config.pretrained names a clustering run; give one that learnt from signals")
    shape = saved.settings["signals"]["channels"], saved.settings["signals"]["length"]
    if shape != signals.x.shape[1:]:
        raise InputError(
            f"the pretrained encoder takes signals of shape {shape} (channels, samples), not {signals.x.shape[1:]}"
        )


def _protocol_split(config: ConfigDict, signals: Signals) -> Split | None:
    """The paper's split, if every row has a label and some can be set aside. Otherwise all labels are for fitting."""
    if config.protocol.repeats < 0 or not all(isinstance(n, int | float) and n > 0 for n in config.protocol.labels):
        raise InputError("protocol.labels takes counts or fractions above 0, and protocol.repeats cannot be negative")
    if len(signals.labelled) < len(signals) or not config.protocol.repeats:
        return None
    split = split_rows(signals.label, signals.group, seed=config.seed)
    if len(split.test) and len(np.unique(signals.label[split.train])) > 1:
        _logger.info(
            "Every row has a label, so this run follows the paper's protocol and uses few of them; "
            "--config.protocol.repeats=0 uses them all."
        )
        return split
    _logger.warning("There are too few rows or groups to set a test set aside, so every label is used for fitting.")
    return None


def _pretrain(config: ConfigDict, signals: Signals, rows: np.ndarray, context: TrainingContext) -> Fitted:
    """Learn the scaling and the encoder from `rows`, without their labels."""
    from sslspec.runs.pretraining import pretrain, pretrained_variables

    spec, channels = config.model.to_dict(), None
    if signals.kind == "series":
        sample = signals.x[sample_rows(signals, rows, _SCALING_ROWS, config.seed)]
        channels = Standardiser.of(*(f(sample, axis=(0, 2), dtype=np.float64)[:, None] for f in (np.mean, np.std)))
    encoder, first = build_encoder(spec), scaled(signals.x[rows[:1]], channels)
    if not _pretrains(config):
        variables = pretrained_variables(spec, context) or init_encoder(encoder, first, config.seed)
        gain = context.pretrained.settings.get("gain", 1.0) if context.pretrained else 1.0  # `classify` has none
        model = PaperModel(spec, variables, channels, gain)
        return Fitted(model, [], _encoder_costs(model, first))
    base = (
        prepare(config, signals)
        if context.training_folder or isinstance(signals.x, LazyRows)
        else ArrayExamples(x=signals.x)
    )
    _, trained = pretrain(config, ExampleView(base, rows, lambda batch: {"x": scaled(batch["x"], channels)}), context)
    method = build_method(config.method.to_dict(), encoder)
    gain = 1 - method.mask_ratio if isinstance(method, Sgssc) else 1.0
    model = PaperModel(spec, trained.encoder_variables, channels, gain)
    loss = functools.partial(method.apply, rngs={"views": jax.random.key(0)}, mutable=True)
    size = min(config.train.batch_size, len(rows))
    flops = _flops(loss, trained.variables, {"x": first.repeat(size, axis=0)})
    metrics = trained.summary | _encoder_costs(model, first) | {"pretraining_flops": flops and flops // size}
    figures = _spectra(method, trained.variables, model, signals, rows) if isinstance(method, Sgssc) else {}
    return Fitted(model, trained.history, metrics, figures=figures)


def _fit_classifier(
    config: ConfigDict, model: PaperModel, signals: Signals, split: Split | None, folder: Path | None
) -> Fitted:
    if split is not None:
        from sslspec.papers.sgssc.protocol import evaluate

        fitted = evaluate(config, model, signals, split, folder)
    elif config.probe.kinds[0] == "finetune":
        fitted = Fitted(*fitting.finetune(config, model, signals, signals.labelled, folder), {})
    else:
        _logger.info("Fitting the classifier on %s labels.", f"{len(signals.labelled):,}")
        model, held_out, penalty = fitting.fit_cross_validated(config, model, signals)
        fitted = Fitted(model, [], {"penalty": penalty}, held_out)
    assert isinstance(fitted.model, PaperModel) and fitted.model.probes is not None
    metrics = fitted.metrics | {"classifier_parameters": _size(fitted.model.probes)}
    if fitted.model.kind != "attention":
        return dataclasses.replace(fitted, metrics=metrics)
    x = signals.x[sample_rows(signals, signals.labelled, _ATTENTION_ROWS, config.seed)]
    weights = probes.attention(fitted.model.probes, fitted.model.features(x))[0].mean(0)
    assert fitted.model.standardiser is not None
    weights = weights.reshape(fitted.model.standardiser.mean.shape[:2])
    metrics["attention_by_layer"] = weights.mean(1, np.float64).round(3)
    return dataclasses.replace(fitted, metrics=metrics, figures={"attention": weights})


def _spectra(
    method: Sgssc, variables: Any, model: PaperModel, signals: Signals, rows: np.ndarray
) -> dict[str, np.ndarray]:
    """True and predicted magnitudes of a few rows' first spectrum: of different classes, and at the best SNR."""
    if signals.snr is not None:
        rows = rows[np.argsort(-signals.snr[rows], kind="stable")]
    one_of_each = rows[np.sort(np.unique(signals.label[rows], return_index=True)[1])]
    rows = (one_of_each if len(one_of_each) > 1 else rows)[:_SPECTRA]
    predict = jax.jit(functools.partial(method.apply, method=Sgssc.spectra))
    both = predict(variables, scaled(signals.x[rows], model.channels), rngs={"views": jax.random.key(0)})
    both = tuple(map(magnitudes, both)) if method.target == "complex" else both
    true, predicted = np.fft.fftshift(np.array(both)[..., 0], axes=-1)
    names = np.append(signals.classes, "unlabelled")[signals.label[rows]]
    snr = np.full(len(rows), np.nan) if signals.snr is None else signals.snr[rows]
    titles = [name + ("" if np.isnan(db) else f", {db:g} dB") for name, db in zip(names, snr, strict=True)]
    return {"true_spectra": true, "predicted_spectra": predicted, "spectra_titles": np.array(titles)}


def _encoder_costs(model: PaperModel, row: np.ndarray) -> dict[str, int | None]:
    forward = functools.partial(build_encoder(model.spec).apply, train=False)
    return {
        "encoder_parameters": _size(model.variables["params"]),
        "encoder_flops": _flops(forward, model.variables, row),
    }


def _flops(function: Any, *arguments: Any) -> int | None:
    """XLA's count for one call, in which a multiply-add is two. Not every backend gives one."""
    with jax.default_matmul_precision("highest"):  # or conversions to bfloat16 would count, on some machines only
        costs = jax.jit(function).lower(*arguments).cost_analysis()
    return int(costs["flops"]) if costs else None


def _size(tree: Any) -> int:
    return sum(leaf.size for leaf in jax.tree.leaves(tree))
