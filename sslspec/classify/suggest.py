"""`suggest` writes what to label next into `suggestions.csv`, with a picture of each."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from sslspec.classify.answers import TABLE, Answer, run_data, with_answers
from sslspec.classify.coverage import most_representative
from sslspec.classify.radio import structure
from sslspec.errors import InputError
from sslspec.io.atomic import open_atomic, write_text
from sslspec.io.signals import Signals
from sslspec.io.tables import write_table
from sslspec.runs.classification.classifier import Classifier
from sslspec.runs.classification.recipe import SignalModel
from sslspec.runs.classification.rows import map_signals
from sslspec.runs.folder import locked, where_it_started

MOST_SUGGESTIONS = 1000
_CANDIDATES = 4000
_FRAMES_A_RECORDING = 8


def suggest(load: Callable[[Path], Classifier], workdir: Path, count: int) -> list[str]:
    if not 1 <= count <= MOST_SUGGESTIONS:
        raise InputError(f"--count is {count}, and must be from 1 to {MOST_SUGGESTIONS}")
    with locked(workdir), where_it_started(workdir) as workdir:
        classifier = load(workdir)
        config, signals = run_data(workdir)
        signals, answers = with_answers(signals, workdir / TABLE)
        chosen = choose(classifier.model, signals, count, config.seed)
        if not chosen:
            raise InputError("every signal of this run has a label already, so there is nothing to suggest")
        _write(workdir, classifier, signals, answers, chosen)
    return [
        f"Suggested {len(chosen):,} to label, the most useful first. Pictures: {workdir / 'suggestions.html'}",
        f"Fill in the label column of {workdir / TABLE}, then run: sslspec refit --workdir={workdir}",
    ]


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
    write_table(workdir / TABLE, columns, editable=True)
