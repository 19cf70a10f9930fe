"""`refit` learns a run's classifier again, with the labels filled into `suggestions.csv`."""

from pathlib import Path

from sslspec.classify.answers import TABLE, run_data, with_answers
from sslspec.errors import InputError
from sslspec.io.saved_model import SavedModel
from sslspec.runs.classification import job
from sslspec.runs.classification.recipe import ClassificationRecipe
from sslspec.runs.folder import locked, where_it_started
from sslspec.runs.lifecycle import Run


def refit(recipe: ClassificationRecipe, workdir: Path) -> list[str]:
    if not (workdir / TABLE).is_file():
        raise InputError(f"{workdir / TABLE} does not exist; write it with: sslspec suggest --workdir={workdir}")
    with locked(workdir), where_it_started(workdir) as workdir:
        this_run, table, saved = Run(workdir), workdir / TABLE, SavedModel.read(workdir)
        config, signals = run_data(workdir)
        before = set(signals.classes.tolist())
        signals, answers = with_answers(signals, table)
        if not answers:
            raise InputError(f"the label column of {table} is empty; fill in the rows whose class you can tell")
        job.check_labels(signals)
        fitted = recipe.refit(config, saved, signals)
        new = [name for name in signals.classes.tolist() if name not in before]
        added = f"Added {len(answers):,} labels from {table}." + (f" New classes: {', '.join(new)}." if new else "")
        return [added, *this_run.finish(job.write(recipe, config, signals, fitted, workdir))]
