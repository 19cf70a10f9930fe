"""Read a recording from a file, a folder or a glob. Each format has a module, and `formats` tells them apart."""

import dataclasses
import logging
import os
from pathlib import Path
from typing import Any

from sslspec.errors import InputError
from sslspec.io.fingerprint import fingerprint
from sslspec.io.recording import Recording
from sslspec.io.recordings import sigmf
from sslspec.io.recordings.captures import Capture, default_fft_size, waterfall_segments
from sslspec.io.recordings.formats import SUPPORTED, Format, format_of, why_not_a_recording
from sslspec.io.recordings.listing import list_files
from sslspec.io.recordings.options import NoRecordingError, ReadOptions
from sslspec.io.recordings.spool import Spool
from sslspec.io.text import file_errors

READ_OPTIONS = tuple(field.name for field in dataclasses.fields(ReadOptions))
_log = logging.getLogger(__name__)


def load_recording(
    path: str | os.PathLike[str],
    *,
    fft_size: int | None = None,
    average: int = 1,
    sample_rate_hz: float | None = None,
    center_hz: float | None = None,
    timezone: str = "",
) -> Recording:
    """Open a recording. Text is parsed now; everything else is read when rows are asked for.

    Args:
        path: A file, a folder or a glob. Of several files, those that are no recordings are passed over.
        fft_size: For IQ, the length of each FFT. By default a row lasts about half a millisecond.
        average: For IQ, how many FFTs are averaged into a row.
        sample_rate_hz: Instead of what an IQ file or its name says. For a bare waterfall, the width of a row.
        center_hz: Likewise, the centre frequency.
        timezone: Of times that state none, such as `Europe/Ljubljana` or `UTC+2`.
    """
    options = ReadOptions(fft_size, average, sample_rate_hz, center_hz, timezone)
    formats, files = _recordings_at(path)
    spool = Spool()
    contents: list[list[Any]] = []
    for file, kind in formats.items():
        with file_errors(file):
            if not file.stat().st_size:
                raise InputError(f"{file} is empty")
            contents.append(kind.read(file, options, spool))

    captures = [part for parts in contents for part in parts if isinstance(part, Capture)]
    if captures:
        fft_size = fft_size or default_fft_size(captures, average)
        contents = [waterfall_segments(c, fft_size, options) if isinstance(c[0], Capture) else c for c in contents]
    segments = tuple(segment for parts in contents for segment in parts)
    settings = dataclasses.asdict(options), [file.name for file in files]
    return Recording(
        segments,
        ", ".join(dict.fromkeys(kind.name for kind in formats.values())),
        lambda: fingerprint(settings, files),
        timezone or next(iter(formats.values())).zone,
        fft_size if captures else None,
        files,
        tuple(captures),
    )


def _recordings_at(path: str | os.PathLike[str]) -> tuple[dict[Path, Format], tuple[Path, ...]]:
    """Each recording's format, and all the files that they consist of."""
    listed = list(dict.fromkeys(sigmf.described_by(file) for file in list_files(path)))
    exports = [file for file in listed if sigmf.is_export(file)]
    # An export beside the file that it points at would have its samples count twice.
    for files in [file for file in listed if file not in exports], exports:
        datasets = [sigmf.data_file(file, sigmf.read_metadata(file)) for file in files if file.suffix == sigmf.META]
        described = set(datasets)
        found = {file: format_of(file) for file in files if file not in described}
        if formats := {file: kind for file, kind in found.items() if kind}:
            if others := [file.name for file in found if file not in formats]:
                _log.info("Passed over %d file(s) that are no recordings: %s", len(others), ", ".join(others[:5]))
            return formats, (*formats, *datasets)
    if len(listed) == 1:
        raise why_not_a_recording(listed[0])
    raise NoRecordingError(f"{path} holds no recording; {SUPPORTED}")
