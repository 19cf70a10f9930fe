"""Figures as plain data, which `static/charts.js` draws in the browser."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sslspec.io.atomic import plain
from sslspec.report.packing import pack_image

Figure = dict[str, Any]
Series = dict[str, Any]
_MAX_CURVE_POINTS = 500


def series(name: str, x: ArrayLike, y: ArrayLike, low: ArrayLike = (), high: ArrayLike = ()) -> Series:
    """Points of one colour; a line has a band from `low` to `high` if they are given. NaN leaves a gap."""
    return {"name": name, "x": _short(x), "y": _short(y), "low": _short(low), "high": _short(high)}


def lines(title: str, x_label: str, y_label: str, curves: Iterable[Series], **options: Any) -> Figure:
    """Options: `y_range`, `log_x`, `note`, and `categories`, the names of x = 0, 1, ..."""
    return {"type": "lines", "title": title, "x_label": x_label, "y_label": y_label, "series": list(curves), **options}


def scatter(title: str, groups: Iterable[Series], note: str = "") -> Figure:
    """Points on axes that mean nothing. A series without a name is grey."""
    return {"type": "scatter", "title": title, "series": list(groups), "note": note}


def bars(title: str, label: str, names: Sequence[str], values: ArrayLike, note: str = "") -> Figure:
    return {
        "type": "bars",
        "title": title,
        "label": label,
        "names": list(names),
        "values": _short(values),
        "note": note,
    }


def heatmap(title: str, x_label: str, y_label: str, label: str, values: np.ndarray, **options: Any) -> Figure:
    """`values` (rows, columns), in the unit `label`. Options: `dark_is_low`, `note`."""
    image = {"image": pack_image(values), "shape": list(values.shape)}
    return {"type": "heatmap", "title": title, "x_label": x_label, "y_label": y_label, "label": label} | image | options


def matrix(title: str, x_label: str, y_label: str, label: str, names: Sequence[str], percent: np.ndarray) -> Figure:
    """A square table of `percent`, with the same `names` down and across."""
    axes = {"x_label": x_label, "y_label": y_label, "label": label, "names": list(names)}
    return {"type": "matrix", "title": title, "rows": plain(percent.round(1))} | axes


def table(title: str, rows: Sequence[Mapping[str, Any]], note: str = "") -> Figure:
    """A column for every key of any row."""
    headings = list(dict.fromkeys(key for row in rows for key in row))
    cells = [[_cell(row.get(heading)) for heading in headings] for row in plain(rows)]
    return {"type": "table", "title": title, "headings": headings, "rows": cells, "note": note}


def training_curves(history: Sequence[Mapping[str, float]]) -> list[Figure]:
    """A figure for the loss and for each other figure that the training loop logged."""
    rows = [*history[: -1 : len(history) // _MAX_CURVE_POINTS + 1], *history[-1:]]
    steps = [row["step"] for row in rows]
    keys = dict.fromkeys(key for row in rows for key in row if key not in ("epoch", "step"))
    curves = [series(key, steps, [row.get(key, np.nan) for row in rows]) for key in sorted(keys, key="loss".__ne__)]
    return [lines(curve["name"].replace("_", " ").capitalize(), "Step", "", [curve]) for curve in curves]


def _short(values: ArrayLike) -> list[float | None]:
    return plain([float(f"{value:.7g}") for value in np.asarray(values, float).tolist()])


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if 0.1 <= abs(value) < 1e3 else f"{value:.0f}" if abs(value) >= 1e3 else f"{value:.3g}"
    return "" if value is None else str(value)
