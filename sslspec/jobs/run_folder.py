"""A run's folder: one run at a time, one config and one input for its whole life."""

import contextlib
import dataclasses
import importlib.metadata
import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
from ml_collections import ConfigDict

from sslspec.errors import InputError, SslspecError
from sslspec.io.atomic import plain, write_json
from sslspec.io.saved_model import SavedModel, check_format_version

FORMAT_VERSION = 1
_LOCK = ".lock"
_LIBRARIES = ("sslspec", "jax", "flax", "optax", "orbax-checkpoint", "tensorflow-datasets", "numpy")
_FREE_TO_CHANGE = ("notice", "data.path", "train.checkpoint_seconds")  # the fingerprint stands for the data


@dataclasses.dataclass(frozen=True)
class Workspace:
    """What a recipe gets. Without folders, as under an estimator, nothing is written."""

    folder: Path | None = None  # for outputs; on every host but the first, a scratch folder
    pretrained: SavedModel | None = None
    training_folder: Path | None = None  # for checkpoints, which all hosts share

    @classmethod
    def for_config(
        cls, config: ConfigDict, folder: Path | None = None, training_folder: Path | None = None
    ) -> "Workspace":
        return cls(folder, SavedModel.read(Path(config.pretrained)) if config.pretrained else None, training_folder)

    @property
    def finished(self) -> bool:
        """Whether the run has all its outputs already. A job writes `metrics.json` last."""
        return self.training_folder is not None and (self.training_folder / "metrics.json").exists()


@contextlib.contextmanager
def open_run(workdir: Path, config: ConfigDict, fingerprint: str) -> Iterator[Workspace]:
    """Start a training run in `workdir`, or resume the same one. `fingerprint` is that of its data."""
    from sslspec.training import sharding

    workspace = Workspace.for_config(config, workdir, workdir)
    if sharding.is_first_host():
        with _claim(workdir, "train", config.to_dict(), fingerprint, devices=sharding.describe_devices()):
            yield workspace
    else:
        with tempfile.TemporaryDirectory() as scratch:
            yield dataclasses.replace(workspace, folder=Path(scratch))


def open_output(workdir: Path, config: Mapping[str, Any], fingerprint: str) -> contextlib.AbstractContextManager[None]:
    """Claim `workdir` for `predict`. `config` holds `job`, `model` and `data`; only the same prediction may repeat."""
    return _claim(workdir, "predict", config, fingerprint)


def read_record(workdir: Path) -> dict[str, Any]:
    """A run's `config.json`."""
    path = workdir / "config.json"
    try:
        record = json.loads(path.read_bytes())
        check_format_version(record["format_version"], FORMAT_VERSION, path)
        return {"command": record["command"], "config": record["config"], **record}
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{workdir} is not the folder of a run: it has no config.json") from None
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or was not written by sslspec") from None


@contextlib.contextmanager
def locked(workdir: Path) -> Iterator[None]:
    """Keep other runs out of `workdir`. The system releases the lock however the process ends."""
    try:
        lock = filelock.FileLock(workdir / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise SslspecError(f"another run is at work in {workdir}; wait for it, or choose another --workdir") from None
    with lock:
        yield


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


@contextlib.contextmanager
def _claim(workdir: Path, command: str, config: Mapping[str, Any], fingerprint: str, **facts: Any) -> Iterator[None]:
    if workdir.is_file():
        raise InputError(f"--workdir={workdir} is a file; give a folder")
    path = workdir / "config.json"
    if not path.exists() and any(not entry.name.startswith(".") for entry in workdir.glob("*")):
        raise InputError(f"{workdir} holds other files; choose a new or empty --workdir")
    record = plain({"format_version": FORMAT_VERSION, "command": command, "config": config, "fingerprint": fingerprint})
    workdir.mkdir(parents=True, exist_ok=True)
    with locked(workdir):
        # A run that failed before it saved anything has nothing to protect, and its command may be corrected.
        if path.exists():
            earlier = read_record(workdir)
            if any(not entry.name.startswith((".", path.name, "tensorboard")) for entry in workdir.iterdir()):
                _check_same(workdir, earlier, record)
        for leftover in workdir.glob("**/.*.partial"):
            leftover.unlink()
        write_json(path, record | facts | {"versions": {name: _version(name) for name in _LIBRARIES}})
        yield


def _check_same(workdir: Path, earlier: dict[str, Any], record: dict[str, Any]) -> None:
    before, now = flatten(earlier["config"]), flatten(record["config"])
    changed = [key for key in before if key not in _FREE_TO_CHANGE and before[key] != now.get(key)]
    if earlier["command"] != record["command"]:
        difference = "a prediction" if earlier["command"] == "predict" else "a training run"
    elif changed:
        difference = f"a run with {changed[0]}={before[changed[0]]!r}, not {now.get(changed[0])!r}"
    elif earlier["fingerprint"] != record["fingerprint"]:
        difference = "a run on other data, or its files have changed since"
    else:
        return
    raise InputError(f"{workdir} holds {difference}; it is left as it is, so choose another --workdir")


def _version(library: str) -> str | None:
    # A checkout runs without being installed, and then has no version of its own.
    return next((found.version for found in importlib.metadata.distributions(name=library)), None)
