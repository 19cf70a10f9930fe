"""A run's `model/` folder: settings as JSON and arrays as `.npz`, with a format version and no pickle."""

import dataclasses
import json
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.errors import InputError
from sslspec.io.atomic import open_atomic, write_json

FORMAT_VERSION = 2


@dataclasses.dataclass(frozen=True)
class SavedModel:
    """By convention `settings["encoder"]` is the encoder's spec and `arrays["encoder"]` its variables."""

    settings: dict[str, Any]
    arrays: dict[str, Any]  # nested dicts of arrays

    def flat_arrays(self) -> dict[str, np.ndarray]:
        return dict(_flatten(self.arrays, "arrays"))

    def write(self, folder: Path) -> None:
        # One file holds both, so that no interruption can pair new arrays with old settings.
        settings = json.dumps({"format_version": FORMAT_VERSION, **self.settings})
        with open_atomic(folder / "model.npz") as file:
            np.savez(file, allow_pickle=False, settings=np.array(settings), **self.flat_arrays())
        write_json(folder / "about.json", json.loads(settings))

    @staticmethod
    def locate(run: Path) -> Path:
        """The model's file, given a run's folder or its `model/`."""
        for path in (run / "model/model.npz", run / "model.npz"):
            if path.is_file():
                return path
        raise InputError(f"{run} holds no model; give the folder of a finished training run")

    @classmethod
    def read(cls, run: Path) -> "SavedModel":
        path = cls.locate(run)
        try:
            with np.load(path) as file:
                flat = dict(file)
            settings = json.loads(str(flat.pop("settings")))
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is damaged: {error}") from error
        check_format_version(settings.pop("format_version"), FORMAT_VERSION, path)
        arrays: dict[str, Any] = {}
        for key, value in flat.items():
            *parents, name = key.split("/")[1:]
            branch = arrays
            for parent in parents:
                branch = branch.setdefault(parent, {})
            branch[name] = value
        return cls(settings, arrays)


def check_format_version(found: int, supported: int, path: Path) -> None:
    if found > supported:
        raise InputError(f"{path} has format version {found}, and this sslspec reads up to {supported}; upgrade it")


def _flatten(tree: Any, path: str) -> Iterator[tuple[str, np.ndarray]]:
    # Flax's `flatten_dict` would import JAX, which `report`, `export` and many a `predict` do without.
    if isinstance(tree, Mapping):
        for key, branch in tree.items():
            yield from _flatten(branch, f"{path}/{key}")
    else:
        yield path, np.asarray(tree)
