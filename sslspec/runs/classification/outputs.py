"""What a classification run leaves in its folder besides the model, and the lines that it ends with."""

import dataclasses
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.errors import InputError
from sslspec.io.array_conversion import UNKNOWN
from sslspec.io.atomic import open_atomic, plain, write_text
from sslspec.io.signals import Signals
from sslspec.report.classification_page import ClassificationReport, Evaluation, listed, render
from sslspec.runs.classification import scoring
from sslspec.runs.classification.classifier import Classifier
from sslspec.runs.classification.least_sure import least_sure
from sslspec.runs.classification.predictions import (
    Predictions,
    Verdicts,
    classify,
    write_box_predictions,
    write_predictions,
)
from sslspec.runs.classification.recipe import Fitted
from sslspec.runs.classification.rows import map_signals, sample_rows
from sslspec.runs.folder import model_of
from sslspec.runs.lifecycle import Outcome
from sslspec.runs.score_tables import protocol_table

_REPORT_DATA = "report.npz"
_BOX_TABLE = "box_predictions.csv"
_MAPPED_ROWS = 1500


def write_run(folder: Path, classifier: Classifier, signals: Signals, fitted: Fitted, title: str, seed: int) -> Outcome:
    metrics, classes = fitted.metrics, classifier.layout.classes
    # The map shows labelled rows first, since only those have a colour.
    mapped = sample_rows(signals, signals.labelled, _MAPPED_ROWS, seed)
    others = sample_rows(signals, np.flatnonzero(signals.label == UNKNOWN), _MAPPED_ROWS - len(mapped), seed)
    mapped = np.concatenate([others, mapped])
    labels = scoring.count(signals, signals.labelled)
    used = labels if signals.of_recordings else metrics.get("labels_used", labels)
    facts = _facts(signals) | {"Labels": f"{used:,} used"}
    if metrics.get("steps"):
        facts["Pretraining"] = f"{metrics['steps']:,} steps, {metrics['epochs']:g} epochs"
    figures: dict[str, Any] = fitted.figures
    report = ClassificationReport(
        title,
        classes,
        facts,
        scoring.evaluate_held_out(signals, fitted.held_out) if fitted.held_out else None,
        table=[_readable(row) for row in metrics.get("results", ())],
        embeddings=map_signals(classifier.model.embed, signals, mapped),
        embedding_classes=signals.label[mapped],
        history=fitted.history,
        **figures,
    )
    metrics = metrics | {"signals": scoring.count(signals), "labels": labels}
    if not classes:
        for name in ("predictions.csv", _BOX_TABLE):  # of labels that have since been cleared
            (folder / name).unlink(missing_ok=True)
        _save_and_draw(folder, report)
        lines = [
            f"The data has no labels, so the run ends with an encoder, in {folder / 'model'}.",
            f"To choose what to label: sslspec suggest --workdir={folder}",
            f"Report: {folder / 'report.html'}",
        ]
        return Outcome(metrics, lines)
    (totals, lines), scores = _write(folder, classifier, signals, classify(classifier, signals), report), {}
    if report.evaluation:
        scores = scoring.scores_of(report.evaluation)
    else:
        lines.insert(1, f"Not tested: {listed(classes)}. That takes labels on two separate signals of a class.")
    if "accuracy_std" in metrics:
        lines[1] = (
            f"Test accuracy with {metrics['labels_used']:,} labels: {metrics['accuracy']:.3f} "
            f"± {metrics['accuracy_std']:.3f} over the draws of labels."
        )
    lines[1:1] = protocol_table(metrics)
    return Outcome(metrics | totals | {f"estimated_{name}": value for name, value in scores.items()}, lines)


def write_prediction(folder: Path, classifier: Classifier, signals: Signals, title: str) -> Outcome:
    """Where the input has labels among the classifier's classes, the predictions are scored against them."""
    classes, predictions = classifier.layout.classes, classify(classifier, signals)
    evaluation, model = scoring.evaluate_predictions(signals, predictions, classes), model_of(folder)
    report = ClassificationReport(
        title, classes, _facts(signals) | ({"Model": model.name} if model else {}), evaluation
    )
    totals, lines = _write(folder, classifier, signals, predictions, report)
    return Outcome((scoring.scores_of(evaluation) if evaluation else {}) | totals, lines)


def redraw(folder: Path) -> list[str]:
    write_text(folder / "report.html", render(load_report(folder)))
    return [f"Report: {folder / 'report.html'}"]


def load_report(folder: Path) -> ClassificationReport:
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
    return ClassificationReport(**fields, evaluation=Evaluation(**evaluation) if evaluation else None)


def _write(
    folder: Path, classifier: Classifier, signals: Signals, predictions: Predictions, report: ClassificationReport
) -> Outcome:
    classes, (label, confidence, unfamiliar) = classifier.layout.classes, predictions.lines
    write_predictions(folder / "predictions.csv", predictions, signals, classes)
    decided, found = label != UNKNOWN, np.unique(label[label != UNKNOWN])
    verdict = f"as {classes[found[0]]}" if len(found) == 1 else f"into {len(found)} of {len(classes)} classes"
    lines = [f"Classified {scoring.counted(signals, int(decided.sum()))} {verdict}."]
    if report.evaluation:
        lines.append(scoring.accuracy_line(report.evaluation, classes))
    strangers, facts = int(unfamiliar.sum()), dict(report.facts)
    if classifier.familiarity:
        facts["Unfamiliar"] = f"{strangers:,} of {len(label):,}"
        lines.append(f"Unfamiliar, as like no labelled class: {facts['Unfamiliar']}.")
    else:
        lines.append("This model is of release 0.1 and marks nothing as unfamiliar; `sslspec refit` renews it.")
    shown = {"facts": facts, "predicted": label[decided], "confidence": confidence[decided]}
    _save_and_draw(folder, dataclasses.replace(report, **shown, least_sure=least_sure(predictions, signals, classes)))
    if signals.boxes is not None:
        write_box_predictions(folder / _BOX_TABLE, predictions, signals, classes)
        lines.append(f"By transmission: {_tally(predictions.rows, classes)}. Each one's label: {folder / _BOX_TABLE}")
    lines += [f"Predictions: {folder / 'predictions.csv'}", f"Report: {folder / 'report.html'}"]
    return Outcome({"signals": len(label), "unfamiliar": strangers}, lines)


def _tally(verdicts: Verdicts, classes: list[str]) -> str:
    """Such as "12 doorbell, 3 tyre; 2 unfamiliar". One label cannot describe a recording of several devices."""
    counts = np.bincount(verdicts.label[~verdicts.unfamiliar], minlength=len(classes))
    heard = [f"{counts[at]:,} {classes[at]}" for at in np.argsort(-counts, kind="stable") if counts[at]]
    return "; ".join(filter(None, [listed(heard), f"{verdicts.unfamiliar.sum():,} unfamiliar"]))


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


def _facts(signals: Signals) -> dict[str, str]:
    if signals.of_recordings:
        return {"Signals": scoring.counted(signals, scoring.count(signals))}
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
