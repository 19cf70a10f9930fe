"""The SGSSC paper's evaluation (section 4.1): draw few labels from the training rows, classify the test rows."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from sslspec.evaluation import probes
from sslspec.evaluation.classification_scores import classification_scores
from sslspec.evaluation.splits import Split, draw_labels
from sslspec.io.signals import Signals
from sslspec.ops.vectors import softmax
from sslspec.papers.sgssc import fitting
from sslspec.papers.sgssc.model import PaperModel
from sslspec.runs.classification.recipe import Fitted, HeldOut
from sslspec.runs.classification.rows import map_signals, sample_rows

# For radio frames, 0.1% and 0.5% of the paper's 132,000 training frames.
_PAPER_LABELS = {"iq": (132, 660), "series": (0.01, 0.05)}
_VALIDATION_ROWS = 2048
_logger = logging.getLogger(__name__)


class _Outcome(NamedTuple):
    """One kind of classifier at one amount of labels."""

    model: PaperModel  # of the first draw
    probabilities: np.ndarray  # (test rows, K) of the first draw
    predicted: np.ndarray  # (draws, test rows)
    history: list[dict[str, float]]
    penalty: float | None


def evaluate(config: ConfigDict, model: PaperModel, signals: Signals, split: Split, folder: Path | None) -> Fitted:
    """Score each kind of classifier at each amount of labels. The first kind, with the most labels, is kept."""
    draws = {
        amount: [
            split.train[draw_labels(signals.label[split.train], amount, seed=config.seed * 1000 + repeat)]
            for repeat in range(config.protocol.repeats)
        ]
        for amount in config.protocol.labels or _PAPER_LABELS[signals.kind]
    }
    amounts = sorted(draws, key=lambda amount: len(draws[amount][0]))
    metrics: dict[str, Any] = {}
    table, outcomes = [], {}
    for kind in config.probe.kinds:
        _logger.info("Fitting %d %s classifiers.", len(amounts) * config.protocol.repeats, kind)
        if kind == "finetune":
            found = [_finetuned(config, model, signals, draws[amount], split, folder) for amount in amounts]
        else:
            found = _probed(config, model, kind, signals, [draws[amount] for amount in amounts], split)
        for amount, outcome in zip(amounts, found, strict=True):
            scores = _scores(signals.label[split.test], outcome.predicted)
            suffix = f"{kind}_at_{100 * amount:g}pct" if amount < 1 else f"{kind}_at_{amount:g}"
            metrics |= {f"{name}_{suffix}": value for name, value in scores.items()}
            row = {"classifier": kind, "labels": len(draws[amount][0]), **scores}
            table.append(row if outcome.penalty is None else row | {"penalty": outcome.penalty})
        outcomes[kind] = found[-1]
    kept, labels = outcomes[config.probe.kinds[0]], len(draws[amounts[-1]][0])
    headline = _scores(signals.label[split.test], kept.predicted) | {
        "labels_used": labels,
        "draws": len(kept.predicted),
    }
    sizes = {f"{name}_rows": len(rows) for name, rows in split._asdict().items()}
    held_out = HeldOut(split.test, kept.probabilities, f"the test split, with the first draw of {labels:,} labels")
    return Fitted(kept.model, kept.history, headline | metrics | sizes | {"results": table}, held_out)


def _probed(
    config: ConfigDict, model: PaperModel, kind: str, signals: Signals, draws: list[list[np.ndarray]], split: Split
) -> list[_Outcome]:
    """`draws` holds those of each amount. All their probes are fitted, validated and tested in one pass each."""
    penalties, shape = config.probe.penalties, (len(draws), len(draws[0]), len(config.probe.penalties))
    model = fitting.prepare_probe(config, model, kind, signals, split.train)
    model = fitting.fit_candidates(config, model, signals, [rows for repeats in draws for rows in repeats])
    candidates = np.arange(np.prod(shape)).reshape(shape)
    choices = [(len(penalties) // 2, 1.0)] * len(draws)
    if len(split.validation):
        rows = sample_rows(signals, split.validation, _VALIDATION_ROWS, config.seed)
        scores, label = map_signals(model.logits, signals, rows, axis=1), np.tile(signals.label[rows], shape[1])
        # An amount's draws share one choice, so their validation rows are laid end to end.
        choices = [probes.choose(np.concatenate(scores[amount], axis=1), label) for amount in candidates]
    chosen = np.concatenate([amount[:, best] for amount, (best, _) in zip(candidates, choices, strict=True)])
    model = fitting.keep(model, chosen, np.repeat([temperature for _, temperature in choices], shape[1]))
    tested = np.split(map_signals(model.logits, signals, split.test, axis=1), len(draws))
    return [
        _Outcome(fitting.keep(model, [i * shape[1]]), softmax(scores[0]), scores.argmax(-1), [], penalties[best])
        for i, (scores, (best, _)) in enumerate(zip(tested, choices, strict=True))
    ]


def _finetuned(
    config: ConfigDict, model: PaperModel, signals: Signals, draws: list[np.ndarray], split: Split, folder: Path | None
) -> _Outcome:
    first, history = fitting.finetune(config, model, signals, draws[0], folder)
    probabilities = map_signals(first.probabilities, signals, split.test)
    others = (fitting.finetune(config, model, signals, rows, folder)[0] for rows in draws[1:])
    predicted = [map_signals(other.probabilities, signals, split.test).argmax(-1) for other in others]
    return _Outcome(first, probabilities, np.array([probabilities.argmax(-1), *predicted]), history, None)


def _scores(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """The mean and the standard deviation over the draws."""
    scores = [classification_scores(true, draw) for draw in predicted]
    return {
        name + suffix: round(float(statistic([score[name] for score in scores])), 4)
        for name in scores[0]
        for suffix, statistic in {"": np.mean, "_std": np.std}.items()
    }
