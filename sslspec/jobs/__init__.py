"""The clustering and classification jobs from end to end."""

import importlib
from types import ModuleType

from sslspec.errors import InputError

_JOBS = ("clustering", "classification")


def job_named(name: str) -> ModuleType:
    """A job's module, with `run`, `prepare`, `predict` and `redraw`. Each returns the lines to end with."""
    if name not in _JOBS:
        raise InputError(f"there is no job {name!r}; choose from {', '.join(_JOBS)}")
    return importlib.import_module(f"sslspec.jobs.{name}.job")
