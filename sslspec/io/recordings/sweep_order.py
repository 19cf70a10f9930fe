"""Where one sweep ends and the next begins, from the order of the hops."""

from collections.abc import Callable

import numpy as np

from sslspec.io.recordings.sweep_hops import MAX_HOPS, Hops, same_step

# In widths of a hop. hackrf_sweep takes each four hops in the order 0, 2, 1, 3.
_LONGEST_STEP_BACK, _LONGEST_STEP_ON = 1.5, 3.5
_RANGE_SPACING_HZ = 1e12  # above any frequency


class SweepFinder:
    """Finds the lines that start a sweep, a block at a time.

    A sweep ends when a hop repeats. If that were all, one lost first hop would shift every later sweep; so a sweep also
    ends where the hops start over. They rise within each range, and the first sweep shows the order of the ranges.
    With `has_its_head`, the first line is known to be the first of a sweep.
    """

    def __init__(self, hops: Hops, *, has_its_head: bool = False) -> None:
        self._hops, self._has_its_head = hops, has_its_head
        self._open = np.zeros(0, np.int32)  # the hops of the sweep that the last block ended in
        self._seen = np.zeros(MAX_HOPS, np.int64)
        self._restarts = 0
        self._ranges: tuple[np.ndarray, np.ndarray] | None = None  # each one's lower edge, and its turn

    def starts(self, new: np.ndarray, seconds_of: Callable[[int], float] | None = None) -> np.ndarray:
        """bool (lines,) from each line's hop. `seconds_of` gives the time of a line, if lines have one."""
        carried, hop = len(self._open), np.concatenate([self._open, new])
        order = np.argsort(hop.astype(np.uint16), kind="stable")
        ordered, previous = hop[order], np.full(len(hop), -1)  # the last line before with the same hop
        previous[order[1:]] = np.where(ordered[1:] == ordered[:-1], order[:-1], -1)

        lows, steps = self._hops.column("low_hz"), self._hops.column("step_hz")
        widths = self._hops.column("high_hz") - lows
        if self._ranges is None and (previous >= 0).any():
            first = hop[: np.argmax(previous >= 0)]
            self._ranges = _ranges(lows[first], widths[first], self._has_its_head, None if carried else seconds_of)
            self._restarts = 0
        places = lows
        if self._ranges is not None:
            edges, turns = self._ranges
            places = lows + _RANGE_SPACING_HZ * turns[np.searchsorted(edges, lows, "right") - 1]
        place, overtaken = places[hop], (places + _LONGEST_STEP_BACK * widths)[hop]
        restart = np.concatenate([[False], (overtaken[1:] < place[:-1]) | (place[1:] == places.min())])
        restart[:carried] = False
        self._restarts += restart.sum()
        self._seen += np.bincount(new, minlength=MAX_HOPS)
        start = restart & (self._restarts <= 1.5 * (self._seen.max() - 1))  # or else the hops are in no order
        if not same_step(steps, steps[0]).all():
            start[1:] |= ~same_step(steps[hop[1:]], steps[hop[:-1]])
        start[0] = True

        sweep_start = np.maximum.accumulate(np.where(start, np.arange(len(hop)), 0))
        added = 0
        for line in np.flatnonzero(previous >= sweep_start).tolist():
            if previous[line] >= added:
                start[line], added = True, line
        self._open = hop[np.flatnonzero(start)[-1] :]
        return start[carried:]


def _ranges(
    low: np.ndarray, width: np.ndarray, has_its_head: bool, seconds_of: Callable[[int], float] | None
) -> tuple[np.ndarray, np.ndarray]:
    """The ranges' rising lower edges and their turns in a sweep, from the lines up to the first repeated hop.

    A file starts with its first range, unless its head was cut off; then the lowest range is taken to be the first.
    """
    step, lowest = low - np.roll(low, 1), int(low.argmin())
    jumped = (step < -_LONGEST_STEP_BACK * width) | (step > _LONGEST_STEP_ON * width)
    jumped[lowest] = True
    jumped[0] |= has_its_head
    if seconds_of and lowest:  # only the clock tells 120:140 and then 100:120 from a file that starts mid-sweep
        jumped[0] |= seconds_of(len(low)) - seconds_of(len(low) - 1) > seconds_of(lowest) - seconds_of(lowest - 1)
    entries, spans = np.sort(low[jumped]), width[jumped][np.argsort(low[jumped])]
    # A range's first hop may have been lost, so an edge lies some way into the gap below it, if there is one.
    ascending = np.sort(low)
    far, near = (
        np.searchsorted(ascending, entries - reach * spans) for reach in (_LONGEST_STEP_ON, _LONGEST_STEP_BACK)
    )
    edges = np.maximum.accumulate(entries - np.where(far == near, 2.5 * spans, 0))
    edges[0] = -np.inf
    of_line, first_line = np.searchsorted(edges, low, "right") - 1, np.full(len(edges), len(low))
    np.minimum.at(first_line, of_line, np.arange(len(low)))
    turns = first_line.argsort().argsort()
    if low[0] - entries[of_line[0]] > _LONGEST_STEP_ON * width[0]:
        turns = (turns - turns[0]) % len(turns)
    apart = np.diff(turns, prepend=len(turns)) != 1  # ranges that follow one another upwards are one
    return edges[apart], turns[apart]
