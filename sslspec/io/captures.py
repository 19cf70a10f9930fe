"""Runs of IQ samples on disk."""

import dataclasses
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.errors import InputError
from sslspec.io.text import file_errors

_log = logging.getLogger(__name__)

ReadValues = Callable[[int, Any, int], np.ndarray]  # (offset in bytes, dtype, count)


@dataclasses.dataclass(frozen=True)
class Encoding:
    """How samples are stored. Of several channels, the first is read."""

    component: np.dtype  # of I or of Q
    is_complex: bool = True
    channels: int = 1

    @property
    def sample_bytes(self) -> int:
        return self.component.itemsize * (1 + self.is_complex) * self.channels

    def decode(self, stored: np.ndarray) -> np.ndarray:
        """complex64 at full scale 1, from the stored components."""
        parts = 1 + self.is_complex
        values = stored.reshape(-1, self.channels * parts)[:, :parts].astype(np.float32, order="C", copy=False)
        if self.component.kind != "f":
            half = 2.0 ** (8 * self.component.itemsize - 1)
            if self.component.kind == "u":
                half -= 0.5
                values -= half
            values *= 1 / half
        return (values.view(np.complex64) if self.is_complex else values.astype(np.complex64))[:, 0]


@dataclasses.dataclass(frozen=True, eq=False)
class Capture:
    """Samples of one source that were taken without a pause at one tuning."""

    source: str
    read_values: ReadValues
    encoding: Encoding
    offset: int  # in bytes
    count: int
    rate_hz: float | None
    center_hz: float | None
    start_time: float | None = None  # UNIX seconds
    first_sample: int = 0  # within the source
    file: Path | None = None  # in which the samples lie at `offset`; None if they have to be unpacked
    lost_samples: int = 0  # that the receiver dropped before this capture, in all
    gain: float = 1.0  # by which calibration scales the samples

    @property
    def full_scale(self) -> float | None:
        return None if self.encoding.component.kind == "f" else self.gain

    def read(self, start: int, stop: int) -> np.ndarray:
        samples = self.encoding.decode(self.stored(start, stop))
        return samples if self.gain == 1 else samples * np.float32(self.gain)

    def stored(self, start: int, stop: int) -> np.ndarray:
        size, component = self.encoding.sample_bytes, self.encoding.component
        values = max(min(stop, self.count) - start, 0) * size // component.itemsize
        stored = self.read_values(self.offset + start * size, component, values)
        if len(stored) < values:
            raise InputError(f"{self.source} has become shorter since it was opened")
        return stored


def values_of(path: Path) -> ReadValues:
    """Opens the file for each read, so that a folder of any size holds none open."""

    def read(offset: int, dtype: Any, count: int) -> np.ndarray:
        with file_errors(path):
            return np.fromfile(path, dtype, count, offset=offset)

    return read


def whole_samples(path: Path, size: int, encoding: Encoding) -> int:
    count, rest = divmod(size, encoding.sample_bytes)
    if count < 1:
        raise InputError(f"{path} holds no samples")
    if rest:
        _log.warning("%s ends in the middle of a sample, which is left out", path)
    return count
