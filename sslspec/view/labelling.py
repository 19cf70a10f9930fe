"""What the page of a classifier asks for: signals to label, their pictures, and a refit."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sslspec import jobs
from sslspec.classify.answers import HEADINGS, TABLE, Answered, read_answers, rows_of
from sslspec.classify.refit import refit
from sslspec.classify.suggest import suggest
from sslspec.io.array_conversion import UNKNOWN
from sslspec.io.atomic import plain
from sslspec.io.labels import find_classes
from sslspec.io.saved_model import SavedModel
from sslspec.io.tables import same_spelling
from sslspec.report import classification_page
from sslspec.report.page_signals import excerpt_of, pack_signal
from sslspec.runs.classification.classifier import Layout
from sslspec.runs.classification.outputs import load_report
from sslspec.runs.folder import read_record
from sslspec.view.history import Change, History

_SUGGESTED = 20
_EXAMPLES = 3  # of each class
_POINTS = 4096


class LabellingSession:
    """A prediction's folder is only shown: labels belong to the run that learns from them."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._record = folder, read_record(folder)
        self._history = History(folder, {TABLE: HEADINGS}, lambda: None)
        self._busy, self._learns = threading.Lock(), self._record["command"] == "train"
        self._excerpt: dict[tuple[str, int], Callable[[], Any]] = {}
        load_report(folder)  # a folder that cannot be shown is refused at once

    def page(self) -> str:
        return classification_page.render(load_report(self._folder), labelling=self._learns)

    def actions(self) -> dict[str, Callable[[dict[str, Any]], dict[str, Any]]]:
        labelling = {"round": self._round, "picture": self._picture, "label": self._label, "undo": self._undo}
        return labelling | {"suggest": self._suggest, "refit": self._refit} if self._learns else {}

    def close(self) -> None:
        pass

    def _round(self, _: object) -> dict[str, Any]:
        """The lines of the table, and the classes with the data's own examples."""
        with self._busy:
            answered = read_answers(self._folder, Layout.restore(SavedModel.read(self._folder)))
            lines, examples = self._lines(answered), self._examples(answered)
        classes = answered.signals.classes.tolist()
        return plain({"lines": lines, "classes": classes, "examples": examples, "undo": self._history.last()})

    def _lines(self, answered: Answered) -> list[dict[str, Any]]:
        if (table := answered.table) is None:
            return []
        classes = answered.signals.classes.tolist()
        labels, guesses = find_classes(table.text("label"), classes), table.text("guess") if "guess" in table else None
        return [
            self._offer(answered, rows, source, int(index))
            | {"label": "" if labels[line] == UNKNOWN else classes[labels[line]], "guess": guesses and guesses[line]}
            for line, (source, index, rows) in enumerate(
                zip(table.text("source"), table.numbers("index"), rows_of(table, answered.own), strict=True)
            )
            if not isinstance(rows, str)
        ]

    def _examples(self, answered: Answered) -> list[dict[str, Any]]:
        signals, examples = answered.own, []
        for number, name in enumerate(signals.classes.tolist()):
            rows = np.flatnonzero(signals.label == number)
            if signals.of_recordings:
                rows = rows[np.unique(signals.source[rows], return_index=True)[1]]
            for row in rows[:_EXAMPLES]:
                place = signals.sources[signals.source[row]].name, int(signals.index[row])
                examples.append(self._offer(answered, np.array([row]), *place) | {"label": name})
        return examples

    def _offer(self, answered: Answered, rows: np.ndarray, source: str, index: int) -> dict[str, Any]:
        """Only what was offered can be asked for by its name."""
        self._excerpt[source, index] = lambda: excerpt_of(answered.own, rows)
        return {"source": source, "index": index, "whole": answered.own.of_recordings}

    def _picture(self, request: dict[str, Any]) -> dict[str, Any]:
        with self._busy:
            return plain(pack_signal(self._excerpt[request["source"], request["index"]](), _POINTS))

    def _label(self, request: dict[str, Any]) -> dict[str, Any]:
        source, index, label = request["source"], request["index"], " ".join(same_spelling(request["label"]).split())
        if (source, index) not in self._excerpt:
            raise KeyError(source)
        change = Change(TABLE, {"source": source, "index": index}, {"label": label})
        self._history.edit(f"labelled {Path(source).name} “{label}”", [change])
        return {"undo": self._history.last()}

    def _undo(self, _: object) -> dict[str, Any]:
        return {"undone": self._history.undo()} | self._round(None)

    def _suggest(self, _: object) -> dict[str, Any]:
        with self._busy:
            suggest(jobs.load_classifier, self._folder, _SUGGESTED)
        return self._round(None)

    def _refit(self, _: object) -> dict[str, Any]:
        with self._busy:
            return {"lines": refit(jobs.classification_recipe(self._record["config"]["recipe"]), self._folder)}
