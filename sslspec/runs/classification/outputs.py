"""What a classification run leaves in its folder besides the model, and the lines that it ends with."""

import dataclasses
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.errors import InputError
from sslspec.evaluation.classification_scores import classification_scores
from sslspec.io.array_conversion import UNKNOWN
from sslspec.io.atomic import open_atomic, plain, write_text
from sslspec.io.signals import Signals
from sslspec.report.classification_page import ClassificationReport, Evaluation, render
from sslspec.runs.classification.classifier import Classifier
from sslspec.runs.classification.predictions import Predictions, classify, write_predictions
from sslspec.runs.classification.recipe import Fitted, HeldOut
from sslspec.runs.classification.rows import map_signals, sample_rows
from sslspec.runs.lifecycle import Outcome
from sslspec.runs.score_tables import protocol_table

_REPORT_DATA = "report.npz"
_MAPPED_ROWS = 1500


def write_run(folder: Path, classifier: Classifier, signals: Signals, fitted: Fitted, title: str, seed: int) -> Outcome:
    metrics, classes = fitted.metrics, classifier.layout.classes
    # The map shows labelled rows first, since only those have a colour.
    mapped = sample_rows(signals, signals.labelled, _MAPPED_ROWS, seed)
    others = sample_rows(signals, np.flatnonzero(signals.label == UNKNOWN), _MAPPED_ROWS - len(mapped), seed)
    mapped = np.concatenate([others, mapped])
    facts = _facts(signals) | {"Labels": f"{metrics.get('labels_used', len(signals.labelled)):,} used"}
    if metrics.get("steps"):
        facts["Pretraining"] = f"{metrics['steps']:,} steps, {metrics['epochs']:g} epochs"
    figures: dict[str, Any] = fitted.figures
    report = ClassificationReport(
        title,
        classes,
        facts,
        _evaluation(signals, fitted.held_out) if fitted.held_out else None,
        table=[_readable(row) for row in metrics.get("results", ())],
        embeddings=map_signals(classifier.model.embed, signals, mapped),
        embedding_classes=signals.label[mapped],
        history=fitted.history,
        **figures,
    )
    metrics = metrics | {"signals": len(signals), "labels": len(signals.labelled)}
    if not classes:
        _save_and_draw(folder, report)
        lines = [
            f"The data has no labels, so the run ends with an encoder, in {folder / 'model'}.",
            f"To choose what to label: sslspec suggest --workdir={folder}",
            f"Report: {folder / 'report.html'}",
        ]
        return Outcome(metrics, lines)
    scores, lines = _write(folder, signals, classify(classifier, signals), report)
    if "accuracy_std" in metrics:
        lines[1] = (
            f"Test accuracy with {metrics['labels_used']:,} labels: {metrics['accuracy']:.3f} "
            f"± {metrics['accuracy_std']:.3f} over the draws of labels."
        )
    lines[1:1] = protocol_table(metrics)
    return Outcome(metrics | {f"estimated_{name}": value for name, value in scores.items()}, lines)


def write_prediction(folder: Path, classifier: Classifier, signals: Signals, title: str) -> Outcome:
    """Where the input has labels among the classifier's classes, the predictions are scored against them."""
    classes, predictions = classifier.layout.classes, classify(classifier, signals)
    position = {name: index for index, name in enumerate(classes)}
    true = np.array([*(position.get(name, UNKNOWN) for name in signals.classes.tolist()), UNKNOWN])[signals.label]
    rows, evaluation = np.flatnonzero(true != UNKNOWN), None
    if rows.size:
        how = f"the {len(rows):,} signals of this input that are labelled with a class of the model"
        snr = None if signals.snr is None else signals.snr[rows]
        evaluation = Evaluation(true[rows], predictions.row_label[rows], how, snr)
    scores, lines = _write(
        folder, signals, predictions, ClassificationReport(title, classes, _facts(signals), evaluation)
    )
    return Outcome(scores | {"signals": len(signals)}, lines)


def redraw(folder: Path) -> list[str]:
    try:
        with np.load(folder / _REPORT_DATA) as file:
            fields: dict[str, Any] = dict(file)
        fields |= json.loads(str(fields.pop("text")))
    except FileNotFoundError:
        raise InputError(f"the run in {folder} has not finished; run its command again to resume it") from None
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder / _REPORT_DATA} is damaged: {error}") from error
    evaluation = {key.partition(".")[2]: fields.pop(key) for key in list(fields) if key.startswith("evaluation.")}
    if "spectra_titles" in fields:
        fields["spectra_titles"] = list(map(str, fields["spectra_titles"]))
    report = ClassificationReport(**fields, evaluation=Evaluation(**evaluation) if evaluation else None)
    write_text(folder / "report.html", render(report))
    return [f"Report: {folder / 'report.html'}"]


def _write(folder: Path, signals: Signals, predictions: Predictions, report: ClassificationReport) -> Outcome:
    write_predictions(folder / "predictions.csv", predictions, signals, list(report.classes))
    decided = predictions.label != UNKNOWN
    predicted, confidence = predictions.label[decided], predictions.confidence[decided]
    _save_and_draw(folder, dataclasses.replace(report, predicted=predicted, confidence=confidence))
    unit = "recording" if all(source.whole for source in signals.sources) else "signal"
    found = np.unique(predicted)
    verdict = (
        f"as {report.classes[found[0]]}" if len(found) == 1 else f"into {len(found)} of {len(report.classes)} classes"
    )
    lines = [f"Classified {len(predicted):,} {unit}{'s' * (len(predicted) != 1)} {verdict}."]
    scores = _scores(report.evaluation) if report.evaluation else {}
    if report.evaluation:
        lines.append(f"Accuracy {scores['accuracy']:.3f}, measured on {report.evaluation.how}.")
    return Outcome(scores, [*lines, f"Predictions: {folder / 'predictions.csv'}", f"Report: {folder / 'report.html'}"])


def _save_and_draw(folder: Path, report: ClassificationReport) -> None:
    """Keep what the page shows, so that it can be drawn again without the data."""
    fields = vars(report) | {"evaluation": None}
    if report.evaluation:
        fields |= {f"evaluation.{name}": value for name, value in vars(report.evaluation).items()}
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    text = {name: value for name, value in fields.items() if name not in arrays and value is not None}
    with open_atomic(folder / _REPORT_DATA) as file:
        np.savez(file, allow_pickle=False, text=np.array(json.dumps(plain(text))), **arrays)
    redraw(folder)


def _evaluation(signals: Signals, held_out: HeldOut) -> Evaluation:
    rows, probabilities = held_out.rows, held_out.probabilities
    true = signals.label[rows]
    if not all(source.whole for source in signals.sources) or len(np.unique(signals.source[rows])) == 1:
        snr = None if signals.snr is None else signals.snr[rows]
        return Evaluation(true, probabilities.argmax(-1), f"{len(rows):,} signals ({held_out.how})", snr)
    # A recording's frames are alike, so counting each would overstate how sure the estimate is.
    recordings, owner = np.unique(np.stack([signals.source[rows], true], axis=1), axis=0, return_inverse=True)
    sums = np.zeros((len(recordings), probabilities.shape[1]))
    np.add.at(sums, owner.ravel(), probabilities)
    return Evaluation(recordings[:, 1], sums.argmax(-1), f"{len(recordings):,} recordings ({held_out.how})")


def _scores(evaluation: Evaluation) -> dict[str, float]:
    return {
        name: round(value, 4) for name, value in classification_scores(evaluation.true, evaluation.predicted).items()
    }


def _facts(signals: Signals) -> dict[str, str]:
    count, channels, length = signals.x.shape
    shape = "radio frames" if signals.kind == "iq" else f"series of {channels} channel{'s' * (channels > 1)}"
    return {"Signals": f"{count:,} {shape}, {length:,} samples long"}


def _readable(row: dict[str, Any]) -> dict[str, Any]:
    """A row of results with each mean and its `_std` in one cell."""
    return {
        name.replace("macro_f1", "macro-F1"): f"{value:.3f} ± {row[f'{name}_std']:.3f}"
        if f"{name}_std" in row
        else value
        for name, value in row.items()
        if not name.endswith("_std")
    }
