"""The labels that a user fills into `suggestions.csv`. The table is their one record."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

from sslspec.errors import InputError
from sslspec.io.signals import Signals
from sslspec.io.tables import read_table
from sslspec.runs.classification import job
from sslspec.runs.folder import read_record

TABLE = "suggestions.csv"


class Answer(NamedTuple):
    """A filled row of the table."""

    source: str
    position: int
    label: str


def run_data(workdir: Path) -> tuple[ConfigDict, Signals]:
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


def with_answers(signals: Signals, path: Path) -> tuple[Signals, list[Answer]]:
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
