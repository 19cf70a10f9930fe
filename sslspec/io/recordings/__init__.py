"""Read a recording from a file, a folder or a glob. Each format has a module, and `formats` tells them apart."""

import dataclasses
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sslspec.errors import InputError
from sslspec.io.bucket import in_bucket, with_urls
from sslspec.io.captures import Capture
from sslspec.io.fingerprint import fingerprint
from sslspec.io.recording import Recording, Segment
from sslspec.io.recordings import sigmf
from sslspec.io.recordings.calibration import calibrated_capture, calibrated_segments
from sslspec.io.recordings.formats import SUPPORTED, Format, format_of, suffixes_of, why_not_a_recording
from sslspec.io.recordings.listing import list_files
from sslspec.io.recordings.options import NoRecordingError, ReadOptions
from sslspec.io.recordings.spectrogram import default_fft_size, waterfall_segments
from sslspec.io.spool import Spool
from sslspec.io.text import file_errors

_log = logging.getLogger(__name__)


def load_recording(
    path: str | os.PathLike[str],
    *,
    fft_size: int | None = None,
    average: int = 1,
    sample_rate_hz: float | None = None,
    center_hz: float | None = None,
    timezone: str = "",
    format: str = "",
    level_offset_db: float = 0.0,
    ppm: float = 0.0,
) -> Recording:
    """Open a recording. Text is parsed now; everything else is read when rows are asked for.

    Args:
        path: A file, a folder or a glob, local or on `gs://`. Files in it that are no recordings are passed over.
        fft_size: For IQ, the length of each FFT. By default a row lasts about half a millisecond.
        average: For IQ, how many FFTs are averaged into a row.
        sample_rate_hz: Instead of what an IQ file or its name says. For a bare waterfall, the width of a row.
        center_hz: Likewise, the centre frequency.
        timezone: Of times that state none, such as `Europe/Ljubljana` or `UTC+2`.
        format: The suffix that the files should have had, such as `cu8`.
        level_offset_db: Added to every level.
        ppm: How fast the receiver's crystal runs, as in `rtl_sdr -p`. Frequencies are raised by that much.

    Raises:
        InputError: If a file is broken, or none is a recording.

    Example:
        >>> import numpy as np, sslspec
        >>> np.random.default_rng(0).integers(120, 136, 500_000, np.uint8).tofile("noise_433.92M_250k.cu8")
        >>> recording = sslspec.load_recording("noise_433.92M_250k.cu8", fft_size=250)
        >>> recording.power_db.shape, float(recording.times[1]), float(recording.frequencies_hz[125])
        ((1000, 250), 0.001, 433920000.0)
    """
    options = ReadOptions(fft_size, average, sample_rate_hz, center_hz, timezone, format, level_offset_db, ppm)
    listed = list(dict.fromkeys(sigmf.described_by(file) for file in list_files(path)))
    exports = [file for file in listed if sigmf.is_export(file)]
    # An export beside the file that it points at would have its samples count twice.
    opened = _open([file for file in listed if file not in exports], options, alone=len(listed) == 1)
    opened = opened or _open(exports, options, alone=False)
    if not opened:
        raise NoRecordingError(f"{path} holds no recording; {SUPPORTED}")
    formats, contents = zip(*opened.values(), strict=True)

    if in_bucket(path):
        contents = tuple([dataclasses.replace(p, source=with_urls(p.source)) for p in parts] for parts in contents)
    captures = tuple(part for parts in contents for part in parts if isinstance(part, Capture))
    fft_size = (fft_size or default_fft_size(captures, average)) if captures else None
    segments: list[Segment] = []
    for parts in contents:
        segments += (
            waterfall_segments(parts, fft_size, average) if fft_size and isinstance(parts[0], Capture) else parts
        )
    files = tuple(dict.fromkeys([*opened, *(capture.file for capture in captures if capture.file)]))
    settings = options.for_fingerprint(), [file.name for file in files]
    return Recording(
        tuple(segments),
        ", ".join(dict.fromkeys(kind.name for kind in formats)),
        lambda: fingerprint(settings, files),
        timezone or formats[0].zone,
        fft_size,
        files,
        captures,
    )


def reader_arguments(data: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a config's `data` settings that `load_recording` takes."""
    return {field.name: data[field.name] for field in dataclasses.fields(ReadOptions) if field.name in data}


def _open(files: list[Path], options: ReadOptions, *, alone: bool) -> dict[Path, tuple[Format, list[Any]]]:
    """Each recording's format, and its segments or captures."""
    datasets = {sigmf.data_file(file, sigmf.read_metadata(file)) for file in files if file.suffix == sigmf.META}
    opened: dict[Path, tuple[Format, list[Any]]] = {}
    others, spool = [], Spool()
    for file, suffix in suffixes_of([file for file in files if file not in datasets], options.format).items():
        try:
            with file_errors(file):
                if (kind := format_of(file, suffix)) is None:
                    raise why_not_a_recording(file)
                if not file.stat().st_size:
                    raise InputError(f"{file} is empty")
                parts: list[Any] = kind.read(file, options, spool)
                if kind.is_iq:
                    opened[file] = kind, [calibrated_capture(part, options) for part in parts]
                else:
                    opened[file] = kind, calibrated_segments(parts, options)
        except NoRecordingError:
            if alone:
                raise
            others.append(file.name)
    if opened and others:
        _log.info("Passed over %d file(s) that are no recordings: %s", len(others), ", ".join(others[:5]))
    return opened
