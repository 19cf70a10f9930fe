"""How long a cluster's bursts last, and how often they come."""

import dataclasses
from typing import NamedTuple

import numpy as np

_REGULAR_SPREAD = 0.15  # of the period, within which most intervals of a regular emitter lie
_LENGTH_RATIO = 8  # what is so much shorter than the typical burst is a crumb of one
_STRANGER_RATIO = 16  # and what is so much longer is another emitter's
_TRAIN_REST = 0.25
_TRAIN_PAUSE = 8  # an interval this many times the usual one ends a train of bursts


class Bursts(NamedTuple):
    """Shapes are (bursts,), by channel and then in time."""

    start: np.ndarray  # on an axis on which the segments follow one another
    stop: np.ndarray
    segment: np.ndarray
    channel: np.ndarray  # an emitter, or a column of tiles, in one segment


@dataclasses.dataclass(frozen=True)
class Timing:
    bursts: int = 0
    burst_length: float | None = None
    period: float | None = None  # the usual time from the start of one burst to that of the next
    regular: bool = False
    train_length: float | None = None  # where bursts come in trains
    train_period: float | None = None
    duty_cycle: float | None = None  # the share of time in which it is on, at any frequency
    continuous: bool = False


def measure_timing(bursts: Bursts, weights: np.ndarray, segment_lengths: np.ndarray) -> Timing:
    """Summarise at least one burst. `weights` is how much each counts."""
    _, first, channel = np.unique(bursts.channel, return_index=True, return_inverse=True)
    # Where a channel is always on, its few pauses are fades.
    steady = (np.bincount(channel, bursts.stop - bursts.start) >= 0.9 * segment_lengths[bursts.segment[first]])[channel]
    continuous = weights[steady].sum() > weights.sum() / 2
    # A carrier that shares some tiles with the bursts, or the reverse, is not what the cluster is about.
    own = steady == continuous
    lengths = bursts.stop - bursts.start
    typical = np.quantile(lengths[own], 0.5, weights=weights[own], method="inverted_cdf")
    own &= continuous | (lengths <= typical * _STRANGER_RATIO)
    bursts, lengths = Bursts(*(column[own] for column in bursts)), lengths[own]
    merged = _merged(bursts)
    watched = segment_lengths[np.unique(bursts.segment)] if continuous else segment_lengths
    duty_cycle = min(1.0, float((merged.stop - merged.start).sum() / watched.sum()))
    if continuous:
        return Timing(len(merged.start), duty_cycle=duty_cycle, continuous=True)
    bursts = Bursts(*(column[lengths >= typical / _LENGTH_RATIO] for column in bursts))
    merged, length = _merged(bursts), _typical(bursts.stop - bursts.start)

    # Two emitters on their own channels are each regular; one that hops is regular only over all its channels.
    source = bursts if _regular(_intervals(bursts)) and not _regular(_intervals(merged)) else merged
    intervals = _intervals(source)
    timing = Timing(len(source.start), length, duty_cycle=duty_cycle)
    if not len(intervals):
        return timing
    usual, regular = float(np.median(intervals)), _regular(intervals)
    new_train = np.r_[True, (np.diff(source.start) > _TRAIN_PAUSE * usual) | (np.diff(source.channel) != 0)]
    first, last = np.flatnonzero(new_train), np.flatnonzero(np.r_[new_train[1:], True])
    trains = Bursts(source.start[first], source.stop[last], source.segment[first], source.channel[first])
    # Bursts at random leave a long pause now and then, but trains leave a good part of the time empty.
    room = segment_lengths[trains.segment[np.diff(trains.channel, prepend=-1) != 0]].sum()
    empty = 1 - (trains.stop - trains.start).sum() / room
    if len(first) < 2 or np.median(last - first) < 2 or (intervals > 3 * usual).mean() > 0.4 or empty < _TRAIN_REST:
        period = usual if regular else float(intervals.mean())
        return dataclasses.replace(timing, period=period, regular=regular) if period > 1.05 * length else timing
    train_length, between = _typical(trains.stop - trains.start), _intervals(trains)
    train_period = float(np.median(between)) if len(between) else 0.0
    return dataclasses.replace(
        timing,
        period=usual if usual > 1.05 * length else None,
        regular=regular,
        train_length=train_length,
        train_period=train_period if train_period > train_length else None,
    )


def _merged(bursts: Bursts) -> Bursts:
    """Bursts that overlap in time as one, whatever their channel."""
    order = np.lexsort((bursts.start, bursts.segment))
    start, stop, segment = bursts.start[order], np.maximum.accumulate(bursts.stop[order]), bursts.segment[order]
    new = np.r_[True, (start[1:] > stop[:-1]) | (np.diff(segment) != 0)]
    return Bursts(start[new], stop[np.r_[new[1:], True]], segment[new], segment[new])


def _intervals(bursts: Bursts) -> np.ndarray:
    return np.diff(bursts.start)[np.diff(bursts.channel) == 0]


def _regular(intervals: np.ndarray) -> bool:
    return len(intervals) >= 3 and bool(np.mean(np.abs(intervals / np.median(intervals) - 1) < _REGULAR_SPREAD) >= 0.7)


def _typical(lengths: np.ndarray) -> float:
    """The median, without the crumbs that a weak burst sheds."""
    ranked = np.sort(lengths)
    return float(np.median(ranked[np.cumsum(ranked) >= 0.05 * ranked.sum()]))
