"""`events.csv`: each way in which the air differs from what was learnt."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.activity.units import format_frequency, format_place
from sslspec.io.clock import time_texts
from sslspec.io.tables import read_table, write_table
from sslspec.results.names import Names

EVENTS_FILE = "events.csv"
EVENT_COLUMNS = {
    **{"id": int, "time": str, "event": str, "centre_hz": float, "bandwidth_hz": float},
    **{"emitter": int, "name": str, "detail": str, "source": str, "row": int},
}
type Event = dict[str, Any]  # as `event_of` makes it, in JSON's own types
_LISTED = 20


def event_of(
    number: int, event: str, detail: str, *, time: float | None, dated: bool, source: str, **where: Any
) -> Event:
    """`where` may give `centre_hz`, `bandwidth_hz`, `emitter`, `cluster`, `row`, `place` and `width`."""
    nowhere = dict.fromkeys(("centre_hz", "bandwidth_hz", "place", "width", "row")) | {"emitter": -1, "cluster": -1}
    return (
        {"id": number, "time": time, "dated": dated, "event": event, "detail": detail, "source": source}
        | nowhere
        | where
    )


def named_events(events: Sequence[Event], names: Names, timezone: str) -> list[dict[str, Any]]:
    """The rows of `events.csv`. Those of emitters that the user has dismissed are left out."""
    cluster, emitter, dated = (np.array([one[key] for one in events], int) for key in ("cluster", "emitter", "dated"))
    names = names.with_emitters({int(emitter.max(initial=-1)): ""})
    times = time_texts(np.array([one["time"] for one in events], float), dated > 0, timezone)
    rows = []
    for one, time, name, dismissed in zip(
        events, times, names.of_boxes(cluster, emitter), names.dismissed(cluster, emitter), strict=True
    ):
        row = one | {"time": time} | {key: one[key] and round(one[key], 1) for key in ("centre_hz", "bandwidth_hz")}
        row |= {"name": name} if one["emitter"] >= 0 else {"name": None, "emitter": None}
        rows += [{key: row[key] for key in EVENT_COLUMNS}] * (not dismissed)
    return rows


def write_events(folder: Path, rows: Sequence[dict[str, Any]]) -> None:
    write_table(folder / EVENTS_FILE, {key: [row[key] for row in rows] for key in EVENT_COLUMNS})


def count_events(folder: Path) -> int:
    return len(read_table(folder / EVENTS_FILE, ("id", "event")))


def event_summary(rows: Sequence[dict[str, Any]], folder: Path) -> list[str]:
    counts = ", ".join(f"{count:,} {event}" for event, count in Counter(row["event"] for row in rows).items())
    lines = [f"Events: {counts or 'none'}."]
    for row in rows[:_LISTED]:
        centre, width, time = row["centre_hz"], row["bandwidth_hz"], row["time"] or ""
        where = f"{format_place(centre, centre, 'Hz', width / 20)}, {format_frequency(width, 'Hz')}" if centre else ""
        when = time[:19].replace("T", " ") if "T" in time else f"{float(time):.2f} s" if time else f"row {row['row']}"
        who = "" if row["emitter"] is None else f"emitter {row['emitter']} ({row['name']}): "
        lines.append(f"  {when}  {row['event']:<6}  {where:<22}  {who}{row['detail']}")
    return lines + [f"  and {len(rows) - _LISTED:,} more in {folder / EVENTS_FILE}"] * (len(rows) > _LISTED)
