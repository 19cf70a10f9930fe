"""`sslspec export`: a run's named boxes as a CSV, or as SigMF annotations of its IQ files."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.errors import InputError
from sslspec.io.atomic import write_json
from sslspec.io.bucket import in_bucket
from sslspec.io.clock import time_texts
from sslspec.io.fingerprint import fingerprint
from sslspec.io.recording import Recording
from sslspec.io.recordings import load_recording, reader_arguments
from sslspec.io.recordings.sigmf import META, Annotation
from sslspec.io.sigmf_export import SigmfExport
from sslspec.io.tables import write_table
from sslspec.io.tiles import TileGrid
from sslspec.results.merged_tiles import named_boxes
from sslspec.results.names import NAMES_FILE, read_names
from sslspec.results.store import load_store
from sslspec.runs.folder import read_record, where_it_started

_EXPORTS_FILE = ".exports.json"  # the digest of each file as it was exported
Columns = Mapping[str, np.ndarray]


def export(workdir: Path, output: Path) -> list[str]:
    """Write the run's boxes with the names in its `names.csv` now. Only an unchanged earlier export is replaced."""
    if output.suffix.lower() not in (".csv", META):
        raise InputError(f"--output must end in .csv, or for an IQ recording in {META}, and {output.name} does not")
    store = load_store(workdir)
    tiles = store.assignments.named(read_names(workdir / NAMES_FILE, store.names))
    boxes = named_boxes(tiles)
    if output.suffix.lower() == META:
        place = output.absolute()
        with where_it_started(workdir) as run:
            return _export_sigmf(run, output if output.absolute() == place else place, tiles, boxes)
    times = {
        key: time_texts(boxes[key], boxes["dated"], store.assignments.timezone) for key in ("time_start", "time_stop")
    }
    columns = {key: boxes[key] for key in ("source", "name")} | times
    columns |= {key: boxes[key].round(3) for key in ("freq_low_hz", "freq_high_hz")}
    columns |= {key: boxes[key] for key in ("row_start", "row_stop", "bin_start", "bin_stop", "tiles")}
    with _replacing_only_exports(workdir, [output]):
        write_table(output, columns | {"level_db": boxes["level_db"].astype(float).round(1)})
    return [f"Wrote {len(boxes['name']):,} boxes with {len(set(boxes['name']))} names to {output}."]


def _export_sigmf(workdir: Path, output: Path, tiles: Columns, boxes: Columns) -> list[str]:
    recording = _recording_of(workdir, tiles)
    annotations: dict[str, list[Annotation]] = {}
    for box, source in enumerate(boxes["source"]):
        annotations.setdefault(source, []).append(_annotation(recording, boxes, box))
    planned = SigmfExport(recording, annotations, output)
    with _replacing_only_exports(workdir, planned.files):
        return [planned.write()]


def _recording_of(workdir: Path, tiles: Columns) -> Recording:
    data: dict[str, Any] = read_record(workdir)["config"]["data"]
    not_iq = InputError(f"SigMF is for IQ recordings, and {data['path'] or 'simulated data'} is none; export to a .csv")
    if not data["path"]:
        raise not_iq
    if in_bucket(data["path"]):
        raise InputError(f"SigMF annotations link to their samples, and {data['path']} is not local; export to a .csv")
    recording = load_recording(data["path"], **reader_arguments(data))
    if not all(segment.samples for segment in recording.segments):
        raise not_iq
    grid = TileGrid(recording)
    sources = np.array([segment.source for segment in recording.segments], object)[grid.segment]
    if not (np.array_equal(grid.row_stop, tiles["row_stop"]) and np.array_equal(sources, tiles["source"])):
        raise InputError(f"{data['path']} has changed since the run; predict on it again, and export that")
    return recording


def _annotation(recording: Recording, boxes: Columns, box: int) -> Annotation:
    segment = recording.segments[boxes["segment"][box]]
    assert segment.samples is not None
    rows = np.array([boxes["row_start"][box], boxes["row_stop"][box]]) - segment.first_row
    start, stop = (segment.samples.first_sample + rows * segment.samples.per_row).tolist()
    if segment.bin_width_hz is None:
        return Annotation(start, stop, None, None, boxes["name"][box])
    bins = np.array([boxes["bin_start"][box], boxes["bin_stop"][box]]) - segment.centre_bins[0] - 0.5
    low, high = ((segment.samples.center_hz or 0.0) + bins * segment.bin_width_hz).tolist()
    return Annotation(start, stop, low, high, boxes["name"][box])


@contextlib.contextmanager
def _replacing_only_exports(workdir: Path, paths: Iterable[Path]) -> Iterator[None]:
    record, digests = workdir / _EXPORTS_FILE, {}
    with contextlib.suppress(OSError, ValueError):
        digests = json.loads(record.read_bytes())
    for path in paths:
        if os.path.lexists(path) and not (
            path.is_file() and digests.get(str(path.resolve())) == fingerprint("", [path])
        ):
            raise InputError(
                f"{path} exists and is no unchanged export of this run; delete it or choose another --output"
            )
    yield
    with contextlib.suppress(OSError):  # a run that may only be read can still be exported
        write_json(record, digests | {str(path.resolve()): fingerprint("", [path]) for path in paths})
