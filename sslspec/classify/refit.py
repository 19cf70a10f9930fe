"""`refit` learns a run's classifier again, from its data as it is now and the labels in `suggestions.csv`."""

from pathlib import Path

from sslspec.classify.answers import TABLE, read_answers
from sslspec.errors import InputError
from sslspec.io.saved_model import SavedModel
from sslspec.runs.classification import job
from sslspec.runs.classification.classifier import Layout
from sslspec.runs.classification.recipe import ClassificationRecipe
from sslspec.runs.folder import amend_record, locked, read_record, where_it_started
from sslspec.runs.lifecycle import Run


def refit(recipe: ClassificationRecipe, workdir: Path) -> list[str]:
    with locked(workdir), where_it_started(workdir) as workdir:
        this_run, table, saved = Run(workdir), workdir / TABLE, SavedModel.read(workdir)
        layout = Layout.restore(saved)
        answered = read_answers(workdir, layout)
        config, signals = answered.config, answered.signals
        outdated = layout.classes and "familiarity" not in saved.arrays  # of release 0.1
        if not (answered.answers or read_record(workdir).get("answers") or answered.changed or outdated):
            if answered.table is None:
                raise InputError(f"{table} does not exist; write it with: sslspec suggest --workdir={workdir}")
            raise InputError(f"the label column of {table} is empty; fill in the rows whose class you can tell")
        job.check_labels(signals)
        outcome = job.write(recipe, config, signals, recipe.refit(config, saved, signals), workdir)
        amend_record(workdir, fingerprint=answered.own.fingerprint, answers=answered.answers)
        new = ", ".join(signals.classes.tolist()[len(answered.own.classes) :])
        lines = [f"Took in what has changed in {config.data.path}."] * answered.changed
        lines.append(
            f"Added {answered.answers:,} labels from {table}." + (new and f" New classes: {new}.")
            if answered.answers
            else f"There is no label in {table}, so the run has only the data's own."
        )
        return [*lines, *this_run.finish(outcome)]
