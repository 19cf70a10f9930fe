"""A run's folder: one run at a time, one config and one input for its whole life."""

import contextlib
import glob
import importlib.metadata
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from sslspec.errors import InputError, SslspecError
from sslspec.io.atomic import plain, write_json
from sslspec.io.saved_model import check_format_version

FORMAT_VERSION = 1
_LOCK = ".lock"
_LIBRARIES = ("sslspec", "jax", "flax", "optax", "orbax-checkpoint", "tensorflow-datasets", "numpy")
_FREE_TO_CHANGE = ("notice", "data.path", "train.checkpoint_seconds")  # the fingerprint stands for the data


def read_record(workdir: Path) -> dict[str, Any]:
    """A run's `config.json`."""
    path = workdir / "config.json"
    try:
        record = json.loads(path.read_bytes())
        check_format_version(record["format_version"], FORMAT_VERSION, path)
        if record["config"].get("recipe") == "paper" and record["config"]["job"] == "clustering":
            record["config"]["data"].setdefault("subtract_floor", False)  # as 0.1.0 did, which had no such key
        if "linked_tiles" in record["config"].get("signature", ()):
            _without_network(record["config"])
        return {"command": record["command"], "config": record["config"], **record}
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{workdir} is not the folder of a run: it has no config.json") from None
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or was not written by sslspec") from None


def _without_network(config: dict[str, Any]) -> None:
    """`explore` at format 1 trained a network on a sample of tiles, and capped its clusters at 23."""
    del config["signature"]["linked_tiles"], config["data"]["max_tiles"]
    config |= {"model": {}, "method": {}, "train": {}}
    if config["cluster"]["max_k"] == 23:
        del config["cluster"]["max_k"]


def model_of(workdir: Path) -> Path | None:
    """The folder of the run whose model a prediction used."""
    model = read_record(workdir)["config"].get("model") if (workdir / "config.json").exists() else None
    if not model or not isinstance(model, str):  # a training run has its settings there
        return None
    return Path(model).parent if Path(model).name == "model" else Path(model)


def add_to_record(workdir: Path, **facts: Any) -> None:
    write_json(workdir / "config.json", json.loads((workdir / "config.json").read_bytes()) | facts)


def amend_record(workdir: Path, **entries: Any) -> None:
    write_json(workdir / "config.json", read_record(workdir) | entries)


@contextlib.contextmanager
def locked(workdir: Path) -> Iterator[None]:
    """Keep other runs out of `workdir`. The system releases the lock however the process ends."""
    try:
        lock = filelock.FileLock(workdir / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise SslspecError(f"another run is at work in {workdir}; wait for it, or choose another --workdir") from None
    with lock:
        yield


@contextlib.contextmanager
def where_it_started(workdir: Path) -> Iterator[Path]:
    """Enter the folder from which the run's data path leads to its data, and yield `workdir` as seen from there."""
    record = read_record(workdir)
    start, data = Path(record.get("started_in", ".")), record["config"]["data"]["path"]
    found = (start / data).exists() or any(glob.iglob(data, root_dir=start, recursive=True))  # noqa: PTH207
    if not data or not found or start.resolve() == Path.cwd():
        yield workdir
        return
    workdir = workdir.absolute()
    with contextlib.chdir(start):
        yield workdir


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


@contextlib.contextmanager
def claim(workdir: Path, command: str, config: Mapping[str, Any], fingerprint: str, **facts: Any) -> Iterator[None]:
    """Take `workdir` for a new run, or for the same one again. `fingerprint` is that of its data."""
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
        versions = {name: _version(name) for name in _LIBRARIES}
        write_json(path, record | facts | {"started_in": str(Path.cwd()), "versions": versions})
        yield


def _check_same(workdir: Path, earlier: dict[str, Any], record: dict[str, Any]) -> None:
    before, now = flatten(earlier["config"]), flatten(record["config"])
    changed = [key for key in before if key not in _FREE_TO_CHANGE and before[key] != now.get(key)]
    if earlier["command"] != record["command"]:
        difference = {"predict": "a prediction", "watch": "a watch"}.get(earlier["command"], "a training run")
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
