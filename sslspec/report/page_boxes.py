"""Emitters and transmissions as the columns that `static/catalogue/boxes.js` and `emitters.js` read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from sslspec.io.atomic import plain
from sslspec.report.packing import pack
from sslspec.results.emitters import Emitter, named_emitters, what_it_is
from sslspec.results.names import Names
from sslspec.results.transmissions import TransmissionTable

MOST_BOXES = 120_000  # which take about 4 MB
_SHOWN = (
    *("emitter", "cluster", "centre_hz", "bandwidth_hz", "freq_low_hz", "freq_high_hz", "peak_db", "mean_db", "snr_db"),
    *("duty_cycle", "transmissions", "first_seen", "last_seen", "service", "listed", "gap_widths_us", "clipped"),
)


def emitter_columns(emitters: Sequence[Emitter], names: Names, timezone: str) -> dict[str, Any]:
    """With the figures of `emitters.csv`."""
    written = named_emitters(emitters, names, timezone)
    places = {key: [round(row[key], 2) for row in emitters] for key in ("place", "core_width")}
    return plain({key: written[key] for key in _SHOWN} | places | {"signal": [what_it_is(row) for row in emitters]})


def pack_boxes(table: TransmissionTable, emitters: dict[str, Any], first_rows: Sequence[int]) -> dict[str, Any]:
    """The boxes in order of time. `emitters` are the `emitter_columns`, and `first_rows` by segment."""
    boxes = _fair_sample(table, MOST_BOXES).sort("segment", "row_start", "bin_start")
    centres = np.full(max(emitters["emitter"], default=0) + 1, np.nan)
    centres[emitters["emitter"]] = np.array(emitters["centre_hz"], float)
    modulations, modulation = np.unique(boxes["modulation"].to_numpy().astype(str), return_inverse=True)
    boxes = boxes.with_columns(
        row=pl.col("row_start") - np.array(first_rows)[boxes["segment"].to_numpy()],
        rows=pl.col("row_stop") - pl.col("row_start"),
        bin="bin_start",
        bins=pl.col("bin_stop") - pl.col("bin_start"),
        owner="emitter",
        offset_hz=pl.col("centre_hz") - centres[boxes["emitter"].to_numpy()],
        on_share=(255 * pl.col("on_share")).round().clip(1, 255),
        modulation=modulation,
    ).with_columns((pl.col("peak_db", "mean_db", "snr_db") * 10).round().fill_nan(0).clip(-32_000, 32_000))
    types = {
        "uint32": ("id", "segment", "row", "rows", "bin", "bins", "owner", "packets"),
        "int16": ("peak_db", "mean_db", "snr_db"),
        "uint8": ("on_share", "clipped", "modulation"),
    }
    packed = {name: pack(boxes[name].to_numpy(), dtype) for dtype, names in types.items() for name in names}
    for name in "offset_hz", "bandwidth_hz", "duration", "symbol_rate_hz":
        # Four digits are more than is known, and the zeros that stand for the rest take no room.
        packed[name] = pack(boxes[name].to_numpy().astype(np.float32).view(np.uint32) & 0xFFFFFF00, "uint32")
        packed[name]["dtype"] = "float32"
    return {"boxes": packed, "modulations": modulations.tolist()}


def _fair_sample(table: TransmissionTable, most: int) -> pl.DataFrame:
    """All the rows or, of too many, all of the rare emitters' and as many of each common one's, spread over time."""
    if len(table) <= most:
        return table.lazy().collect()
    emitter, count = table.sums(["emitter"], count=pl.col("id") >= 0).cast(pl.Int64).to_numpy().T
    ranked = np.sort(count)
    share = ((most - np.cumsum(ranked) + ranked) / np.arange(len(ranked), 0, -1)).max()
    chance, rng = np.ones(emitter.max() + 1), np.random.default_rng(0)
    chance[emitter] = share / count
    return pl.concat(part.filter(rng.random(len(part)) < chance[part["emitter"].to_numpy()]) for part in table.parts())
