"""Write SigMF: the metadata of any samples, and a pair of files for an array of them."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sslspec.errors import InputError
from sslspec.io.atomic import open_atomic, write_json
from sslspec.io.recordings.sigmf import DATA, Annotation


class Tuning(NamedTuple):
    """What SigMF calls a capture."""

    first_sample: int
    center_hz: float | None
    start_time: float | None  # UNIX seconds
    lost_samples: int = 0  # that the receiver dropped, from the start of the file up to here


def write_sigmf(
    path: Path,
    samples: np.ndarray,
    *,
    rate_hz: float | None,
    center_hz: float | None = None,
    start_time: float | None = None,
    label: str = "",
) -> None:
    """Write complex `samples` (n,) as the `.sigmf-meta` at `path` and the `.sigmf-data` beside it, replacing both.

    Args:
        start_time: Of the first sample, in UNIX seconds; None if the samples are not dated.
        label: Of one annotation over all the samples; there is none if it is empty.
    """
    annotations = [Annotation(0, len(samples), None, None, label)] if label else []
    metadata = sigmf_metadata(path, "cf32_le", rate_hz, [Tuning(0, center_hz, start_time)], annotations, "sslspec")
    with open_atomic(path.with_suffix(DATA)) as file:
        file.write(np.ascontiguousarray(samples, "<c8").data)
    write_json(path, metadata)


def sigmf_metadata(
    path: Path,
    datatype: str,
    rate_hz: float | None,
    tunings: Sequence[Tuning],
    annotations: Sequence[Annotation],
    recorder: str,
) -> dict[str, Any]:
    """The content for `path`, checked against the standard's schema."""
    import sigmf

    metadata: dict[str, Any] = {
        "global": _core(
            datatype=datatype, version=sigmf.__specification__, sample_rate=rate_hz, num_channels=1, recorder=recorder
        ),
        "captures": [
            _core(
                sample_start=tuning.first_sample,
                global_index=tuning.first_sample + tuning.lost_samples if tuning.lost_samples else None,
                frequency=tuning.center_hz,
                datetime=None if tuning.start_time is None else _utc(tuning.start_time),
            )
            for tuning in tunings
        ],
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
        raise InputError(f"cannot write {path} as SigMF: {error.message}") from None
    return metadata


def _core(**fields: Any) -> dict[str, Any]:
    plain = {key: value.item() if isinstance(value, np.generic) else value for key, value in fields.items()}
    return {f"core:{key}": value for key, value in plain.items() if value is not None}


def _utc(seconds: float) -> str:
    return dt.datetime.fromtimestamp(seconds, dt.UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
