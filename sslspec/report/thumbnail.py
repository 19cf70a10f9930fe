"""A picture of a whole recording, from a bounded sample of its rows."""

import datetime as dt
import itertools
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sslspec.errors import InputError
from sslspec.io.atomic import open_atomic
from sslspec.io.recording import Recording, Segment

_HEIGHT, _WIDTH = 512, 1024
_VALUES_PER_LINE = 1 << 17  # read for each line of the picture
_SOFTWARE = "sslspec info"


def write_thumbnail(path: Path, recording: Recording, title: str) -> None:
    """Each pixel shows the strongest value of the rows read for it, so that short bursts stay visible."""
    if path.exists() and _SOFTWARE.encode() not in path.read_bytes()[:200]:
        raise InputError(f"{path} exists and was not drawn by sslspec; choose another --output")
    power, segments = recording.power_db, recording.segments
    rows, bins = power.shape
    edges = np.linspace(0, rows, min(rows, _HEIGHT) + 1).astype(int)
    columns = np.linspace(0, bins, min(bins, _WIDTH), endpoint=False).astype(int)
    depth = max(1, _VALUES_PER_LINE // bins)
    strips = (power[start : min(stop, start + depth)] for start, stop in itertools.pairwise(edges))
    image = np.stack([np.fmax.reduceat(np.fmax.reduce(strip), columns) for strip in strips])

    figure = Figure(figsize=(11, 6), layout="constrained")
    axes = figure.subplots()
    low, high = np.nanpercentile(image, [2, 99.9]) if np.isfinite(image).any() else (0, 1)
    drawn = axes.imshow(image, aspect="auto", extent=(0, bins, rows, 0), vmin=low, vmax=high)
    figure.colorbar(drawn, label="dB")
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="Bin", ylabel="Row")
    axis = segments[0].frequencies_hz
    if axis is not None and all(
        s.frequencies_hz is not None and np.array_equal(s.frequencies_hz, axis) for s in segments
    ):
        ticks = [tick for tick in MaxNLocator(8).tick_values(axis[0], axis[-1]) if axis[0] <= tick <= axis[-1]]
        axes.set_xticks(np.interp(ticks, axis, np.arange(bins) + 0.5), [f"{tick / 1e6:.10g}" for tick in ticks])
        axes.set_xlabel("MHz")
    if all(segment.times for segment in segments) and (len(segments) == 1 or all(s.dated for s in segments)):
        marked = np.unique(np.linspace(0, rows - 1, 7).astype(int))
        starts = np.cumsum([0] + [segment.rows for segment in segments])
        owners = np.searchsorted(starts, marked, "right") - 1
        labels = [_time(recording, segments[i], row - starts[i]) for row, i in zip(marked, owners, strict=True)]
        axes.set_yticks(marked, labels)
        axes.set_ylabel(recording.timezone if segments[0].dated else "Seconds")
    with open_atomic(path) as file:
        figure.savefig(file, format="png", metadata={"Software": _SOFTWARE})


def _time(recording: Recording, segment: Segment, row: int) -> str:
    assert segment.times is not None
    seconds = float(segment.times(np.array([row]))[0])
    if not segment.dated:
        return f"{seconds:.3g}"
    clock = dt.datetime.fromtimestamp(seconds, recording.zone)
    return f"{clock:%Y-%m-%d}\n{clock.time().isoformat('milliseconds' if segment.samples else 'seconds')}"
