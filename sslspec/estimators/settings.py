"""From an estimator's parameters to the config that the launcher would run."""

from typing import Any

from ml_collections import ConfigDict

from sslspec.errors import InputError
from sslspec.jobs.config_files import load_config


def estimator_config(estimator: Any, reference: str, job: str, clusters: int | None = None) -> ConfigDict:
    """The config `reference` with the estimator's `epochs`, `random_state` and `overrides`. None changes nothing."""
    settings = {"cluster.k": clusters, "train.epochs": estimator.epochs, "seed": estimator.random_state}
    given = {key: value for key, value in settings.items() if value is not None}
    config = load_config(reference, {**given, **(estimator.overrides or {})})
    if config.job != job:
        raise InputError(f"{reference} is a config for {config.job}, not for {job}")
    return config
