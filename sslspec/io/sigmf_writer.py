"""Describe an IQ file in SigMF, with annotations, without copying or changing its samples."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sslspec.errors import InputError
from sslspec.io.captures import Capture, Encoding
from sslspec.io.recordings.sigmf import DATA, EXPORTED_BY, Annotation


def sigmf_metadata(
    path: Path, captures: Sequence[Capture], annotations: Sequence[Annotation]
) -> tuple[dict[str, Any], Path]:
    """The content for `path`, and the name beside it under which readers will look for the samples."""
    import sigmf

    first, last = captures[0], captures[-1]
    if first.file is None:
        raise InputError(f"SigMF cannot point at the packed samples of {first.source}; export to a .csv instead")
    size = first.encoding.sample_bytes
    entries, skipped = [], 0
    for capture in captures:
        header = capture.offset - capture.first_sample * size - skipped
        skipped += header
        entry = {"sample_start": capture.first_sample, "frequency": capture.center_hz, "header_bytes": header or None}
        entries.append(_core(**entry, datetime=None if capture.start_time is None else _utc(capture.start_time)))
    trailing = first.file.stat().st_size - last.offset - last.count * size
    data = path.with_suffix(DATA)
    if skipped or trailing:  # the suffix of a conforming data file is reserved for files of nothing but samples
        data = first.file if first.file.parent.resolve() == path.parent.resolve() else path.with_suffix(".dat")
    metadata: dict[str, Any] = {
        "global": _core(
            datatype=_datatype(first.encoding),
            version=sigmf.__specification__,
            sample_rate=first.rate_hz,
            num_channels=first.encoding.channels,
            recorder=EXPORTED_BY,
            dataset=None if data.suffix == DATA and not (skipped or trailing) else data.name,
            trailing_bytes=trailing or None,
        ),
        "captures": entries,
        "annotations": [
            _core(
                sample_start=annotation.first_sample,
                sample_count=annotation.stop_sample and annotation.stop_sample - annotation.first_sample,
                freq_lower_edge=annotation.low_hz,
                freq_upper_edge=annotation.high_hz,
                label=annotation.label,
                generator="sslspec",
            )
            for annotation in sorted(annotations, key=lambda annotation: annotation.first_sample)
        ],
    }
    try:
        sigmf.validate.validate(metadata | {"annotations": metadata["annotations"][:1]})  # all are made alike
    except sigmf.validate.jsonschema.ValidationError as error:
        raise InputError(f"SigMF cannot describe {first.source}: {error.message}; export to a .csv instead") from None
    return metadata, data


def _core(**fields: Any) -> dict[str, Any]:
    return {f"core:{key}": value for key, value in fields.items() if value is not None}


def _utc(seconds: float) -> str:
    return dt.datetime.fromtimestamp(seconds, dt.UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _datatype(encoding: Encoding) -> str:
    component = encoding.component
    order = {"<": "_le", ">": "_be", "|": ""}[component.str[0]]
    return f"{'c' if encoding.is_complex else 'r'}{component.kind}{8 * component.itemsize}{order}"
