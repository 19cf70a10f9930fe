"""Classify every row, and every IQ recording as a whole, and write `predictions.csv`."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from sslspec.errors import InputError
from sslspec.io.array_conversion import UNKNOWN
from sslspec.io.signals import Signals
from sslspec.io.tables import write_table
from sslspec.runs.classification.classifier import Classifier
from sslspec.runs.classification.rows import chunks

_LINES_AT_ONCE = 1 << 16
_logger = logging.getLogger(__name__)


class Predictions(NamedTuple):
    """One entry for each line of the table, in the order of the sources."""

    source: np.ndarray  # into `Signals.sources`
    position: np.ndarray  # the row within the source; 0 for a whole recording
    label: np.ndarray  # into the classifier's classes; -1 for a recording without a frame
    confidence: np.ndarray
    row_label: np.ndarray  # (N,) unlike the others, for each row of the signals


def classify(classifier: Classifier, signals: Signals) -> Predictions:
    """A recording takes the mean of its frames' probabilities."""
    whole = np.array([source.whole for source in signals.sources])
    sums = np.zeros((len(whole), len(classifier.layout.classes)))
    label, confidence = np.empty(len(signals), np.int32), np.empty(len(signals), np.float32)
    hidden = None if _logger.isEnabledFor(logging.INFO) else True
    with tqdm(desc="Classifying", total=len(signals), unit="signal", disable=hidden, delay=1) as bar:
        for rows in chunks(signals, np.arange(len(signals))):
            probabilities = checked(classifier.model.probabilities(signals.x[rows]))
            label[rows], confidence[rows] = probabilities.argmax(-1), probabilities.max(-1)
            if whole.any():
                np.add.at(sums, signals.source[rows], probabilities)
            bar.update(len(rows))
    recordings, single = np.flatnonzero(whole), ~whole[signals.source]
    frames = np.bincount(signals.source, minlength=len(whole))[recordings]
    columns = (
        (signals.source[single], recordings),
        (signals.index[single], np.zeros_like(recordings)),
        (label[single], np.where(frames > 0, sums[recordings].argmax(-1), UNKNOWN)),
        (confidence[single], sums[recordings].max(-1) / np.where(frames > 0, frames, np.nan)),
    )
    order = np.argsort(np.concatenate(columns[0]), kind="stable")
    source, position, line_label, line_confidence = (np.concatenate(column)[order] for column in columns)
    return Predictions(source, position, line_label, line_confidence, label)


def checked(probabilities: np.ndarray) -> np.ndarray:
    if not np.isfinite(probabilities).all():
        raise InputError("some signals are so far outside the range of the training data that the model overflows")
    return probabilities


def write_predictions(path: Path, predictions: Predictions, signals: Signals, classes: list[str]) -> None:
    names, labels = np.array([source.name for source in signals.sources], object), np.array([*classes, ""], object)

    def parts() -> Iterator[dict[str, Any]]:
        for start in range(0, len(predictions.source), _LINES_AT_ONCE):
            lines = slice(start, start + _LINES_AT_ONCE)
            yield {
                "source": names[predictions.source[lines]],
                "index": predictions.position[lines],
                "label": labels[predictions.label[lines]],
                "confidence": predictions.confidence[lines].round(4),
            }

    write_table(path, parts())
