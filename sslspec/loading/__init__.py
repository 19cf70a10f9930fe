"""Load signals from any file. In IQ recordings the tracker finds them, and they are cut as the model takes them."""

import dataclasses
import logging
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from sslspec.errors import InputError
from sslspec.io.signal_readers import read_signals
from sslspec.io.signal_readers.frames import cut_frames
from sslspec.io.signal_readers.iq_recordings import IqFile
from sslspec.io.signals import Signals
from sslspec.loading import format1

if TYPE_CHECKING:
    from sslspec.loading.captures import Captures

# "either" gives transmissions if they stand out from the noise and no `frame_length` is set.
Cut = Literal["transmissions", "frames", "either", "frames of format 1"]

READ_OPTIONS = ("frame_length", "sample_rate_hz", "center_hz", "format")
_log = logging.getLogger(__name__)


def load_signals(
    path: str | os.PathLike[str],
    *,
    frame_length: int | None = None,
    sample_rate_hz: float | None = None,
    center_hz: float | None = None,
    format: str = "",
    rates_hz: Sequence[float] = (),
) -> Signals:
    """Read radio frames or other series, with whatever labels they have. Large sets stay on disk until indexed.

    Args:
        path: A file, a folder or a glob, local or on `gs://`. Files in it that hold no signals are passed over.
        frame_length: For IQ recordings, the samples in a frame: by default 4096, or fewer if the recordings are short.
        sample_rate_hz: Instead of what an IQ file or its name says.
        center_hz: Likewise, the centre frequency.
        format: The suffix that the files should have had, such as `cu8` or `tsv`.
        rates_hz: The sample rates that frames may have; an IQ recording is resampled to the nearest. By default there
            is one, the lower quartile of the recordings' own.

    Raises:
        InputError: If a file is broken, or none holds signals.

    Example:
        >>> import numpy as np, sslspec
        >>> np.savez("three.npz", iq=np.ones((3, 128), np.complex64), label=["BPSK", "", "FM"])
        >>> signals = sslspec.load_signals("three.npz")
        >>> signals.x.shape, signals.label.tolist(), signals.classes.tolist()
        ((3, 2, 128), [0, -1, 1], ['BPSK', 'FM'])
    """
    found = read_signals(path, sample_rate_hz, center_hz, format)
    if not isinstance(found, list):
        return found
    captures = _tracked(found)
    frames = cut_frames(found, captures.active_blocks, frame_length, rates_hz)
    return dataclasses.replace(frames, transmissions=captures.transmissions, transmission=captures.shown_by(frames))


def load_cut(
    path: str, cut: Cut, *, frame_length: int | None = None, rates_hz: Sequence[float] = (), **options: Any
) -> Signals:
    """As `load_signals`, with IQ recordings `cut` as a model takes them."""
    found = read_signals(path, **options)
    if not isinstance(found, list):
        return found
    if cut == "frames of format 1":
        return cut_frames(found, format1.active_blocks, frame_length, rates_hz)
    if cut == "transmissions":
        found = [file if file.source.rate_hz else _at_rate(file, rates_hz, options) for file in found]
    captures = _tracked(found)
    if cut == "transmissions" or (cut == "either" and frame_length is None and captures.transmissions.stand_out):
        return captures.transmissions
    return cut_frames(found, captures.active_blocks, frame_length, rates_hz)


def _at_rate(file: IqFile, rates_hz: Sequence[float], options: dict[str, Any]) -> IqFile:
    """A file that gives no sample rate is taken to have that of the model's recordings, if they had one."""
    if len(rates_hz) != 1:
        raise InputError(f"{file.name} does not say its sample rate; give it with --config.data.sample_rate_hz")
    _log.info("%s does not say its sample rate, so it is read at the model's, %.0f S/s.", file.name, rates_hz[0])
    reopened = read_signals(file.name, rates_hz[0], options.get("center_hz"), options.get("format", ""))
    assert isinstance(reopened, list)
    return dataclasses.replace(file, recording=reopened[0].recording)


def _tracked(files: list[IqFile]) -> "Captures":
    from sslspec.loading.captures import Captures

    return Captures.track(files)
