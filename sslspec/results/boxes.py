"""A run's transmissions as its user sees them: named, without the dismissed, and no finer than they were measured."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from sslspec.io.tiles import TILE
from sslspec.results.cover import TileLayout, level_above_floor
from sslspec.results.emitters import rounded
from sslspec.results.names import Names
from sslspec.results.transmissions import TransmissionTable

BOX_HEADINGS = (
    *("source", "name", "time_start", "time_stop", "freq_low_hz", "freq_high_hz"),
    *("row_start", "row_stop", "bin_start", "bin_stop", "tiles", "level_db"),
)
HEADINGS = (
    *(
        *BOX_HEADINGS,
        "id",
        "emitter",
        "cluster",
        "centre_hz",
        "bandwidth_hz",
        "peak_db",
        "mean_db",
        "snr_db",
        "packets",
    ),
    *("modulation", "symbol_rate_hz", "pulse_widths_us", "gap_widths_us", "deviation_hz", "clipped"),
)


def named_transmissions(
    table: TransmissionTable, names: Names, sources: Sequence[str], layout: TileLayout
) -> Iterator[dict[str, Any]]:
    """Columns of `HEADINGS` and `segment`, part by part, each in order of time. `sources` is by segment."""
    for part in table.parts():
        part = part.filter(~names.dismissed(part["cluster"].to_numpy(), part["emitter"].to_numpy()))
        part = part.sort("segment", "row_start", "bin_start").with_columns(pl.col(pl.Float32).cast(pl.Float64))
        boxes = {name: part[name].to_numpy() for name in part.columns}
        first = layout.first_row[boxes["segment"]]
        down = (boxes["row_stop"] - first - 1) // TILE - (boxes["row_start"] - first) // TILE + 1
        boxes |= {
            "source": np.array(sources, object)[boxes["segment"]],
            "name": names.of_boxes(boxes["cluster"], boxes["emitter"]),
            "tiles": down * ((boxes["bin_stop"] - 1) // TILE - boxes["bin_start"] // TILE + 1),
            "level_db": level_above_floor(boxes["snr_db"]),
            "symbol_rate_hz": part["symbol_rate_hz"].round_sig_figs(4).to_numpy(),
            "deviation_hz": part["deviation_hz"].round_sig_figs(3).to_numpy(),
        }
        yield rounded({name: boxes[name] for name in (*HEADINGS, "segment")})
