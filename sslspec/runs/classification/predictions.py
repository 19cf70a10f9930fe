"""Classify every row, and every IQ recording as a whole, and write the tables of predictions."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sslspec.io.array_conversion import UNKNOWN
from sslspec.io.clock import time_texts
from sslspec.io.progress import ProgressBar
from sslspec.io.signals import Signals
from sslspec.io.tables import write_table
from sslspec.runs.classification.classifier import Classifier
from sslspec.runs.classification.rows import chunks

_LINES_AT_ONCE = 1 << 16


class Verdicts(NamedTuple):
    label: np.ndarray  # into the classifier's classes; -1 for a recording without a signal
    confidence: np.ndarray
    unfamiliar: np.ndarray

    def columns(self, at: Any, classes: list[str]) -> dict[str, np.ndarray]:
        return {
            "label": np.array([*classes, ""], object)[self.label[at]],
            "confidence": self.confidence[at].round(4),
            "unfamiliar": self.unfamiliar[at],
        }


class Predictions(NamedTuple):
    source: np.ndarray  # for each line of the table, into `Signals.sources` and in their order
    position: np.ndarray  # the line's row within the source; 0 for a whole recording
    lines: Verdicts
    rows: Verdicts  # for each row of the signals
    probabilities: np.ndarray | None  # (N, K), kept only for the rows of recordings


def classify(classifier: Classifier, signals: Signals) -> Predictions:
    """A recording takes the mean of its main rows' probabilities, and is unfamiliar if most of them are."""
    whole = np.array([source.whole for source in signals.sources])
    rows = Verdicts(*(np.empty(len(signals), dtype) for dtype in (np.int32, np.float32, bool)))
    kept = np.empty((len(signals), len(classifier.layout.classes)), np.float32) if whole.any() else None
    with ProgressBar(desc="Classifying", total=len(signals), bar_format="{l_bar}{bar}| {remaining}", delay=1) as bar:
        for at in chunks(signals, np.arange(len(signals))):
            probabilities, rows.unfamiliar[at] = classifier.assess(signals.x[at])
            rows.label[at], rows.confidence[at] = probabilities.argmax(-1), probabilities.max(-1)
            if kept is not None:
                kept[at] = probabilities
            bar.update(len(at))
    if kept is None:
        order = np.argsort(signals.source, kind="stable")
        lines = Verdicts(*(column[order] for column in rows))
        return Predictions(signals.source[order], signals.index[order], lines, rows, None)
    mean, unfamiliar = (
        mean_by(signals.source[signals.main], values[signals.main], len(whole))
        for values in (kept, rows.unfamiliar[:, None])
    )
    label = np.where(np.isnan(mean[:, 0]), UNKNOWN, mean.argmax(-1))
    lines = Verdicts(label, mean.max(-1), (label == UNKNOWN) | (unfamiliar[:, 0] > 0.5))
    return Predictions(np.arange(len(whole)), np.zeros(len(whole), int), lines, rows, kept)


def mean_by(owner: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The mean (count, K) of the `values` (n, K) of each `owner`; NaN for one that has none."""
    sums, sizes = np.zeros((count, values.shape[1])), np.bincount(owner, minlength=count)
    np.add.at(sums, owner, values)
    return sums / np.where(sizes > 0, sizes, np.nan)[:, None]


def write_predictions(path: Path, predictions: Predictions, signals: Signals, classes: list[str]) -> None:
    names = np.array([source.name for source in signals.sources], object)

    def parts() -> Iterator[dict[str, Any]]:
        for start in range(0, len(predictions.source), _LINES_AT_ONCE):
            at = slice(start, start + _LINES_AT_ONCE)
            place = {"source": names[predictions.source[at]], "index": predictions.position[at]}
            yield place | predictions.lines.columns(at, classes)

    write_table(path, parts())


def write_box_predictions(path: Path, predictions: Predictions, signals: Signals, classes: list[str]) -> None:
    """A line for each transmission."""
    assert signals.boxes is not None
    boxes, names = signals.boxes, np.array([source.name for source in signals.sources], object)
    times = {name: time_texts(boxes[name].round(6), boxes["dated"], "UTC") for name in ("time_start", "time_stop")}
    place = {
        name: boxes[name].round(digits) for name, digits in (("freq_low_hz", 0), ("freq_high_hz", 0), ("snr_db", 1))
    }
    verdicts = predictions.rows.columns(slice(None), classes)
    origin = {"source": names[signals.source], "index": signals.index}
    write_table(path, origin | verdicts | times | place | {"main": boxes["main"]})
