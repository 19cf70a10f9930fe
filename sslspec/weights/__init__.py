"""The encoders that ship in the package, as `--config=encoder` trains them. Reading one needs no JAX."""

import functools
import hashlib
from pathlib import Path

from sslspec.io.saved_model import SavedModel


@functools.cache
def shipped(signals: str) -> SavedModel:
    """The encoder of "frames" or of "transmissions". Its `settings["identity"]` names these very weights."""
    return SavedModel.read(Path(__file__).parent / signals)


def identity(signals: str, model: SavedModel) -> str:
    """Such as `frames-3fa81c0de2b7`: the same for the same arrays, wherever they are stored."""
    digest = hashlib.sha256()
    for name, array in sorted(model.flat_arrays().items()):
        digest.update(name.encode() + array.tobytes())
    return f"{signals}-{digest.hexdigest()[:12]}"
