"""Events as `static/catalogue/events.js` shows them: where each lies, and how that place looked when it was learnt."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sslspec.activity.units import LOG_PER_DB
from sslspec.io.atomic import plain
from sslspec.io.clock import time_texts
from sslspec.report.packing import pack_image, unpack, unpack_levels

_WIDTH, _HEIGHT = 96, 48  # of a picture
_MOST_PICTURED = 200
_LEAST_BINS = 16
_KEPT = ("id", "event", "emitter", "cluster", "centre_hz", "bandwidth_hz", "detail")


def page_events(
    events: Sequence[Mapping[str, Any]], data: Mapping[str, Any], earlier: "PackedWaterfall | None"
) -> list[dict[str, Any]]:
    """`data` is that of this run's page, and `earlier` the waterfall of its model's, if it is at hand."""
    by_source: dict[str, list[int]] = {}
    for number, (source, *_) in enumerate(data["segments"]):
        by_source.setdefault(data.get("folder", "") + source, []).append(number)
    times, dated = np.array([event["time"] for event in events], float), [bool(event["dated"]) for event in events]
    texts = time_texts(times.round(3), np.array(dated, bool), data["timezone"])
    shown = list[dict[str, Any]]()
    for event, text in zip(events, plain(texts), strict=True):
        when = str(text).replace("T", " ")[:19] if event["dated"] else "" if event["time"] is None else f"at {text} s"
        one: dict[str, Any] = {key: event[key] for key in _KEPT} | {"when": when}
        row = event["row"] or 0
        begun = [n for n in by_source.get(event["source"], ()) if data["segments"][n][1] <= row]
        if begun:
            _, first_row, _, _, axis, _ = data["segments"][begun[-1]]
            one |= {"segment": begun[-1], "row": row - first_row}
            if event["place"] is not None and event["width"]:
                first, stop, low, high = unpack(data["axes"][axis])[:4]
                half = max(1.5 * event["width"], _LEAST_BINS / 2 * (high - low) / (stop - first))
                one |= {"low": event["place"] - half, "high": event["place"] + half}
                if earlier and len(shown) < _MOST_PICTURED:
                    one["learnt"] = earlier.picture(one["low"], one["high"])
        shown.append(one)
    return plain(shown)


class PackedWaterfall:
    """The waterfall that a page holds."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.picture = functools.lru_cache(_MOST_PICTURED)(self._picture)  # a watch asks again and again
        image, start = data["waterfall"], 0
        levels = unpack_levels(image)
        self._power = np.append(0, np.exp((image["low"] + np.arange(255) * image["step"]) * LOG_PER_DB))
        self._runs, self._bin_step = [unpack(runs).reshape(-1, 4) for runs in data["axes"]], image["binStep"]
        self._images: list[tuple[int, np.ndarray]] = []
        for (bins, axis), alike in itertools.groupby(data["segments"], lambda segment: segment[3:5]):
            height, width = sum(-(-segment[2] // image["rowStep"]) for segment in alike), -(-bins // image["binStep"])
            self._images.append((axis, levels[start : (start := start + height * width)].reshape(height, width)))

    def _picture(self, low: float, high: float) -> dict[str, Any] | None:
        """All its time between two frequencies, packed. None if they were not recorded."""
        places = low + (np.arange(_WIDTH) + 0.5) / _WIDTH * (high - low)
        columns = [self._columns(runs, places) for runs in self._runs]
        distinct, repeats = np.unique(columns, return_inverse=True, axis=1)  # a narrow place shows each many times
        known = distinct >= 0
        strips = [image.T[distinct[axis]] * known[axis, :, None] for axis, image in self._images if known[axis].any()]
        if not strips:
            return None
        levels = np.hstack(strips)
        starts = np.unique(np.arange(_HEIGHT) * levels.shape[1] // _HEIGHT)
        with np.errstate(invalid="ignore"):
            mean = np.add.reduceat(self._power.take(levels), starts, 1) / np.add.reduceat(levels > 0, starts, 1, int)
        return pack_image(np.log(mean[repeats].T) / LOG_PER_DB)

    def _columns(self, runs: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The column at each place, or -1."""
        first, stop, low, high = runs[np.searchsorted(runs[:, 2], places, "right") - 1].T
        bins = first + (places - low) / (high - low) * (stop - first)
        return np.where((low <= places) & (places < high), bins // self._bin_step, -1).astype(int)
