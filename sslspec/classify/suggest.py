"""`suggest` writes what to label next into `suggestions.csv`, and `refit` learns from the labels filled in there.

The table is the one record of those labels: filled rows stay in it, and every `refit` reads them all.
"""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

from sslspec.classify.coverage import most_representative
from sslspec.classify.radio import structure
from sslspec.errors import InputError
from sslspec.io.atomic import open_atomic, write_text
from sslspec.io.saved_model import SavedModel
from sslspec.io.signals import Signals
from sslspec.io.tables import read_table, write_table
from sslspec.runs.classification import job
from sslspec.runs.classification.classifier import Classifier
from sslspec.runs.classification.recipe import ClassificationRecipe, SignalModel
from sslspec.runs.classification.rows import map_signals
from sslspec.runs.folder import locked, read_record, where_it_started
from sslspec.runs.lifecycle import Run

MOST_SUGGESTIONS = 1000
_TABLE = "suggestions.csv"
_CANDIDATES = 4000
_FRAMES_A_RECORDING = 8


class Answer(NamedTuple):
    """A filled row of the table."""

    source: str
    position: int
    label: str


def suggest(load: Callable[[Path], Classifier], workdir: Path, count: int) -> list[str]:
    if not 1 <= count <= MOST_SUGGESTIONS:
        raise InputError(f"--count is {count}, and must be from 1 to {MOST_SUGGESTIONS}")
    with locked(workdir), where_it_started(workdir) as workdir:
        classifier = load(workdir)
        config, signals = _run_data(workdir)
        signals, answers = _with_answers(signals, workdir / _TABLE)
        chosen = choose(classifier.model, signals, count, config.seed)
        if not chosen:
            raise InputError("every signal of this run has a label already, so there is nothing to suggest")
        _write(workdir, classifier, signals, answers, chosen)
    return [
        f"Suggested {len(chosen):,} to label, the most useful first. Pictures: {workdir / 'suggestions.html'}",
        f"Fill in the label column of {workdir / _TABLE}, then run: sslspec refit --workdir={workdir}",
    ]


def refit(recipe: ClassificationRecipe, workdir: Path) -> list[str]:
    if not (workdir / _TABLE).is_file():
        raise InputError(f"{workdir / _TABLE} does not exist; write it with: sslspec suggest --workdir={workdir}")
    with locked(workdir), where_it_started(workdir) as workdir:
        this_run, table, saved = Run(workdir), workdir / _TABLE, SavedModel.read(workdir)
        config, signals = _run_data(workdir)
        before = set(signals.classes.tolist())
        signals, answers = _with_answers(signals, table)
        if not answers:
            raise InputError(f"the label column of {table} is empty; fill in the rows whose class you can tell")
        job.check_labels(signals)
        fitted = recipe.refit(config, saved, signals)
        new = [name for name in signals.classes.tolist() if name not in before]
        added = f"Added {len(answers):,} labels from {table}." + (f" New classes: {', '.join(new)}." if new else "")
        return [added, *this_run.finish(job.write(recipe, config, signals, fitted, workdir))]


def choose(model: SignalModel, signals: Signals, count: int, seed: int) -> list[np.ndarray]:
    """The rows of each suggestion, best first: one row, or some frames of a recording that is labelled as a whole."""
    rng, whole = np.random.default_rng(seed), np.array([source.whole for source in signals.sources])
    unit = np.where(whole[signals.source], signals.source, len(whole) + np.arange(len(signals)))
    order = np.argsort(unit, kind="stable")
    ordered, labelled = unit[order], np.unique(unit[signals.labelled])

    def some_of(units: np.ndarray) -> list[np.ndarray]:
        units = np.sort(rng.choice(units, min(len(units), _CANDIDATES), replace=False))
        spans = zip(np.searchsorted(ordered, units), np.searchsorted(ordered, units, "right"), strict=True)
        return [order[start : min(stop, start + _FRAMES_A_RECORDING)] for start, stop in spans]

    if not (candidates := some_of(np.setdiff1d(unit, labelled))):
        return []
    parts = candidates + some_of(labelled)
    rows, sizes = np.concatenate(parts), np.array([len(part) for part in parts])
    starts, size = np.cumsum(sizes) - sizes, len(candidates)
    features = np.add.reduceat(map_signals(model.embed, signals, rows), starts) / sizes[:, None].astype(np.float32)
    # Nobody can label noise.
    weight = map_signals(structure, signals, rows) ** 2 if signals.kind == "iq" else np.ones(len(rows))
    picks = most_representative(features[:size], features[size:], np.maximum.reduceat(weight, starts)[:size], count)
    return [candidates[pick] for pick in picks]


def _run_data(workdir: Path) -> tuple[ConfigDict, Signals]:
    record = read_record(workdir)
    if record["command"] != "train":
        raise InputError(f"{workdir} holds a prediction; give the folder of a training run")
    config = ConfigDict(record["config"])
    signals = job.load_data(config)
    if signals.fingerprint != record["fingerprint"]:
        raise InputError(
            f"{config.data.path} has changed since the run in {workdir}; start a new one on it, with "
            f"--config.pretrained={workdir} --config.train.epochs=0 to keep the encoder"
        )
    return config, signals


def _with_answers(signals: Signals, path: Path) -> tuple[Signals, list[Answer]]:
    """Apply the table's labels, if there is one. A name that is not yet a class becomes one."""
    if not path.is_file():
        return signals, []
    table = read_table(path, ("source", "index", "label"))
    lines = map(Answer, table.text("source"), table.integers("index").tolist(), table.text("label"))
    sources = {source.name: number for number, source in enumerate(signals.sources)}
    classes = {name: number for number, name in enumerate(signals.classes.tolist())}
    label = signals.label.copy()
    answers: dict[int, Answer] = {}
    for line, answer in enumerate(lines):
        if not answer.label:
            continue
        if answer.source not in sources:
            raise table.error(line, f"this run's data has no source {answer.source!r}")
        rows = signals.source == sources[answer.source]
        if not signals.sources[sources[answer.source]].whole:
            rows &= signals.index == answer.position
        if not rows.any():
            raise table.error(line, f"{answer.source} has no signal at index {answer.position}")
        if (earlier := answers.setdefault(rows.argmax(), answer)).label != answer.label:
            raise table.error(line, f"an earlier line labels the same signal {earlier.label!r}; keep one of them")
        label[rows] = classes.setdefault(answer.label, len(classes))
    return dataclasses.replace(signals, label=label, classes=np.array(list(classes), str)), list(answers.values())


def _write(
    workdir: Path, classifier: Classifier, signals: Signals, answers: list[Answer], chosen: list[np.ndarray]
) -> None:
    from sslspec.report.signal_pictures import contact_sheet, draw_signal

    first, classes = np.array([rows[0] for rows in chosen]), classifier.layout.classes
    sources = [signals.sources[number] for number in signals.source[first]]
    positions = [0 if source.whole else int(signals.index[row]) for source, row in zip(sources, first, strict=True)]
    guesses, pictures = [""] * len(chosen), [f"suggestions/row_{row}.png" for row in first]
    for number, rows in enumerate(chosen):
        x = signals.x[rows]
        if classes:
            guesses[number] = classes[classifier.model.probabilities(x).mean(0).argmax()]
        with open_atomic(workdir / pictures[number]) as file:
            file.write(draw_signal(np.concatenate(x[:3], axis=1), signals.kind == "iq"))
    captions = [
        source.name + ("" if source.whole else f", index {position}") + (guess and f": perhaps {guess}")
        for source, position, guess in zip(sources, positions, guesses, strict=True)
    ]
    write_text(workdir / "suggestions.html", contact_sheet(captions, pictures))
    columns = {
        "source": [answer.source for answer in answers] + [source.name for source in sources],
        "index": [answer.position for answer in answers] + positions,
        "label": [answer.label for answer in answers] + [None] * len(chosen),
        "guess": [None] * len(answers) + [guess or None for guess in guesses],
        "picture": [None] * len(answers) + pictures,
    }
    write_table(workdir / _TABLE, columns, editable=True)
