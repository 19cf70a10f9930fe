"""The page of a classification run."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sslspec.evaluation.classification_scores import classification_scores
from sslspec.report import figures
from sslspec.report.embedding_map import embedding_map
from sslspec.report.figures import Figure
from sslspec.report.page import Section, render_page, section

_Z_95 = 1.959964
_NAMED_CONFUSIONS = 5
_MOST_LISTED = 30
_MAX_SNR_POINTS = 40
_MAX_MAPPED = 2048


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """Predictions for labelled rows that the classifier was not fitted on."""

    true: np.ndarray  # int (n,): indices into `classes`
    predicted: np.ndarray  # int (n,)
    how: str  # completes "Measured on ...", such as "the 4,400 test frames"
    snr_db: np.ndarray | None = None  # (n,)


@dataclasses.dataclass(frozen=True)
class ClassificationReport:
    """What a run has to show. The page leaves out each part that is not given."""

    title: str
    classes: Sequence[str] = ()
    facts: Mapping[str, str] = dataclasses.field(default_factory=dict)  # such as {"Labels": "132 of 26,400"}
    evaluation: Evaluation | None = None
    table: Sequence[Mapping[str, str | float]] = ()  # further results, a row each, with the keys as headings
    predicted: np.ndarray | None = None  # int (N,): the class of every row that was classified
    confidence: np.ndarray | None = None  # (N,)
    true_spectra: np.ndarray | None = None  # (examples, bins): magnitudes, lowest frequency first
    predicted_spectra: np.ndarray | None = None  # likewise
    spectra_titles: Sequence[str] = ()
    attention: np.ndarray | None = None  # (layers, tokens): mean weights
    embeddings: np.ndarray | None = None  # (M, D): a sample of a few thousand rows at most
    embedding_classes: np.ndarray | None = None  # int (M,), -1 where unknown
    history: Sequence[Mapping[str, float]] = ()  # the training loop's
    least_sure: Sequence[Mapping[str, Any]] = ()  # predictions, each with its packed signal


def render(report: ClassificationReport, labelling: bool = False) -> str:
    """With `labelling`, the page asks its server for signals to label."""
    evaluation = report.evaluation if report.evaluation and len(report.evaluation.true) else None
    classes = [str(name) for name in report.classes]
    return render_page(
        report.title,
        report.facts,
        [
            *([_accuracy(evaluation, classes)] if evaluation else []),
            section("Results", [figures.table("Each way to classify", report.table)] if report.table else []),
            section("Predictions", _predictions(report, classes)),
            section(
                "What the encoder has learnt",
                [*_map(report, classes), *_attention(report), *_spectra(report)],
                folded=True,
            ),
            section("Training", figures.training_curves(report.history), folded=True),
        ],
        "classification/classification.html",
        {"least_sure": list(report.least_sure)},
        served=labelling,
    )


def listed(names: Sequence[str], separator: str = ", ") -> str:
    more = len(names) - _MOST_LISTED
    return separator.join(names[:_MOST_LISTED]) + f" and {more:,} more" * (more > 0)


def wilson_interval(right: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The 95% interval of a share, which holds near 0 and 1 and for a few rows too."""
    centre, total = right + _Z_95**2 / 2, count + _Z_95**2
    half = _Z_95 * np.sqrt(right * (count - right) / count + _Z_95**2 / 4)
    return (centre - half) / total, (centre + half) / total


def _accuracy(evaluation: Evaluation, classes: list[str]) -> Section:
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (evaluation.true, evaluation.predicted), 1)
    scores = classification_scores(evaluation.true, evaluation.predicted)
    low, high = wilson_interval(np.trace(counts), counts.sum())
    with np.errstate(invalid="ignore"):
        shares = 100 * counts / counts.sum(1, keepdims=True)
    text = (
        f"Accuracy is {scores['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%}, if rows are independent), and "
        f"macro-F1 {scores['macro_f1']:.3f}. Measured on {evaluation.how}. Always guessing the commonest class would "
        f"score {counts.sum(1).max() / counts.sum():.1%}. {_confusions(counts, shares, classes)}"
    )
    matrix = figures.matrix("Confusion matrix", "Predicted", "True", "% of the true class", classes, shares)
    by_class = figures.bars("Accuracy by class", "% right", classes, np.diag(shares))
    return section("Accuracy", [matrix, by_class, *_by_snr(evaluation)], text)


def _confusions(counts: np.ndarray, shares: np.ndarray, classes: list[str]) -> str:
    wrong = np.nan_to_num(shares) * (1 - np.eye(len(classes)))
    worst = zip(*np.unravel_index(np.argsort(-wrong, None, "stable")[:_NAMED_CONFUSIONS], wrong.shape), strict=True)
    pairs = [
        f"{classes[true]} taken for {classes[found]} ({counts[true, found]:,} of {counts[true].sum():,})"
        for true, found in worst
        if wrong[true, found]
    ]
    confused = f"Most confused: {'; '.join(pairs)}." if pairs else ""
    if untested := [name for name, count in zip(classes, counts.sum(1), strict=True) if not count]:
        return f"{confused} Not tested, for want of labels to hold out: {listed(untested)}.".lstrip()
    return confused or "No class was taken for another."


def _by_snr(evaluation: Evaluation) -> list[Figure]:
    if evaluation.snr_db is None or not (known := np.isfinite(evaluation.snr_db)).any():
        return []
    snr, right = evaluation.snr_db[known].astype(float), (evaluation.true == evaluation.predicted)[known]
    levels, level = np.unique(snr, return_inverse=True)
    if len(levels) > _MAX_SNR_POINTS:  # measured SNRs, each different
        ranges = np.digitize(snr, np.linspace(snr.min(), snr.max(), _MAX_SNR_POINTS // 2, endpoint=False))
        level = np.unique(ranges, return_inverse=True)[1]
    hits, count = np.bincount(level, right), np.bincount(level)
    low, high = wilson_interval(hits, count)
    curve = figures.series("", np.bincount(level, snr) / count, 100 * hits / count, 100 * low, 100 * high)
    note = "The band is the 95% interval."
    return [figures.lines("Accuracy by SNR", "SNR (dB)", "% right", [curve], y_range=[0, 100], note=note)]


def _predictions(report: ClassificationReport, classes: list[str]) -> list[Figure]:
    if report.predicted is None or not len(report.predicted):
        return []
    count = np.bincount(report.predicted, minlength=len(classes))
    shown = [figures.bars("Predicted classes", f"% of {count.sum():,}", classes, 100 * count / count.sum())]
    if report.confidence is not None:
        with np.errstate(invalid="ignore"):
            mean = np.bincount(report.predicted, report.confidence, len(classes)) / count
        least = np.linspace(0, 1, 101)
        kept = 1 - np.searchsorted(np.sort(report.confidence), least) / count.sum()
        curve = figures.series("", least, 100 * kept)
        shown += [
            figures.bars("Mean confidence by predicted class", "Confidence", classes, mean),
            figures.lines("Predictions at least this confident", "Confidence", "%", [curve], y_range=[0, 100]),
        ]
    return shown


def _map(report: ClassificationReport, classes: list[str]) -> list[Figure]:
    if report.embeddings is None or not len(report.embeddings):
        return []
    rows = np.arange(len(report.embeddings))
    label = np.full(len(rows), -1) if report.embedding_classes is None else report.embedding_classes
    rows = np.random.default_rng(0).permutation(rows)[:_MAX_MAPPED]
    points = report.embeddings[rows].astype(np.float32)
    # A few features of large spread would otherwise decide who is a neighbour.
    places = embedding_map(points / np.maximum(points.std(0), 1e-12), seed=0).round(2)
    groups = [
        figures.series(classes[index] if index >= 0 else "", *places[label[rows] == index].T)
        for index in np.unique(label[rows])
    ]
    note = f"{len(rows):,} signals; those that look alike to the encoder lie together. Grey ones have no label."
    return [figures.scatter("Map of the embeddings", groups, note)]


def _attention(report: ClassificationReport) -> list[Figure]:
    if report.attention is None:
        return []
    return [figures.heatmap("Attention by layer and token", "Token", "Layer", "mean weight", report.attention)]


def _spectra(report: ClassificationReport) -> list[Figure]:
    if report.true_spectra is None or report.predicted_spectra is None:
        return []
    titles = report.spectra_titles or [f"example {number + 1}" for number in range(len(report.true_spectra))]
    bins = np.arange(report.true_spectra.shape[1])
    return [
        figures.lines(
            f"Spectrum of {title}",
            "Bin, lowest frequency first",
            "Magnitude",
            [figures.series("true", bins, true), figures.series("predicted from the masked signal", bins, predicted)],
        )
        for title, true, predicted in zip(titles, report.true_spectra, report.predicted_spectra, strict=True)
    ]
