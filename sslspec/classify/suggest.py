"""`suggest` adds what to label next to `suggestions.csv`, with a picture of each."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from sslspec.classify.answers import HEADINGS, TABLE, picture_of, read_answers
from sslspec.classify.coverage import most_representative
from sslspec.errors import InputError
from sslspec.io.atomic import open_atomic, write_text
from sslspec.io.signals import Signals
from sslspec.io.table_edits import EditedTable
from sslspec.report.page_signals import excerpt_of
from sslspec.runs.classification.classifier import Classifier
from sslspec.runs.classification.recipe import SignalModel
from sslspec.runs.classification.rows import map_signals
from sslspec.runs.folder import locked, where_it_started

MOST_SUGGESTIONS = 1000
_CANDIDATES = 4000
_ROWS_A_RECORDING = 8


def suggest(load: Callable[[Path], Classifier], workdir: Path, count: int) -> list[str]:
    if not 1 <= count <= MOST_SUGGESTIONS:
        raise InputError(f"--count is {count}, and must be from 1 to {MOST_SUGGESTIONS}")
    with locked(workdir), where_it_started(workdir) as workdir:
        classifier = load(workdir)
        answered = read_answers(workdir, classifier.layout)
        signals = answered.signals
        chosen = choose(classifier.model, signals, count, answered.config.seed, answered.offered)
        if not chosen:
            raise InputError(f"every signal of this run has a label or is in {workdir / TABLE} already")
        lines, table = _illustrate(workdir, classifier, signals, chosen), EditedTable(workdir / TABLE, HEADINGS)
        table.add_rows(lines)
        table.write()
    return [
        f"Suggested {len(chosen):,} to label, the most useful first. Pictures: {workdir / 'suggestions.html'}",
        f"Label them on the page of: sslspec view --workdir={workdir}",
        f"Or fill in the label column of {workdir / TABLE}, then run: sslspec refit --workdir={workdir}",
    ]


def choose(
    model: SignalModel, signals: Signals, count: int, seed: int, offered: np.ndarray | None = None
) -> list[np.ndarray]:
    """The rows of each suggestion, best first: one row, or some of a recording that is labelled as a whole.

    Rows that were `offered` before count as dealt with, so that neither they nor their like come up again.
    """
    rng, whole = np.random.default_rng(seed), np.array([source.whole for source in signals.sources])
    unit = np.where(whole[signals.source], signals.source, len(whole) + np.arange(len(signals)))
    order = np.flatnonzero(signals.main)[np.argsort(unit[signals.main], kind="stable")]
    ordered, covered = unit[order], np.union1d(unit[signals.labelled], unit[:0] if offered is None else unit[offered])

    def some_of(units: np.ndarray) -> list[np.ndarray]:
        units = np.sort(rng.choice(units, min(len(units), _CANDIDATES), replace=False))
        spans = zip(np.searchsorted(ordered, units), np.searchsorted(ordered, units, "right"), strict=True)
        return [order[start : min(stop, start + _ROWS_A_RECORDING)] for start, stop in spans]

    if not (candidates := some_of(np.setdiff1d(unit, covered))):
        return []
    parts = candidates + some_of(covered)
    rows, sizes = np.concatenate(parts), np.array([len(part) for part in parts])
    starts, size = np.cumsum(sizes) - sizes, len(candidates)
    features = np.add.reduceat(map_signals(model.embed, signals, rows), starts) / sizes[:, None].astype(np.float32)
    weight = np.ones(len(rows))
    if signals.kind == "iq":  # nobody can label noise
        from sslspec.classify.radio import structure

        weight = map_signals(structure, signals, rows) ** 2
    picks = most_representative(features[:size], features[size:], np.maximum.reduceat(weight, starts)[:size], count)
    return [candidates[pick] for pick in picks]


def _illustrate(
    workdir: Path, classifier: Classifier, signals: Signals, chosen: list[np.ndarray]
) -> dict[str, list[str]]:
    """Draw the pictures and their page, and return the table's new lines by column."""
    from sslspec.report.signal_pictures import contact_sheet, draw_signals

    classes, lines, captions = classifier.layout.classes, [], []
    for rows, drawn in zip(chosen, draw_signals(excerpt_of(signals, rows) for rows in chosen), strict=True):
        x, source, picture = signals.x[rows], signals.sources[signals.source[rows[0]]], picture_of(signals, rows[0])
        guess = hint = ""
        if classes:
            probabilities, unfamiliar = classifier.assess(x)
            guess = "" if unfamiliar.mean() > 0.5 else classes[probabilities.mean(0).argmax()]
            hint = f": perhaps {guess}" if guess else ": like no labelled class"
        with open_atomic(workdir / picture) as file:
            file.write(drawn)
        lines.append((source.name, "0" if source.whole else str(signals.index[rows[0]]), "", guess, picture))
        captions.append((source.name if source.whole else signals.name_of(rows[0])) + hint)
    columns = dict(
        zip(("source", "index", "label", "guess", "picture"), map(list, zip(*lines, strict=True)), strict=True)
    )
    write_text(workdir / "suggestions.html", contact_sheet(captions, columns["picture"]))
    return columns
