"""Split a file's rows into segments wherever logging paused or the clock was set back."""

import dataclasses
import itertools
from collections.abc import Callable

import numpy as np

from sslspec.io.recording import Segment

_PAUSE_ROWS = 10  # a pause is longer than this many rows,
_PAUSE_SECONDS = 5.0  # and than the hiccups of a fast logger


def pause_seconds(row_seconds: float) -> float:
    return max(_PAUSE_ROWS * row_seconds, _PAUSE_SECONDS)


def stretches(times: np.ndarray) -> list[tuple[int, int, float | None]]:
    """The start, stop and seconds a row of each stretch of `times` (rows,) without a pause."""
    steps = np.diff(times)
    usual = float(np.quantile(steps[steps > 0], 0.5, method="lower")) if (steps > 0).any() else 0.0
    paused = (steps > pause_seconds(usual)) | (steps < -max(usual, _PAUSE_SECONDS))
    within = steps[~paused]
    # Where the clock ticks more slowly than rows come, most steps are 0 and only their mean says anything.
    row_seconds = usual if (within > 0).all() else max(float(within.mean()), 0.0)
    edges = [0, *(np.flatnonzero(paused) + 1).tolist(), len(times)]
    return [(start, stop, row_seconds or None) for start, stop in itertools.pairwise(edges)]


def split_at_pauses(whole: Segment, times: np.ndarray, *, dated: bool = True) -> list[Segment]:
    def read_from(first: int) -> Callable[[int, int], np.ndarray]:
        return lambda start, stop: whole.read(first + start, first + stop)

    return [
        dataclasses.replace(
            whole,
            rows=stop - start,
            read=read_from(start),
            first_row=whole.first_row + start,
            times=times[start:stop].__getitem__,
            row_seconds=row_seconds,
            dated=dated,
        )
        for start, stop, row_seconds in stretches(times)
    ]
