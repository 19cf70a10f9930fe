"""Between an estimator's parameters and the config that the launcher would run."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from sslspec.configs import baseline
from sslspec.errors import InputError
from sslspec.io.atomic import plain
from sslspec.runs.components import NAME_KEYS
from sslspec.runs.config_files import load_config, packaged_configs
from sslspec.runs.folder import flatten, read_record

_OF_THE_INPUT = ("notice", "data.path", "data.labels", "data.simulated")


def estimator_config(
    estimator: Any, reference: str, job: str, clusters: int | None = None, method: str | None = None
) -> ConfigDict:
    """The config `reference` with the estimator's `epochs`, `random_state` and `overrides`. None changes nothing."""
    settings = {
        "cluster.k": clusters,
        "method.name": method,
        "train.epochs": estimator.epochs,
        "seed": estimator.random_state,
    }
    given = {key: value for key, value in settings.items() if value is not None}
    config = load_config(reference, {**given, **(estimator.overrides or {})})
    if config.job != job:
        raise InputError(f"{reference} is a config for {config.job}, not for {job}")
    return config


def parameters_of_run(run: Path, references: Iterable[str] = ()) -> dict[str, Any]:
    """Parameters that train as `run` did: the nearest packaged `config`, and what differs from it.

    `references` narrows the choice. The result is empty for a model without its run, or a config with other keys.
    """
    if not (run / "config.json").is_file():
        return {}
    settings, differences = flatten(read_record(run)["config"]), {}
    names = {key: settings[key] for key in NAME_KEYS if key in settings}
    for name in names.values():
        if ":" in name:  # these parameters would import it, here and in a clone's `fit`
            from sslspec.models.lookup import imported_module

            imported_module(name)
    baselines = [f"baseline:{name}" for name in baseline.WITHOUT_PRETRAINING + baseline.PRETRAINED]
    for reference in references or [*(name for name in packaged_configs() if name != "baseline"), *baselines]:
        defaults = flatten(plain(load_config(reference).to_dict()))
        renamed = {key: name for key, name in names.items() if defaults.get(key, name) != name}
        if renamed and defaults["job"] == settings["job"] and defaults["recipe"] == settings["recipe"]:
            defaults = flatten(plain(load_config(reference, renamed).to_dict()))
        if settings.keys() <= defaults.keys():
            differences[reference] = renamed | {
                key: value
                for key, value in settings.items()
                if value != defaults[key] and not key.startswith(_OF_THE_INPUT)
            }
    if not differences:
        return {}
    nearest = min(differences, key=lambda reference: len(differences[reference]))
    overrides = differences[nearest]
    named = {"random_state": overrides.pop("seed", settings["seed"]), "epochs": overrides.pop("train.epochs", None)}
    return named | {"config": nearest, "overrides": overrides or None}
