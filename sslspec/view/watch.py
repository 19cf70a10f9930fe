"""The page of a watch, from the summary that it keeps up to date."""

import dataclasses
import itertools
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.io.atomic import plain
from sslspec.io.power import Power
from sslspec.io.recording import Recording, Segment
from sslspec.io.tiles import TileGrid
from sslspec.report import clustering_page
from sslspec.report.page_events import page_events
from sslspec.results.live import LIVE_FILE, Live, load_live
from sslspec.results.names import Names
from sslspec.results.overview import Waterfall
from sslspec.results.splits import Parted
from sslspec.results.transmissions import TransmissionTable
from sslspec.runs.clustering.outputs import learnt_waterfall
from sslspec.runs.folder import model_of
from sslspec.view.catalogue import NamingSession

_PAUSE_ROWS = 3
_SPARE_EMITTERS = 64  # the watch lists a new emitter among the names a moment before it sums it up


class WatchSession(NamingSession):
    """The watch itself writes its tables again when the names change."""

    data_file = LIVE_FILE

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._model = model_of(folder)
        self._learnt = learnt_waterfall(self._model)

    def default_names(self) -> Names:
        names = load_live(self.folder).names
        return names.with_emitters({len(names.emitter_name) + _SPARE_EMITTERS: ""})

    def content(self) -> dict[str, Any]:
        live, names = load_live(self.folder), self.names().with_parts()
        recording = Recording(_segments_of(live), "live", str, live.timezone)
        waterfall = Waterfall(recording.segments)
        waterfall.add(waterfall.shrunk(Power.of(live.power_db)))
        data = clustering_page.recording_data(TileGrid(recording), waterfall)
        data |= clustering_page.names_data(names, live.names)
        data |= clustering_page.emitters_data(Parted(TransmissionTable(), live.emitters, names), data)
        events = page_events([_located(event, live) for event in reversed(live.events)], data, self._learnt)
        data |= {"events": events, "live": True, "model": self._model and self._model.name}
        title = f"Watching {'standard input' if live.title == '-' else live.title}"
        return plain({"title": title, "sections": [], "data": data})


def _segments_of(live: Live) -> tuple[Segment, ...]:
    """A pause in the input starts a new one."""
    seconds = float(np.median(np.diff(live.times))) if len(live.times) > 1 else 1.0
    starts = np.flatnonzero(np.diff(live.times) > _PAUSE_ROWS * seconds) + 1
    axes: dict[str, Any] = {}
    if live.in_hz and len(live.places) > 1:
        axes = {"frequencies_hz": live.places, "bin_width_hz": float(np.median(np.diff(live.places)))}

    def segment(start: int, stop: int) -> Segment:
        bare = Segment("", stop - start, len(live.places), lambda a, b: live.power_db[start + a : start + b], start)
        clock = {"times": live.times[start:stop].__getitem__, "row_seconds": seconds, "dated": live.dated}
        return dataclasses.replace(bare, **axes | (clock if np.isfinite(live.times).all() else {}))

    return tuple(itertools.starmap(segment, itertools.pairwise([0, *starts.tolist(), len(live.times)])))


def _located(event: dict[str, Any], live: Live) -> dict[str, Any]:
    """At its row among the latest, or at the first if it is older than all of them."""
    return event | {"source": "", "row": max(int(np.searchsorted(live.times, event["time"] or 0, "right")) - 1, 0)}
