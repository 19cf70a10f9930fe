"""The one home of Orbax. A checkpoint is named NumPy arrays and a JSON note, so any number of devices can resume it."""

import json
import logging
import shutil
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import orbax.checkpoint as ocp

from sslspec.errors import TrainingError
from sslspec.training import hosts

_KEPT = 2
_ITEM = "state"
_logger = logging.getLogger(__name__)


def save(folder: Path, step: int, arrays: dict[str, np.ndarray], note: dict[str, Any]) -> None:
    """Save a checkpoint whole, and only then drop the older ones. All hosts hold the same, so one of them saves."""
    content = {"note": np.frombuffer(json.dumps(note).encode(), np.uint8), **arrays}
    content["checksum"] = _checksum(content)
    try:
        _checkpointer().save(folder.resolve() / str(step) / _ITEM, content, force=True)
    except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError
        full = any(sign in str(error) for sign in ("RESOURCE_EXHAUSTED", "No space left"))
        cause = "the disk is full; make room, and run the same command" if full else str(error).splitlines()[0][:200]
        raise TrainingError(f"could not save a checkpoint in {folder}; earlier ones are intact: {cause}") from error
    kept = {str(saved) for saved in [saved for saved in _steps(folder) if saved <= step][:_KEPT]}
    for path in folder.iterdir():
        if path.name not in kept and path.name[0].isdigit():
            shutil.rmtree(path, ignore_errors=True)


def load_newest(folder: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]] | None:
    """The arrays and note of the newest checkpoint that is whole."""
    for step in _steps(folder):
        try:
            content = _checkpointer().restore(folder.resolve() / str(step) / _ITEM)
            if content.pop("checksum") != _checksum(content):
                raise ValueError("wrong checksum")
            return content, json.loads(content.pop("note").tobytes())
        except Exception:  # damage surfaces as any error of Orbax, TensorStore or JSON
            _logger.warning("The checkpoint of step %d is damaged, so training goes back to before it.", step)
    return None


def _checkpointer() -> ocp.Checkpointer:
    """For this host alone. Orbax would otherwise wait for the others, which may be working in copies of the folder."""
    host = hosts.index()
    alone = ocp.options.MultiprocessingOptions(primary_host=host, active_processes={host})
    return ocp.Checkpointer(ocp.PyTreeCheckpointHandler(multiprocessing_options=alone), multiprocessing_options=alone)


def _steps(folder: Path) -> list[int]:
    """Newest first. Orbax gives an item its name only once it is whole."""
    return sorted(
        (int(path.parent.name) for path in folder.glob(f"*/{_ITEM}") if path.parent.name.isdigit()), reverse=True
    )


def _checksum(arrays: dict[str, np.ndarray]) -> np.ndarray:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(np.asarray(arrays[name]).tobytes(), checksum)
    return np.array(checksum, np.uint32)
