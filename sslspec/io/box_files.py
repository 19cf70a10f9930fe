"""Read boxes of known transmissions: LOG-a-TEC's expert labels, SigMF annotations, or a table."""

import ast
import dataclasses
import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

import numpy as np

from sslspec.errors import InputError
from sslspec.io.boxes import Boxes
from sslspec.io.bucket import with_urls
from sslspec.io.clock import EARLIEST_DATE, parse_stamps
from sslspec.io.numbers import is_number
from sslspec.io.recording import Recording, Segment
from sslspec.io.recordings import sigmf
from sslspec.io.recordings.listing import list_files
from sslspec.io.tables import Table, read_table, same_spelling
from sslspec.io.text import read_head, read_lines

_ROWS, _BINS = ("row_start", "row_stop"), ("bin_start", "bin_stop")
_TIMES, _FREQUENCIES = ("time_start", "time_stop"), ("freq_low_hz", "freq_high_hz")
_KIND_HEADINGS = ("kind", "name", "label", "class")
_EXPERT_KEYS = ("StartTime", "EndTime", "StartChannel", "EndChannel")
_EXCERPT = re.compile(r"[^\d{]*(\d{9,}(?:\.\d+)?)\D+(\d{9,}(?:\.\d+)?)\D*")
_MAX_LABEL_LINE = 4096

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class _Placed:
    """A file's boxes as they fall on one segment. Those that miss it have no rows or no bins."""

    segment: Segment
    rows: np.ndarray  # (boxes, 2) within the segment
    bins: np.ndarray  # (boxes, 2)
    kind: np.ndarray  # (boxes,)
    labelled: np.ndarray  # (stretches, 2) within the segment


def load_boxes(path: str | os.PathLike[str], recording: Recording) -> Boxes:
    """Place the boxes of a file, or of a glob's files, on `recording`. A box across a pause becomes two."""
    files = list_files(path)
    files = [file for file in files if sigmf.is_sigmf(file)] or files
    sources, boxes, kinds, labelled = [], [], [], dict[str, list[np.ndarray]]()
    for file in files:
        landed: np.ndarray = np.zeros((), bool)
        for placed in _place(file, recording, alone=len(files) == 1):
            segment = placed.segment
            rows, bins = placed.rows.clip(0, segment.rows), placed.bins.clip(0, segment.bins)
            inside = (rows[:, 0] < rows[:, 1]) & (bins[:, 0] < bins[:, 1])
            landed = landed | inside
            sources += [segment.source] * inside.sum()
            boxes.append(np.hstack([rows + segment.first_row, bins])[inside])
            kinds += placed.kind[inside].tolist()
            if len(stretches := placed.labelled[placed.labelled[:, 0] < placed.labelled[:, 1]]):
                labelled.setdefault(segment.source, []).append(stretches + segment.first_row)
        if landed.any() and not landed.all():
            _log.warning("%s: %d of its %d boxes lie outside the recording", file, (~landed).sum(), len(landed))
    if not sources:
        dated = any(segment.dated for segment in recording.segments)
        hint = f"; if its clock was not on {recording.timezone}, set data.timezone" if dated else ""
        raise InputError(f"{path} has no box that lies in the recording{hint}")
    top, bottom, left, right = np.concatenate(boxes).astype(np.int64).T
    looked_at = {source: np.concatenate(parts) for source, parts in labelled.items()}
    return Boxes(np.array(sources), top, bottom, left, right, np.array(kinds), looked_at)


def _place(path: Path, recording: Recording, *, alone: bool) -> Iterator[_Placed]:
    if sigmf.is_sigmf(path):
        return _annotations(path, recording, alone)
    head = read_head(path).decode("utf-8-sig", errors="replace")
    if re.search(r"StartChannel['\"]\s*:", head):
        return _expert_labels(path, recording)
    return _table(read_table(path, any_of=[_ROWS, _TIMES]), recording)


def _expert_labels(path: Path, recording: Recording) -> Iterator[_Placed]:
    excerpts, labels = [], []
    for number, line in enumerate(map(str.strip, read_lines(path)), 1):
        try:
            if len(line) > _MAX_LABEL_LINE:
                raise ValueError
            if line.startswith("{"):
                label = ast.literal_eval(line.rstrip(","))
                labels.append([float(label[key]) for key in _EXPERT_KEYS])
            elif excerpt := _EXCERPT.fullmatch(line):
                excerpts.append([float(time) for time in excerpt.groups()])
            elif line and excerpts:
                raise ValueError
        except (ValueError, SyntaxError, KeyError, TypeError, OverflowError):
            cause = f"neither an excerpt's start and end nor a label with {', '.join(_EXPERT_KEYS)}"
            raise InputError(f"{path}, line {number}: {cause}") from None
    if not excerpts or not labels or not np.isfinite(labels).all():
        raise InputError(f"{path} needs blocks of a line with the UNIX start and end, and then a label a line")
    if not any(segment.dated for segment in recording.segments):
        raise InputError(f"{path} places its labels by date, and the recording has no dates")
    times, channels = np.sort(np.reshape(labels, (-1, 2, 2))).swapaxes(0, 1)
    bins = channels.astype(np.int64) + np.array([0, 1])
    for segment in recording.segments:
        if segment.dated:
            rows, looked_at = (_rows_at(segment, np.array(spans), inclusive=True) for spans in (times, excerpts))
            yield _Placed(segment, rows, bins, np.full(len(bins), ""), looked_at)


def _annotations(path: Path, recording: Recording, alone: bool) -> Iterator[_Placed]:
    metadata = sigmf.read_metadata(path)
    annotations = sigmf.annotations_of(path, metadata)
    if not any(segment.samples for segment in recording.segments):
        raise InputError(f"{path} places its annotations by sample, and the recording is not IQ")
    only = alone and len({segment.source for segment in recording.segments}) == 1
    first = np.array([annotation.first_sample for annotation in annotations], float)
    stop = np.array([annotation.stop_sample for annotation in annotations], float)
    edges = np.array([(annotation.low_hz, annotation.high_hz) for annotation in annotations], float).reshape(-1, 2)
    kind = np.array([annotation.label for annotation in annotations], str)
    namesakes = [segment for segment in recording.segments if only or Path(segment.source).stem == path.stem]
    own = Path(with_urls(str(path))).resolve()
    for segment in [s for s in namesakes if Path(s.source).resolve() == own] or namesakes:
        if (samples := segment.samples) is None:
            continue
        start = first - samples.first_sample
        end = np.where(np.isnan(stop), samples.count * (start >= 0), stop - samples.first_sample)
        rows = np.stack([start // samples.per_row, np.ceil(np.maximum(end, start + 1) / samples.per_row)], axis=1)
        # Edges are at radio frequency. Without a centre frequency, and from some tools, they are offsets from it.
        width = segment.bin_width_hz or np.nan
        offsets = (np.arange(segment.bins) - segment.centre_bins[0]) * width
        centre = samples.center_hz or 0.0
        are_offsets = (np.abs(edges) <= segment.bins * width) & (centre > 2 * segment.bins * width)
        bins = _bins_at(offsets, width, np.where(are_offsets, edges, edges - centre))
        yield _Placed(segment, rows, bins, kind, _all_rows(segment) if annotations else np.zeros((0, 2), int))


def _table(table: Table, recording: Recording) -> Iterator[_Placed]:
    def given(headings: tuple[str, str]) -> bool:
        return all(heading in table and all(table.text(heading)) for heading in headings)

    def pairs(headings: tuple[str, str], values: list[np.ndarray]) -> np.ndarray:
        if len(wrong := np.flatnonzero(values[0] >= values[1])):
            raise table.error(wrong[0], f"{headings[1]} must be above {headings[0]}; stops are exclusive")
        return np.stack(values, axis=1)

    # The rows and bins of IQ change with the FFT's size, so there times and frequencies say more.
    segments = recording.segments
    by_time = given(_TIMES) and (_ROWS[0] not in table or all(s.samples and s.times for s in segments))
    by_frequency = _FREQUENCIES[0] in table and (
        _BINS[0] not in table
        or (given(_FREQUENCIES) and all(s.samples and s.frequencies_hz is not None for s in segments))
    )
    if by_time or _ROWS[0] not in table:
        by_time, spans = True, pairs(_TIMES, [_seconds(table, heading, recording) for heading in _TIMES])
    else:
        spans = pairs(_ROWS, [table.integers(heading) for heading in _ROWS])
    if by_frequency:
        widths = pairs(_FREQUENCIES, [table.numbers(heading) for heading in _FREQUENCIES])
    elif _BINS[0] in table or _BINS[1] in table:
        widths = pairs(_BINS, [table.integers(heading) for heading in _BINS])
    else:
        widths = np.tile([0, max(segment.bins for segment in segments)], (len(table), 1))
    kind = _kinds(table)
    dated = by_time & (spans[:, :1] > EARLIEST_DATE)
    starts = {s.source: s.times(np.zeros(1, int))[0] * s.dated for s in reversed(segments) if s.times}

    owners = _owners(table, recording, by_date=bool(np.all(dated)))
    for segment in segments:
        if not (own := owners[segment.source]).any():
            continue
        if by_time and (segment.times is None or (np.any(dated[own]) and not segment.dated)):
            raise InputError(f"{table.path} gives dates or times that {segment.source} lacks; give {', '.join(_ROWS)}")
        rows = _rows_at(segment, spans + ~dated * starts[segment.source]) if by_time else spans - segment.first_row
        bins = widths
        if by_frequency:
            if segment.frequencies_hz is None:
                raise InputError(f"{table.path} gives frequencies that {segment.source} lacks; set data.center_hz")
            bins = _bins_at(segment.frequencies_hz, segment.bin_width_hz or 0.0, widths)
        yield _Placed(segment, rows * own[:, None], bins, kind, _all_rows(segment))


def _kinds(table: Table) -> np.ndarray:
    """Kinds that differ only in letter case are one."""
    texts = next((table.text(heading) for heading in _KIND_HEADINGS if heading in table), [""] * len(table))
    first: dict[str, str] = {}
    return np.array([first.setdefault(text.casefold(), text) for text in texts], str)


def _owners(table: Table, recording: Recording, *, by_date: bool) -> dict[str, np.ndarray]:
    """For each source, which of the table's rows are about it: those that name its path, or else its file's name."""
    sources = list(dict.fromkeys(segment.source for segment in recording.segments))
    named = np.array(table.text("source") if "source" in table else [""] * len(table), str)
    if not np.any(named != "") and len(sources) > 1 and not by_date:
        raise InputError(f"{table.path} needs a column 'source', since the recording has {len(sources)} files")
    if len(set(named)) == 1 and (len(sources) == 1 or not named[0]):
        return dict.fromkeys(sources, np.ones(len(table), bool))
    written, which = np.unique(named, return_inverse=True)
    parts = {source: PureWindowsPath(same_spelling(source)).parts[::-1] for source in [*sources, *written.tolist()]}
    meant = []
    for text in written.tolist():
        shared = [len(os.path.commonprefix([parts[text], parts[source]])) for source in sources]  # noqa: RUF071
        if shared.count(max(shared)) > 1 and max(shared):
            raise InputError(f"{table.path}: several files are called {text}; give the folder too")
        meant.append(np.argmax(shared) if max(shared) else -1)
    return {source: np.array(meant, int)[which] == index for index, source in enumerate(sources)}


def _seconds(table: Table, heading: str, recording: Recording) -> np.ndarray:
    texts = table.text(heading)
    if "" in texts:
        raise table.error(texts.index(""), f"{heading} is empty")
    numeric = np.array([is_number(text) for text in texts], bool)
    seconds = np.empty(len(table))
    seconds[numeric] = table.rows(numeric).numbers(heading)
    try:
        seconds[~numeric] = parse_stamps(np.array(texts)[~numeric].tolist(), recording.zone, in_order=False)
    except ValueError as error:
        raise InputError(f"{table.path}: in {heading}, {error}") from None
    return seconds


def _all_rows(segment: Segment) -> np.ndarray:
    return np.array([[0, segment.rows]])


def _rows_at(segment: Segment, spans: np.ndarray, *, inclusive: bool = False) -> np.ndarray:
    """The rows that start within each of `spans` (n, 2); for a span shorter than a row, the row that it lies in."""
    assert segment.times is not None
    times, length = np.maximum.accumulate(segment.times(np.arange(segment.rows))), segment.row_seconds or 0.0
    rounding = 1e-6 + length / 100
    start = np.searchsorted(times, spans[:, 0] - rounding)
    stop = np.searchsorted(times, spans[:, 1] + (rounding if inclusive else -rounding))
    within_a_row = (start >= stop) & (start > 0) & (spans[:, 0] < times[-1] + length - rounding)
    return np.stack([start - within_a_row, np.where(within_a_row, start, stop)], axis=1)


def _bins_at(centres: np.ndarray, width: float, edges: np.ndarray) -> np.ndarray:
    """The bins that each of `edges` (n, 2) reaches into. An edge that is NaN is open."""
    reach = 0.49 * width
    start, stop = np.searchsorted(centres + reach, edges[:, 0]), np.searchsorted(centres - reach, edges[:, 1], "right")
    unknown = np.isnan(edges + width)
    return np.stack([np.where(unknown[:, 0], 0, start), np.where(unknown[:, 1], len(centres), stop)], axis=1)
