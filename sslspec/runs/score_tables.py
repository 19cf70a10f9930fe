"""Scores for the terminal, each with a 95% interval for its mean."""

import collections
import re
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

_PROTOCOL_SCORE = re.compile(r"accuracy_(?!std_)(.+_at_.+)")
_OTHER_SCORES = ("estimated_accuracy", "named_accuracy", "detection_f1", "silhouette", "clusters")
_MOST_ROWS = 40
_OVER_DRAWS = "In brackets: 95% intervals over the draws of labels, for one pretraining and one test split."
_OVER_SEEDS = "In brackets: 95% intervals over the seeds."


def with_interval(mean: float, deviation: float, count: int) -> str:
    """Student's interval for the mean of `count` values. Their standard `deviation` is as `np.std` gives it."""
    from scipy.special import stdtrit

    if count < 2:
        return f"{mean:.3f}"
    half = stdtrit(count - 1, 0.975) * deviation / (count - 1) ** 0.5
    return f"{mean:.3f} ({mean - half:.3f} to {mean + half:.3f})"


def protocol_table(metrics: Mapping[str, Any]) -> list[str]:
    """A row for each classifier and amount of labels, or nothing for a run without the protocol."""
    if "draws" not in metrics:
        return []
    rows = [
        {"classifier": row["classifier"], "labels": f"{row['labels']:,}"}
        | {name: with_interval(row[name], row[f"{name}_std"], metrics["draws"]) for name in row if f"{name}_std" in row}
        for row in metrics["results"]
    ]
    return _aligned(rows) + [_OVER_DRAWS] * (metrics["draws"] > 1)


def sweep_table(cells: Sequence[Mapping[str, Any]], keys: Sequence[str]) -> list[str]:
    """A row for each setting of the grid's `keys` but the seed. `cells` hold those values and their metrics."""
    settings, groups = [key for key in keys if key != "seed"], collections.defaultdict(list)
    for cell in cells:
        groups[tuple(cell[key] for key in settings)].append(cell)
    rows = [dict(zip(settings, values, strict=True)) | _scores(group) for values, group in groups.items()]
    lines = _aligned(rows[:_MOST_ROWS]) + [f"... and {len(rows) - _MOST_ROWS:,} more."] * (len(rows) > _MOST_ROWS)
    if len(cells) > len(groups):
        return [*lines, _OVER_SEEDS]
    return lines + [_OVER_DRAWS] * any(cell.get("draws", 0) > 1 for cell in cells)


def _scores(seeds: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    first, scores = seeds[0], {}
    for name in [*filter(_PROTOCOL_SCORE.fullmatch, first)] or [name for name in _OTHER_SCORES if name in first]:
        values = [cell[name] for cell in seeds if name in cell]
        if isinstance(values[0], int) and len(set(values)) == 1:
            scores[name] = str(values[0])
        elif len(seeds) > 1:
            scores[name] = with_interval(statistics.fmean(values), statistics.pstdev(values), len(values))
        else:
            deviation = first.get(_PROTOCOL_SCORE.sub(r"accuracy_std_\1", name), 0)
            scores[name] = with_interval(values[0], deviation, first.get("draws", 1))
    return scores


def _aligned(rows: Sequence[Mapping[str, str]]) -> list[str]:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    table = [columns, *([row.get(column, "") for column in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
