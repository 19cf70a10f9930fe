"""Find a config by name or path, and apply overrides to it."""

import ast
import difflib
import inspect
import math
import numbers
import os
import runpy
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from sslspec import configs
from sslspec.configs.base import classification_config, clustering_config
from sslspec.errors import InputError
from sslspec.runs.components import resolve_components
from sslspec.runs.folder import flatten

_FOLDER = Path(configs.__file__).parent
_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", tuple: "values separated by commas"}
MAX_SEED = 2**31 - 1


def packaged_configs() -> dict[str, str]:
    """Each packaged config's name, with the first line of its docstring."""
    modules = {path.stem: ast.parse(path.read_bytes()) for path in sorted(_FOLDER.glob("*.py"))}
    return {
        name: (ast.get_docstring(module) or "").partition("\n")[0]
        for name, module in modules.items()
        if any(isinstance(node, ast.FunctionDef) and node.name == "get_config" for node in module.body)
    }


def load_config(reference: str, overrides: Mapping[str, Any] | None = None) -> ConfigDict:
    """Load `NAME[:variant]` or `path.py[:variant]`. `overrides` maps dotted keys to values, or to their text."""
    location, variant = split_variant(reference)
    path = _locate(location)
    try:
        get_config = runpy.run_path(str(path))["get_config"]
        config = get_config(variant) if inspect.signature(get_config).parameters or variant else get_config()
    except InputError:
        raise
    except Exception as error:  # a user's own config is any Python
        raise InputError(f"{path} does not give a config from get_config(variant): {error!r}") from error
    resolve_components(config, overrides or {})
    for key, value in (overrides or {}).items():
        _override(config, key, value)
    if not 0 <= config.seed <= MAX_SEED:
        raise InputError(f"the seed is {config.seed}, and must be from 0 to {MAX_SEED}")
    return config


def reading_config() -> ConfigDict:
    """The `data.` keys of a command that reads a file without a config."""
    config = ConfigDict({"data": {}})
    for source in (clustering_config("").data, classification_config("").data):
        for key in source:
            if key != "path" and not key.startswith("simulated"):
                config.data[key] = source.get_ref(key)
    return config


def read_options(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The overrides of `reading_config`, by their last names."""
    config = reading_config()
    for key, value in overrides.items():
        _override(config, key, value)
    return {key: value for key, value in config.data.items() if f"data.{key}" in overrides}


def check_key(config: ConfigDict, key: str) -> None:
    known = flatten(config.to_dict())
    if key not in known:
        raise InputError(f"--config.{key} is not a setting here{nearest_hint(key, known, '--config.')}")


def parse_value(value: Any, kind: type) -> Any:
    """`value`, or what its text stands for, as a `kind`. The ValueError says what a setting of that kind takes."""
    try:
        if kind is str:
            return os.fspath(value)
        if kind is bool:
            return _TRUTH[str(value).lower()]
        if kind in (tuple, list):
            parts = value.strip("()[] ").split(",") if isinstance(value, str) else value
            return kind(part.strip("'\" ") if isinstance(part, str) else part for part in parts if part != "")
        if not issubclass(kind, numbers.Number):
            return value
        number = float(value)
        if math.isfinite(number) and (kind is not int or number.is_integer()):
            return int(number) if kind is int else number
    except (ValueError, TypeError, KeyError):
        pass
    raise ValueError(f"takes {_KINDS.get(kind, 'text')}")


def split_variant(reference: str) -> tuple[str, str]:
    location, colon, variant = reference.rpartition(":")
    return (location, variant) if colon and not variant.endswith(".py") else (reference, "")


def nearest_hint(word: str, choices: Iterable[str], prefix: str = "") -> str:
    """`; did you mean ...?` if one of `choices`, or the last part of a dotted one, is near `word`."""
    spellings = {choice.rpartition(".")[2]: choice for choice in choices} | {choice: choice for choice in choices}
    near = difflib.get_close_matches(word, spellings, n=1)
    return f"; did you mean {prefix}{spellings[near[0]]}?" if near else ""


def _locate(location: str) -> Path:
    path = Path(location)
    if path.suffix == ".py" and path.is_file():
        return path
    packaged = packaged_configs()
    if path.stem in packaged and str(path.parent) in (".", "configs"):
        return _FOLDER / f"{path.stem}.py"
    hint = nearest_hint(path.stem, packaged) or f"; choose from {', '.join(packaged)}, or give a path"
    raise InputError(f"there is no config {location!r}{hint}")


def _override(config: ConfigDict, key: str, value: Any) -> None:
    check_key(config, key)
    *parents, name = key.split(".")
    for parent in parents:
        config = config[parent]
    kind, default = config.get_type(name), config[name]
    try:
        parsed = None if value is None else parse_value(value, kind)
        if parsed and kind in (tuple, list) and not (default and isinstance(default[0], str)):
            parsed = kind(ast.literal_eval(part) if isinstance(part, str) else part for part in parsed)
        config[name] = parsed
    except (ValueError, TypeError, SyntaxError):
        raise InputError(f"--config.{key} takes {_KINDS.get(kind, 'text')}, not {value!r}") from None
