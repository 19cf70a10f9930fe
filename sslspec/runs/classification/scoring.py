"""Compare predictions with labels, counting what the user counts: a file of IQ samples is one, whatever it holds."""

import numpy as np

from sslspec.evaluation.classification_scores import classification_scores
from sslspec.io.array_conversion import UNKNOWN
from sslspec.io.signals import Signals
from sslspec.report.classification_page import Evaluation, listed
from sslspec.runs.classification.predictions import Predictions, mean_by
from sslspec.runs.classification.recipe import HeldOut


def count(signals: Signals, rows: np.ndarray | None = None) -> int:
    """How many signals these rows are, or all: for IQ recordings, how many files."""
    if not signals.of_recordings:
        return len(signals if rows is None else rows)
    return len(signals.sources) if rows is None else len(np.unique(signals.source[rows]))


def counted(signals: Signals, number: int) -> str:
    return f"{number:,} {'recording' if signals.of_recordings else 'signal'}{'s' * (number != 1)}"


def evaluate_held_out(signals: Signals, held_out: HeldOut) -> Evaluation:
    rows, probabilities = held_out.rows, held_out.probabilities
    return _evaluation(signals, rows, signals.label[rows], probabilities.argmax(-1), probabilities, f"({held_out.how})")


def evaluate_predictions(signals: Signals, predictions: Predictions, classes: list[str]) -> Evaluation | None:
    true = signals.labels_among(classes)
    if not (rows := np.flatnonzero(true != UNKNOWN)).size:
        return None
    probabilities = None if predictions.probabilities is None else predictions.probabilities[rows]
    how = "of this input with a label that is a class of the model"
    return _evaluation(signals, rows, true[rows], predictions.rows.label[rows], probabilities, how)


def scores_of(evaluation: Evaluation) -> dict[str, float]:
    scores = classification_scores(evaluation.true, evaluation.predicted)
    return {name: round(value, 4) for name, value in scores.items()}


def accuracy_line(evaluation: Evaluation, classes: list[str]) -> str:
    untested = [name for index, name in enumerate(classes) if index not in evaluation.true]
    line = f"Accuracy {np.mean(evaluation.true == evaluation.predicted):.3f}, measured on {evaluation.how}."
    return f"{line} Not tested: {listed(untested)}." if untested else line


def _evaluation(
    signals: Signals,
    rows: np.ndarray,
    true: np.ndarray,
    predicted: np.ndarray,
    probabilities: np.ndarray | None,
    how: str,
) -> Evaluation:
    if not signals.of_recordings or probabilities is None:
        snr = None if signals.snr is None else signals.snr[rows]
        return Evaluation(true, predicted, f"{counted(signals, len(rows))} {how}", snr)
    files, first, owner = np.unique(signals.source[rows], return_index=True, return_inverse=True)
    if (true != true[first][owner]).any():  # annotations of several classes in one file
        parts = "frames" if signals.kind == "iq" else "transmissions"
        return Evaluation(true, predicted, f"{len(rows):,} {parts} of {counted(signals, len(files))} {how}")
    predicted = mean_by(owner, probabilities, len(files)).argmax(-1)
    return Evaluation(true[first], predicted, f"{counted(signals, len(files))} {how}")
