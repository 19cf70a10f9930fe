"""SigMF recordings and archives.

The metadata is read as plain JSON, because sigmf-python refuses or misplaces several things that recorders write.
"""

import dataclasses
import glob
import itertools
import json
import logging
import re
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.errors import InputError
from sslspec.io.captures import Capture, Encoding, values_of, whole_samples
from sslspec.io.clock import parse_stamps, time_zone
from sslspec.io.recordings.options import ReadOptions
from sslspec.io.recordings.sigmf_archive import ARCHIVES, open_member
from sslspec.io.spool import Spool
from sslspec.io.text import file_errors, read_head

META, DATA = ".sigmf-meta", ".sigmf-data"
EXPORTED_BY = "sslspec export"
MAX_METADATA_BYTES = 256 << 20
_DATATYPE = re.compile(r"([cr])(f(?:16|32|64)|[iu](?:8|16|32|64))(?:_([lb])e)?")
_DATA_SUFFIXES = (DATA, ".iq", ".bin", ".dat", ".data", ".raw", ".cu8", ".cs8", ".cs16", ".cf32", ".cfile", ".wav")
_CLOCK_SLACK_SECONDS = 0.01

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Annotation:
    first_sample: int  # within the source
    stop_sample: int | None  # None: to the end of the capture in which it starts
    low_hz: float | None
    high_hz: float | None
    label: str


def is_sigmf(path: Path) -> bool:
    return path.name.lower().endswith((META, *ARCHIVES))


def described_by(path: Path) -> Path:
    """The metadata that lies beside a data file, or else the path itself."""
    meta = path.with_suffix(META)
    if path.suffix.lower() not in _DATA_SUFFIXES or not meta.is_file():
        return path
    return meta if path.suffix.lower() in (DATA, ".dat") or not is_export(meta) else path


def is_export(path: Path) -> bool:
    """Whether sslspec wrote this metadata, for samples that are a recording without it."""
    return path.suffix.lower() == META and f'"{EXPORTED_BY}"'.encode() in read_head(path, 1024)


def read_metadata(path: Path) -> dict[str, Any]:
    with file_errors(path):
        if path.suffix.lower() == META:
            with path.open("rb") as file:
                text = file.read(MAX_METADATA_BYTES + 1)
        else:
            with open_member(path, META) as member:
                text = member.content.read(MAX_METADATA_BYTES + 1)
    if len(text) > MAX_METADATA_BYTES:
        raise InputError(f"{path} has more than {MAX_METADATA_BYTES >> 20} MiB of metadata, which is the limit")
    try:
        metadata = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is cut off or is not JSON: {error}") from None
    if not isinstance(metadata, dict) or not isinstance(metadata.get("global"), dict):
        raise InputError(f"{path} is not SigMF metadata: it has no 'global' object")
    for key in ("captures", "annotations"):
        metadata[key] = metadata.get(key) or []
        if not isinstance(metadata[key], list) or not all(isinstance(entry, dict) for entry in metadata[key]):
            raise InputError(f"{path}: {key!r} must be a list of objects")
    return metadata


def data_file(path: Path, metadata: dict[str, Any]) -> Path:
    """The file that holds the samples. For an archive, that is the archive."""
    if path.suffix.lower() != META:
        return path
    named = metadata["global"].get("core:dataset")
    candidates = [path.parent / str(named)] if named else []
    candidates += [path.with_suffix(suffix) for suffix in _DATA_SUFFIXES]
    found = next((candidate for candidate in candidates if candidate.is_file()), None)
    if found is None:
        others = [other for other in path.parent.glob(glob.escape(path.stem) + ".*") if other != path]
        others = [other for other in others if other.suffix not in (".json", ".md", ".txt", ".csv", ".png", *ARCHIVES)]
        if len(others) != 1:
            raise InputError(f"{path} has no samples beside it: {candidates[0].name} is missing")
        return others[0]
    return found


def annotations_of(path: Path, metadata: dict[str, Any]) -> list[Annotation]:
    """Those that begin before the file does are clipped to it, and those that end before it are left out."""
    annotations = []
    for entry in metadata["annotations"]:
        count, low, high = (_number(path, entry, key) for key in ("sample_count", "freq_lower_edge", "freq_upper_edge"))
        label = entry.get("core:label") or entry.get("core:description") or entry.get("core:comment") or ""
        start = _count(path, entry, "sample_start")
        annotations.append(Annotation(start, None if count is None else start + int(count), low, high, str(label)))
    offset = _count(path, metadata["global"], "offset")
    reaching = [a for a in annotations if a.first_sample >= offset or a.stop_sample is None or a.stop_sample > offset]
    if not _captures_are_absolute(path, metadata) and len(reaching) < len(annotations):
        return annotations
    return [
        dataclasses.replace(
            a, first_sample=max(a.first_sample - offset, 0), stop_sample=a.stop_sample and a.stop_sample - offset
        )
        for a in reaching
    ]


def read_sigmf(path: Path, options: ReadOptions, spool: Spool) -> list[Capture]:
    metadata = read_metadata(path)
    top, entries = metadata["global"], metadata["captures"] or [{}]
    encoding = _encoding(path, top)
    file, base, size = _dataset(path, metadata, spool)
    read_values = values_of(file) if file else spool.read
    starts = _capture_starts(path, metadata)
    headers = np.cumsum([_count(path, entry, "header_bytes") for entry in entries]).tolist()
    total = whole_samples(path, size - headers[-1] - _count(path, top, "trailing_bytes"), encoding)
    if starts != sorted(starts):
        raise InputError(f"{path}: its captures are not in the order of core:sample_start")
    if starts[-1] > total:
        raise InputError(f"{path} is cut off: a capture starts at sample {starts[-1]:,}, but it has {total:,}")
    rate_hz = options.sample_rate_hz or _number(path, top, "sample_rate") or None
    if rate_hz is not None and rate_hz < 0:
        raise InputError(f"{path}: core:sample_rate must be above 0")

    captures: list[Capture] = []
    losses = _lost_samples(path, entries)
    for entry, header, start, stop, lost in zip(entries, headers, starts, [*starts[1:], total], losses, strict=True):
        center_hz = _number(path, entry, "frequency") if options.center_hz is None else options.center_hz
        offset, time = base + header + start * encoding.sample_bytes, _start_time(path, entry, options)
        capture = Capture(
            str(path), read_values, encoding, offset, stop - start, rate_hz, center_hz, time, start, file, lost
        )
        _extend(captures, capture)
    return captures


def _extend(captures: list[Capture], capture: Capture) -> None:
    """Append `capture`, or lengthen the last one if it merely goes on, as with recorders that stamp every buffer."""
    if captures:
        last = captures[-1]
        lost = capture.lost_samples - last.lost_samples
        due = (
            last.start_time + (last.count + lost) / last.rate_hz
            if last.start_time is not None and last.rate_hz
            else None
        )
        if capture.start_time is None:
            capture = dataclasses.replace(capture, start_time=due)
        on_time = capture.start_time is None or (
            due is not None and abs(capture.start_time - due) < _CLOCK_SLACK_SECONDS
        )
        adjoins = capture.offset == last.offset + last.count * last.encoding.sample_bytes
        if on_time and adjoins and not lost and capture.center_hz == last.center_hz:
            captures[-1] = dataclasses.replace(last, count=last.count + capture.count)
            return
    captures.append(capture)


def _captures_are_absolute(path: Path, metadata: dict[str, Any]) -> bool:
    """The standard counts samples from before `core:offset`; some recorders count from the start of the file."""
    first = min((_count(path, entry, "sample_start") for entry in metadata["captures"]), default=-1)
    return first >= _count(path, metadata["global"], "offset")


def _capture_starts(path: Path, metadata: dict[str, Any]) -> list[int]:
    offset = _count(path, metadata["global"], "offset") * _captures_are_absolute(path, metadata)
    return [_count(path, entry, "sample_start") - offset for entry in metadata["captures"]] or [0]


def _lost_samples(path: Path, entries: list[dict[str, Any]]) -> list[int]:
    """How many samples the receiver had dropped before each capture: its `core:global_index` runs that far ahead."""
    leads: list[int] = []
    for entry in entries:
        stated = entry.get("core:global_index") is not None
        lead = _count(path, entry, "global_index") - _count(path, entry, "sample_start")
        leads.append(lead if stated else leads[-1] if leads else 0)
    return [0, *itertools.accumulate(max(after - before, 0) for before, after in itertools.pairwise(leads))]


def _start_time(path: Path, entry: dict[str, Any], options: ReadOptions) -> float | None:
    if not entry.get("core:datetime"):
        return None
    try:
        return float(parse_stamps([str(entry["core:datetime"])], time_zone(options.timezone))[0])
    except ValueError as error:
        raise InputError(f"{path}: in core:datetime, {error}") from None


def _encoding(path: Path, top: dict[str, Any]) -> Encoding:
    match = _DATATYPE.fullmatch(str(top.get("core:datatype")).lower())
    if not match:
        raise InputError(
            f"{path}: core:datatype must be like cf32_le, ci16_le or cu8, not {top.get('core:datatype')!r}"
        )
    channels = _count(path, top, "num_channels") or 1
    if channels > 1:
        _log.warning("%s has %d channels; the first is read", path, channels)
    component = np.dtype(f"{'>' if match[3] == 'b' else '<'}{match[2][0]}{int(match[2][1:]) // 8}")
    return Encoding(component, match[1] == "c", channels)


def _number(path: Path, entry: dict[str, Any], key: str) -> float | None:
    value = entry.get(f"core:{key}")
    try:
        if value is None or np.isfinite(float(value)):
            return None if value is None else float(value)
    except (ValueError, TypeError, OverflowError):
        pass
    raise InputError(f"{path}: core:{key} must be a number, not {value!r}")


def _count(path: Path, entry: dict[str, Any], key: str) -> int:
    value = _number(path, entry, key) or 0
    if value < 0:
        raise InputError(f"{path}: core:{key} must not be negative")
    return entry[f"core:{key}"] if isinstance(entry.get(f"core:{key}"), int) else int(value)


def _dataset(path: Path, metadata: dict[str, Any], spool: Spool) -> tuple[Path | None, int, int]:
    """The file with the samples, or None for the spool, and their offset and size in bytes."""
    if path.suffix.lower() == META:
        data = data_file(path, metadata)
        return data, 0, data.stat().st_size
    with open_member(path, str(metadata["global"].get("core:dataset") or DATA)) as member:
        if member.offset is not None:
            return path, member.offset, member.size
        offset = spool.size
        while block := member.content.read(1 << 22):
            spool.append(block)
        return None, offset, member.size
