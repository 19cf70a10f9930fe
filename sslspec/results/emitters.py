"""`emitters.csv`: what each emitter's transmissions add up to."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sslspec.features.encoder.modulations import MODULATIONS
from sslspec.io.clock import time_texts
from sslspec.io.recording import Segment
from sslspec.io.tables import write_table
from sslspec.results.description import keyed_text
from sslspec.results.names import Names
from sslspec.results.services import Services
from sslspec.results.transmissions import TransmissionTable

EMITTERS_FILE = "emitters.csv"
type Emitter = dict[str, Any]  # a row of the file, without the name; in JSON's own types
AVERAGED = ("place", "core_width", "centre_hz", "bandwidth_hz", "mean_db", "snr_db")
_HEADINGS = (
    *("emitter", "name", "cluster", "centre_hz", "bandwidth_hz", "peak_db", "mean_db", "duty_cycle", "transmissions"),
    *("first_seen", "last_seen", "service", "modulation", "symbol_rate_hz", "snr_db", "freq_low_hz", "freq_high_hz"),
    *("pulse_widths_us", "gap_widths_us", "deviation_hz", "clipped", "listed", "occupied"),
)


def summarise(table: TransmissionTable, segments: Sequence[Segment], services: Services) -> list[Emitter]:
    """A row for each emitter."""
    emitters, spans = totals(table), np.array([watched_span(segment) for segment in segments]).T
    centres, bandwidths, cores = (
        np.array([row[key] for row in emitters], float) for key in ("centre_hz", "bandwidth_hz", "core_width")
    )
    listed_as = services.listed_as(centres, np.fmax(bandwidths, cores))
    for row, centre, listed in zip(emitters, centres.tolist(), listed_as, strict=True):
        watched = spans[2] @ ((spans[0] <= row["place"]) & (row["place"] <= spans[1]))
        row |= {
            "duty_cycle": min(row.pop("time") / (watched or spans[2].sum()), 1.0),
            "dated": segments[row.pop("segment")].dated,
            "service": services.service_at(centre),
            "listed_as": listed,
            "listed": bool(listed) if services.known else None,
        }
    return emitters


def totals(table: TransmissionTable) -> list[Emitter]:
    """What the table alone says of each emitter, with its `time` on the air and its first `segment`.

    Means are weighted by time; keying is the commonest among its first transmissions.
    """
    time = pl.col("duration")
    sums = table.sums(
        ["emitter", "cluster"],
        time=time,
        transmissions=time * 0 + 1,
        **{name: time * pl.col(name) for name in AVERAGED},
    )
    extremes = (
        table.lazy()
        .group_by("emitter")
        .agg(
            pl.col("peak_db", "freq_high_hz", "clipped").max(),
            pl.col("freq_low_hz").min(),
            place_low=pl.col("place").min(),
            place_high=pl.col("place").max(),
            first_seen=pl.col("time_start").min(),
            last_seen=pl.col("time_stop").max(),
            segment=pl.col("segment").min(),
        )
    )
    frame = sums.with_columns(pl.col(AVERAGED) / pl.col("time")).join(extremes.collect(engine="streaming"), "emitter")
    emitters, samples = frame.sort("emitter").to_dicts(), table.first_of_each("emitter")
    for row in emitters:
        row |= typical_keying(samples[row["emitter"]]) | {"transmissions": int(row["transmissions"])}
    return [{key: None if value != value else value for key, value in row.items()} for row in emitters]


def watched_span(segment: Segment) -> tuple[float, float, float]:
    """Its lowest and highest `Transmission.place`, and its length in the unit of `Transmission.duration`."""
    width, axis = segment.bin_width_hz or 1.0, segment.frequencies_hz
    low, high = (0.0, segment.bins * width) if axis is None else (axis[0] - width, axis[-1] + width)
    if segment.times is None or not segment.row_seconds:
        return low, high, segment.rows
    return low, high, float(np.ptp(segment.times(np.array([0, segment.rows - 1])))) + segment.row_seconds


def typical_keying(rows: pl.DataFrame) -> dict[str, Any]:
    """What most of these transmissions say of their modulation, with the widths of the clearest that agrees."""
    families = rows["modulation"].replace(MODULATIONS)
    family = _commonest(families.filter(families != ""), len(rows))
    agreeing = rows.filter(families == family) if family else rows
    detailed = agreeing["modulation"].filter(agreeing["modulation"] != family)
    modulation = family and (_commonest(detailed, len(agreeing)) or family)
    pulsed = agreeing.filter(pl.col("pulse_widths_us") != "").sort("clipped", -pl.col("snr_db"), maintain_order=True)
    widths = {
        name: pulsed[name][0] if 2 * len(pulsed) >= len(agreeing) > 0 else ""
        for name in ("pulse_widths_us", "gap_widths_us")
    }
    medians = {name: agreeing[name].drop_nans() for name in ("symbol_rate_hz", "deviation_hz")}
    return (
        {"modulation": modulation}
        | widths
        | {
            name: float(f"{values.quantile(0.5, 'lower'):.4g}")
            if len(values) and 3 * len(values) >= len(agreeing)
            else None
            for name, values in medians.items()
        }
    )


def _commonest(said: pl.Series, asked: int) -> str:
    """What more than half of those say that say anything, if they are a quarter of the `asked`."""
    text = said.mode().sort()[-1] if len(said) else ""
    return text if 2 * (said == text).sum() > len(said) and 4 * len(said) >= asked else ""


def named_emitters(emitters: Sequence[Emitter], names: Names, timezone: str) -> dict[str, Any]:
    """The columns of `emitters.csv`."""
    columns: dict[str, Any] = {key: [row.get(key) for row in emitters] for key in (*_HEADINGS, "dated")}
    cluster, emitter, dated = (np.array(columns[key], int) for key in ("cluster", "emitter", "dated"))
    columns |= {"name": names.of_boxes(cluster, emitter), "occupied": ~names.dismissed(cluster, emitter)}
    for key in ("first_seen", "last_seen"):
        columns[key] = time_texts(np.array(columns[key], float), dated > 0, timezone)
    columns |= rounded({key: np.array(columns[key], float) for key in _HEADINGS if key.endswith(("_hz", "_db"))})
    columns["duty_cycle"] = [float(f"{share:.3g}") for share in columns["duty_cycle"]]
    return {key: columns[key] for key in _HEADINGS}


def rounded(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Levels to a tenth of a dB, and frequencies to a hundredth of the bandwidth: no finer than they are known."""
    with np.errstate(invalid="ignore", divide="ignore"):
        step = 10.0 ** np.floor(np.log10(np.maximum(columns["bandwidth_hz"], 1e-3)) - 1.5)
    coarse = {
        key: (np.round(columns[key] / step) * step).round(6)
        for key in ("centre_hz", "bandwidth_hz", "freq_low_hz", "freq_high_hz")
    }
    return columns | coarse | {key: values.round(1) for key, values in columns.items() if key.endswith("_db")}


def write_emitters(folder: Path, emitters: Sequence[Emitter], names: Names, timezone: str) -> None:
    write_table(folder / EMITTERS_FILE, named_emitters(emitters, names, timezone))


def what_it_is(emitter: Emitter) -> str:
    return keyed_text(
        emitter["modulation"], emitter["symbol_rate_hz"], emitter["pulse_widths_us"], emitter["deviation_hz"]
    )
