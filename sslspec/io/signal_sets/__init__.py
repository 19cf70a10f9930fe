"""A reader per layout of signals."""

from pathlib import Path

from sslspec.errors import InputError
from sslspec.io.signal_sets import numpy_files
from sslspec.io.signals import Signals


def load_signals(
    path: str | Path,
    *,
    frame_length: int | None = None,
    sample_rate_hz: float | None = None,
    center_hz: float | None = None,
) -> Signals:
    """Read signals from a file."""
    path = Path(path)
    try:
        return numpy_files.read_npz(path) if path.suffix == ".npz" else numpy_files.read_npy(path)
    except (ValueError, OSError) as error:
        raise InputError(f"{path}: {error}") from error
