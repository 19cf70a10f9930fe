"""A config's `model` and `method`: each names a class, whose fields are the section's other keys."""

import contextlib
import dataclasses
import importlib
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict
from ml_collections.config_dict import placeholder

from sslspec.errors import InputError, blame

NAME_KEYS = ("model.name", "method.name")
NO_PRETRAINING = "none"  # as a method's name
_KINDS = {kind.__name__: kind for kind in (tuple, bool, int, float, str)}


def import_module(name: str) -> None:
    """Import outside code that the user has named. Besides Python's own path, it may lie in the working folder."""
    sys.path.append(folder := str(Path.cwd()))
    try:
        importlib.invalidate_caches()
        importlib.import_module(name)
    except Exception as error:  # outside code is any Python
        absent = isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}.")
        why = "it is neither in the working folder nor on PYTHONPATH; name it without .py" if absent else blame(error)
        raise InputError(f"cannot import the module {name!r}: {why}") from error
    finally:
        with contextlib.suppress(ValueError):
            del sys.path[len(sys.path) - 1 - sys.path[::-1].index(folder)]


def resolve_components(config: ConfigDict, overrides: Mapping[str, Any]) -> None:
    """Apply the `overrides` of names, and give each section every setting of its class that a flag can hold.

    Another name starts from its own defaults. Only a config that the user gives may come here, as its code is imported.
    """
    for section in ("model", "method"):
        if "name" not in config.get(section, {}):
            continue
        name = str(overrides.get(f"{section}.name", config[section].name))
        if name != config[section].name:
            config[section] = ConfigDict({"name": name})
        if ":" in name:
            import_module(name.partition(":")[0])
        for key, field in _settings(section, name, "cluster" in config).items():
            if key not in config[section] and (default := _default(field)) is not dataclasses.MISSING:
                config[section][key] = default


def _settings(section: str, name: str, clustering: bool) -> dict[str, dataclasses.Field]:
    from sslspec.methods import method_registry
    from sslspec.models import encoder_registry

    if section == "model":
        return encoder_registry.settings(name)
    if name == NO_PRETRAINING and not clustering:
        return {}
    set_by_job = ("k", "components") if clustering and method_registry.find(name).clusters else ()
    return {key: field for key, field in method_registry.settings(name).items() if key not in set_by_job}


def _default(field: dataclasses.Field) -> Any:
    """The default as a config holds it, or MISSING for what only code can give, such as a function."""
    annotation = field.type.__name__ if isinstance(field.type, type) else str(field.type)
    kind, default = _KINDS.get(re.split(r"\W", annotation)[0]), field.default
    if default is None or default is field.default_factory is dataclasses.MISSING:
        return placeholder(kind) if kind else dataclasses.MISSING
    if kind is float and isinstance(default, int):
        return float(default)
    parts = default if isinstance(default, tuple) else (default,)
    return default if all(type(part) in (bool, int, float, str) for part in parts) else dataclasses.MISSING
