"""The page of a sweep over settings."""

import collections
from typing import Any

import numpy as np

from sslspec.io.numbers import is_number
from sslspec.report import figures
from sslspec.report.page import render_page, section


def render(rows: list[dict[str, Any]], keys: list[str]) -> str:
    """`rows` hold each cell's values of the grid's `keys`, and its metrics or its `error`."""
    failed = [row for row in rows if row.get("error")]
    finished = [row for row in rows if not row.get("error")]
    metrics = dict.fromkeys(name for row in finished for name in row if name not in keys and _measured(row, name))
    varied = [name for name in metrics if len({row.get(name) for row in finished}) > 1]
    across, *others = [key for key in keys if key != "seed"] or keys
    curves = {name: _curve(finished, name, across, others) for name in metrics}
    about = (
        "Each point is the mean over seeds, with one standard deviation." if "seed" in keys and across != "seed" else ""
    )
    return render_page(
        f"Sweep over {', '.join(keys)}",
        {"Cells": f"{len(rows):,}"} | ({"Failed": f"{len(failed):,}"} if failed else {}),
        [
            section("Failures", [figures.table("Cells that failed", failed)] if failed else []),
            section("Curves", [curves[name] for name in varied], about if varied else ""),
            section("Results", [figures.table("Cells that finished", finished)] if finished else []),
            section("The same in every cell", [curves[name] for name in metrics if name not in varied], folded=True),
        ],
    )


def _measured(row: dict[str, Any], metric: str) -> bool:
    return isinstance(row.get(metric), int | float) and bool(np.isfinite(row[metric]))


def _curve(rows: list[dict[str, Any]], metric: str, across: str, others: list[str]) -> figures.Figure:
    """`metric` over the key `across`, with a line for each combination of the `others`."""
    settings = list(dict.fromkeys(str(row[across]) for row in rows))
    numeric = all(is_number(setting) and "," not in setting for setting in settings)
    place = {setting: float(setting) if numeric else index for index, setting in enumerate(settings)}
    lines: dict[str, dict[float, list[float]]] = collections.defaultdict(
        lambda: {x: [] for x in sorted(place.values())}
    )
    for row in rows:
        line = lines[", ".join(f"{key}={row[key]}" for key in others)]
        if _measured(row, metric):
            line[place[str(row[across])]].append(row[metric])
    series = []
    for name, line in lines.items():
        mean = np.array([np.mean(values) if values else np.nan for values in line.values()])
        spread = np.array([np.std(values, ddof=1) if len(values) > 1 else 0 for values in line.values()])
        series.append(figures.series(name, list(line), mean, mean - spread, mean + spread))
    lowest, highest = min(place.values()), max(place.values())
    axis = {"log_x": 0 < 100 * lowest <= highest} if numeric else {"categories": settings}
    return figures.lines(metric, across, "", series, **axis)
