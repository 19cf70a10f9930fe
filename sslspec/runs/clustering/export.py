"""`sslspec export`: a run's named boxes as a CSV or as SigMF annotations, its occupancy, or one transmission."""

import contextlib
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.activity.channeliser import Channeliser
from sslspec.errors import InputError
from sslspec.io.atomic import write_json
from sslspec.io.bucket import in_bucket
from sslspec.io.clock import time_texts
from sslspec.io.fingerprint import fingerprint
from sslspec.io.recording import Recording
from sslspec.io.recordings import load_recording, reader_arguments
from sslspec.io.recordings.sigmf import DATA, META, Annotation
from sslspec.io.sigmf_export import SigmfExport
from sslspec.io.sigmf_writer import write_sigmf
from sslspec.io.tables import write_table
from sslspec.io.tiles import TileGrid
from sslspec.results.assignments import Assignments
from sslspec.results.boxes import BOX_HEADINGS, named_transmissions
from sslspec.results.emitters import Emitter
from sslspec.results.merged_tiles import named_boxes
from sslspec.results.names import Names, names_in
from sslspec.results.occupancy import hourly_occupancy
from sslspec.results.splits import with_splits
from sslspec.results.store import load_store
from sslspec.results.transmissions import TransmissionTable
from sslspec.runs.folder import read_record, where_it_started

_EXPORTS_FILE = ".exports.json"  # the digest of each file as it was exported
_SPARE_ROWS = 4
_MOST_SAMPLES = 1 << 26
Columns = Mapping[str, np.ndarray]


def export(workdir: Path, output: Path, *, occupancy: bool = False, transmission: int | None = None) -> list[str]:
    """Write the run's boxes with their names as they are now. Only an unchanged earlier export is replaced.

    Args:
        occupancy: Write each emitter's occupancy by hour instead.
        transmission: Write the samples of the transmission with this `id` instead.
    """
    suffixes = (".csv",) if occupancy else (".csv", META) if transmission is None else (META,)
    if output.suffix.lower() not in suffixes or (occupancy and transmission is not None):
        wanted = f".csv, or for an IQ recording in {META}" if len(suffixes) > 1 else suffixes[0]
        raise InputError(
            f"--output must end in {wanted}, and {output.name} does not"
            if transmission is None or not occupancy
            else "give --occupancy or --transmission, not both"
        )
    store = load_store(workdir)
    names, tiles = names_in(workdir, store.names), store.assignments
    if store.emitters is None and (occupancy or transmission is not None):
        raise InputError(f"{workdir} holds only tiles; run --config=explore on the recording, and export that")
    table, emitters = None, list[Emitter]()
    if store.emitters is not None:
        table, emitters, names = with_splits(TransmissionTable.read(workdir.absolute()), store.emitters, names)
    parts = _boxes(table, tiles, names)
    if output.suffix.lower() == META:
        place = output.absolute()
        with where_it_started(workdir) as run:
            output, recording = output if output.absolute() == place else place, _recording_of(run, tiles)
            if transmission is not None:
                return _export_samples(run, output, recording, parts, transmission)
            return _export_sigmf(run, output, recording, parts)
    with _replacing_only_exports(workdir, [output]):
        if occupancy:
            if not np.isfinite(tiles.columns["time_start"]).all():
                raise InputError(f"the recording of {workdir} gives no times, so it has no hours")
            write_table(output, hourly_occupancy(parts, emitters, tiles, names))
            return [f"Wrote each emitter's occupancy by hour to {output}."]
        counts: Counter[str] = Counter()
        write_table(output, (_as_text(boxes, tiles, counts) for boxes in parts))
    return [f"Wrote {counts.total():,} boxes with {len(counts)} names to {output}."]


def _boxes(table: TransmissionTable | None, tiles: Assignments, names: Names) -> Iterator[Columns]:
    if table is not None:
        return named_transmissions(table, names, tiles.sources, tiles.layout)
    merged = named_boxes(tiles.named(names))
    merged |= {
        key: merged[key].astype(float).round(1 if key == "level_db" else 3)
        for key in ("freq_low_hz", "freq_high_hz", "level_db")
    }
    return iter([{key: merged[key] for key in (*BOX_HEADINGS, "segment")}])


def _as_text(boxes: Columns, tiles: Assignments, counts: Counter[str]) -> Columns:
    counts.update(boxes["name"].tolist())
    dated = np.array(tiles.dated)[boxes["segment"]]
    times = {key: time_texts(boxes[key].round(6), dated, tiles.timezone) for key in ("time_start", "time_stop")}
    return {key: times.get(key, column) for key, column in boxes.items() if key != "segment"}


def _export_sigmf(workdir: Path, output: Path, recording: Recording, parts: Iterable[Columns]) -> list[str]:
    annotations: dict[str, list[Annotation]] = {}
    for boxes in parts:
        for box, source in enumerate(boxes["source"]):
            annotations.setdefault(source, []).append(_annotation(recording, boxes, box))
    planned = SigmfExport(recording, annotations, output)
    with _replacing_only_exports(workdir, planned.files):
        return [planned.write()]


def _export_samples(
    workdir: Path, output: Path, recording: Recording, parts: Iterable[Columns], wanted: int
) -> list[str]:
    """One transmission, tuned to its centre and filtered to twice its bandwidth, with a few rows on either side."""
    boxes, box = next(((boxes, box) for boxes in parts for box in np.flatnonzero(boxes["id"] == wanted)), ({}, 0))
    if not boxes:
        raise InputError(f"{workdir} has no transmission {wanted}; the column id of its CSV export lists them")
    segment = recording.segments[boxes["segment"][box]]
    assert segment.samples is not None
    top = max(int(boxes["row_start"][box]) - segment.first_row - _SPARE_ROWS, 0)
    bottom = min(int(boxes["row_stop"][box]) - segment.first_row + _SPARE_ROWS, segment.rows)
    left, right = int(boxes["bin_start"][box]), int(boxes["bin_stop"][box])
    width = 2 * np.fmax(right - left, boxes["bandwidth_hz"][box] / (segment.bin_width_hz or np.nan)) + 2
    if (bottom - top) * segment.samples.per_row * min(width / segment.bins, 1) > _MOST_SAMPLES:
        raise InputError(
            f"transmission {wanted} has over {_MOST_SAMPLES:,} samples; export the recording's annotations instead"
        )
    channel = Channeliser(segment.samples, segment.bins, 1.0).tune(top, bottom, (left + right) / 2, width)
    axis, rate_hz = segment.frequencies_hz, segment.samples.rate_hz
    with _replacing_only_exports(workdir, [output, output.with_suffix(DATA)]):
        write_sigmf(
            output,
            channel.samples,
            rate_hz=rate_hz and rate_hz * channel.rate,
            center_hz=None if axis is None else float(axis[left] + axis[right - 1]) / 2,
            start_time=float(segment.times(np.array([top]))[0]) if segment.times and segment.dated else None,
            label=boxes["name"][box],
        )
    return [f"Wrote the {len(channel.samples):,} samples of transmission {wanted} to {output}."]


def _recording_of(workdir: Path, tiles: Assignments) -> Recording:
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
    sources = [segment.source for segment in recording.segments]
    if not (np.array_equal(grid.row_stop, tiles.columns["row_stop"]) and sources == tiles.sources):
        raise InputError(f"{data['path']} has changed since the run; predict on it again, and export that")
    return recording


def _annotation(recording: Recording, boxes: Columns, box: int) -> Annotation:
    segment = recording.segments[boxes["segment"][box]]
    assert segment.samples is not None
    rows = np.array([boxes["row_start"][box], boxes["row_stop"][box]]) - segment.first_row
    start, stop = (segment.samples.first_sample + rows * segment.samples.per_row).tolist()
    if segment.bin_width_hz is None:
        return Annotation(start, stop, None, None, boxes["name"][box])
    if segment.frequencies_hz is not None:
        return Annotation(
            start, stop, float(boxes["freq_low_hz"][box]), float(boxes["freq_high_hz"][box]), boxes["name"][box]
        )
    bins = np.array([boxes["bin_start"][box], boxes["bin_stop"][box]]) - segment.centre_bins[0] - 0.5
    low, high = (bins * segment.bin_width_hz).tolist()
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
