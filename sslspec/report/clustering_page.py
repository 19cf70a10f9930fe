"""The page of a clustering run. Names are applied in the browser, so one content serves before and after an edit."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from sslspec.io.atomic import plain
from sslspec.io.clock import utc_offsets
from sslspec.io.tiles import TileGrid
from sslspec.report.closeups import closeups_for_file
from sslspec.report.clustering_figures import sections
from sslspec.report.embedding_map import embedding_map
from sslspec.report.packing import pack, pack_image
from sslspec.report.page import render_page
from sslspec.report.page_boxes import emitter_columns, pack_boxes
from sslspec.results.catalogue import Catalogue
from sslspec.results.names import UNKNOWN_NAME, Names
from sslspec.results.overview import Waterfall
from sslspec.results.panes import arrange, even_runs
from sslspec.results.splits import Parted

# In a page of 20 MB, these leave 5 MB for the tiles of weeks of spectrum, or for the transmissions.
_WATERFALL_BYTES = 10_500_000
_EXAMPLES_BYTES = 2_500_000
_AVERAGES_BYTES = 1_000_000


def page_content(
    catalogue: Catalogue, history: Sequence[Mapping[str, float]], metrics: Mapping[str, Any], title: str
) -> dict[str, Any]:
    """All that the page shows and only the recording can give, in JSON's own types."""
    data, segments = recording_data(catalogue.grid, catalogue.waterfall), catalogue.grid.recording.segments
    if catalogue.transmissions is None:
        for pane, airtime in zip(data["panes"], catalogue.airtime, strict=True):
            pane["airtime"] = pack(airtime, "float32")
        examples, mapped = catalogue.examples, catalogue.balanced_features
        data |= {
            "tiles": _tiles(catalogue),
            "clusters": _clusters(catalogue),
            "examples": pack_image(examples.values, _EXAMPLES_BYTES) | {"tiles": examples.tiles},
            "map": {"tiles": mapped.tiles, "places": pack(embedding_map(mapped.values, catalogue.seed), "float32")},
        }
    else:
        reduced = catalogue.waterfall.row_step * catalogue.waterfall.bin_step > 1
        data["closeups"] = closeups_for_file(segments, catalogue.transmissions, reduced)
        data["hasSamples"] = any(segment.samples for segment in segments)
    return plain({"title": title, "sections": sections(catalogue, history, metrics), "data": data})


def recording_data(grid: TileGrid, waterfall: Waterfall) -> dict[str, Any]:
    """What `static/catalogue/recording.js` reads."""
    panes = [
        {"low": pane.low, "high": pane.high, "unit": pane.unit, "segments": pane.segments}
        for pane in arrange(grid.recording.segments)
    ]
    steps = {"rowStep": waterfall.row_step, "binStep": waterfall.bin_step}
    return _axes(grid) | {"panes": panes, "waterfall": pack_image(waterfall.power_db, _WATERFALL_BYTES) | steps}


def names_data(names: Names, found: Names) -> dict[str, Any]:
    """`found` are the names before any edit."""
    return {"names": names.to_json(), "foundNames": list(found.name), "unknownName": UNKNOWN_NAME}


def emitters_data(parted: Parted, data: Mapping[str, Any]) -> dict[str, Any]:
    """`data` is that of the recording."""
    emitters = emitter_columns(parted.emitters, parted.names, data["timezone"])
    return {"emitters": emitters} | pack_boxes(parted.table, emitters, [segment[1] for segment in data["segments"]])


def render(content: Mapping[str, Any], served: bool = False) -> str:
    """The `content`'s data must have been joined by the `names_data` and, but for tiles, the `emitters_data`."""
    data = {"emitters": None} | content["data"]
    return render_page(content["title"], {}, content["sections"], "catalogue/catalogue.html", data, served)


def _axes(grid: TileGrid) -> dict[str, Any]:
    recording, segments = grid.recording, []
    axes: dict[bytes, tuple[int, np.ndarray]] = {}
    parents = PurePath(recording.segments[0].source).parents
    shared = (f"{up}/" for up in parents if all(segment.source.startswith(f"{up}/") for segment in recording.segments))
    folder = next(shared, "")
    for segment in recording.segments:
        runs = even_runs(segment)
        axis, _ = axes.setdefault(runs.tobytes(), (len(axes), runs))
        clock = "rows" if segment.times is None else "date" if segment.dated else "seconds"
        segments.append(
            [segment.source.removeprefix(folder), segment.first_row, segment.rows, segment.bins, axis, clock]
        )

    first = grid.bin_start == 0  # the first tile of each row of tiles
    timed = np.isfinite(grid.time_start[first])
    start = np.where(timed, grid.time_start[first], grid.row_start[first])
    stop = np.where(timed, grid.time_stop[first], grid.row_stop[first])
    dated = np.array([segment.dated for segment in recording.segments])[grid.segment[first]] & timed
    on_the_clock = start.copy()
    on_the_clock[dated] += utc_offsets(start[dated], recording.timezone)
    return {
        "folder": folder,
        "segments": segments,
        "axes": [pack(runs, "float64") for _, runs in axes.values()],
        "timeStart": pack(on_the_clock, "float64"),
        "timeSpan": pack(stop - start, "float32"),
        "timezone": recording.timezone,
    }


def _tiles(catalogue: Catalogue) -> dict[str, Any]:
    return {
        "cluster": pack(catalogue.cluster, "int16" if catalogue.k < 2**15 else "int32"),
        "detected": pack(catalogue.detected, "uint8"),
        "level": pack(np.nan_to_num(catalogue.cover.level_db).round().clip(0, 255), "uint8"),
        "activeBins": pack(catalogue.cover.active_bins, "uint32"),
    }


def _clusters(catalogue: Catalogue) -> list[dict[str, Any]]:
    return [
        {
            "id": description.cluster,
            "tiles": description.tiles,
            "facts": description.facts(),
            "unit": description.frequency_unit,
            "low": description.freq_low,
            "high": description.freq_high,
            "level": description.level_db,
            "average": pack_image(
                catalogue.average_db[description.cluster],
                _AVERAGES_BYTES // len(catalogue.descriptions),
            ),
        }
        for description in catalogue.descriptions
    ]
