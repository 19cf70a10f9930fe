"""Group transmissions into emitters: a kind on one channel, or one that hops or wanders over a range."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from scipy import special

from sslspec.io.recording import Segment
from sslspec.results.emitters import watched_span
from sslspec.results.transmissions import TransmissionTable

_LEAST_PLACES = 4  # at fewer, a kind is several devices and not one that moves
_CHANNEL_DUTY = 0.2
_CHANNEL_SPREAD = 0.05  # one train of bursts makes no channel
_SAME_WIDTH = 2.0
_HOPPER_SPREAD_DB = 2.0


@dataclasses.dataclass(frozen=True)
class Place:
    """Where an emitter is heard, in the unit of `Transmission.place`. Its number is its position in a model's list."""

    cluster: int
    low: float  # the range of its centres
    high: float
    width: float  # of its core
    moves: bool = False

    def holds(self, centre: float, step: float) -> bool:
        """One that moves may go a little farther than it was seen to."""
        slack = max(self.width / 2, 1.5 * step) + self.moves * (self.high - self.low) / 4
        return self.low - slack <= centre <= self.high + slack

    def is_channel_of(self, centre: float, width: float, step: float) -> bool:
        """Whether a signal of any kind is this one: a waterfall's kinds differ in little more than their length."""
        widths = sorted((width + step, self.width + step))
        return not self.moves and self.holds(centre, step) and widths[1] <= _SAME_WIDTH * widths[0]


@dataclasses.dataclass(frozen=True)
class _Spot:
    place: Place
    cells: np.ndarray  # rows of the table of cells
    count: float
    time: float
    spread: float  # the standard deviation of when its transmissions start, as a share of the recording
    channel: bool = False


def assign_emitters(
    table: TransmissionTable, segments: Sequence[Segment], known: Sequence[Place], by_place: bool
) -> tuple[TransmissionTable, list[Place]]:
    """The table with its emitters, and the `known` places followed by the new ones, in order of frequency.

    With `by_place`, a channel keeps one emitter and one kind, whatever the lengths of its transmissions.
    """
    spans = np.array([watched_span(segment) for segment in segments])
    step = min(segment.bin_width_hz or 1.0 for segment in segments)
    cell = (pl.col("place") / step).round().cast(pl.Int64)
    cells = _cells(table, cell, segments)
    centres = cells.select("cluster", "centre", "width").iter_rows()
    emitter = np.array([_known_at(known, *row, step=step, by_place=by_place) for row in centres], int)
    first, spots = table.first_of_each("cluster"), list[_Spot]()
    for cluster, rows in itertools.groupby(np.flatnonzero(emitter < 0), cells["cluster"].to_numpy().__getitem__):
        spots += _with_channels_marked(list(_spots(cells, np.array(list(rows)), step)), first[cluster], spans, step)
    spots = sorted(
        _one_a_channel(spots, step, marked_only=True) if by_place else spots,
        key=lambda spot: (spot.place.cluster, spot.place.low),
    )
    kinds_spots = itertools.groupby(spots, lambda spot: spot.place.cluster)
    spots = [spot for cluster, own in kinds_spots for spot in _with_movers(list(own), first[cluster])]
    places = list(known)
    for spot in sorted(
        _one_a_channel(spots, step, marked_only=False) if by_place else spots, key=lambda spot: spot.place.low
    ):
        emitter[spot.cells] = len(places)
        places.append(spot.place)
    kinds = np.array([place.cluster for place in places], int)[emitter]
    found = cells.select("cluster", "cell", number=pl.Series(emitter), kind=pl.Series(kinds))

    def with_emitters(part: pl.DataFrame) -> pl.DataFrame:
        joined = part.with_columns(cell=cell).join(found, ["cluster", "cell"], maintain_order="left")
        return joined.with_columns(emitter="number", cluster="kind")

    return table.mapped(with_emitters), places


def _cells(table: TransmissionTable, cell: pl.Expr, segments: Sequence[Segment]) -> pl.DataFrame:
    """Each kind's transmissions summed up by bin. `moment` runs from 0 to 1 over the recording."""
    rows = np.array([segment.rows for segment in segments])
    origins = pl.Series(np.cumsum(rows) - rows - [segment.first_row for segment in segments])
    time, moment = pl.col("duration"), (pl.lit(origins).gather(pl.col("segment")) + pl.col("row_start")) / rows.sum()
    sums = {
        "centre": time * pl.col("place"),
        "width": time * pl.col("core_width").log(),
        "moment": moment,
        "square": moment**2,
    }
    cells = table.sums(["cluster", cell.alias("cell")], count=time * 0 + 1, time=time, **sums)
    return cells.with_columns(pl.col("centre") / pl.col("time"), (pl.col("width") / pl.col("time")).exp()).sort(
        "cluster", "cell"
    )


def _known_at(known: Sequence[Place], cluster: int, centre: float, width: float, *, step: float, by_place: bool) -> int:
    """A channel of its own kind comes first, then one of its kind that moves, then any channel that fits."""
    fitting = [
        (place.cluster != cluster, place.moves, abs(centre - (place.low + place.high) / 2), number)
        for number, place in enumerate(known)
        if (
            place.holds(centre, step)
            if place.cluster == cluster
            else by_place and place.is_channel_of(centre, width, step)
        )
    ]
    return min(fitting)[-1] if fitting else -1


def _spots(cells: pl.DataFrame, rows: np.ndarray, step: float) -> Iterator[_Spot]:
    """One kind's cells, parted wherever their centres are more than half a bandwidth apart."""
    centre, width, count, time = (cells[name].to_numpy()[rows] for name in ("centre", "width", "count", "time"))
    parted = np.diff(centre) > np.maximum(np.minimum(width[1:], width[:-1]) / 2, 1.5 * step)
    for part in np.split(np.arange(len(rows)), np.flatnonzero(parted) + 1):
        low, high, usual = centre[part[0]], centre[part[-1]], np.average(width[part], weights=time[part])
        place = Place(
            int(cells["cluster"][int(rows[0])]),
            float(low),
            float(high),
            float(usual),
            bool(high - low > 2 * usual + 2 * step),
        )
        mean, square = (cells[name].to_numpy()[rows[part]].sum() / count[part].sum() for name in ("moment", "square"))
        yield _Spot(place, rows[part], count[part].sum(), time[part].sum(), max(square - mean**2, 0) ** 0.5)


def _with_channels_marked(spots: list[_Spot], sample: pl.DataFrame, spans: np.ndarray, step: float) -> list[_Spot]:
    """A channel is a spot that its kind stays on, or keeps coming back to more often than chance would."""
    total, reach = sum(spot.count for spot in spots), spots[-1].place.high - spots[0].place.low
    train = _train_length(sample)

    def is_channel(spot: _Spot) -> bool:
        size = spot.place.high - spot.place.low + max(spot.place.width, 3 * step)
        by_chance = special.gammainc(spot.count / train, total / train * size / (reach + size)) * reach / size
        watched = spans[(spans[:, 0] <= spot.place.low) & (spot.place.low <= spans[:, 1]), 2].sum()
        return not spot.place.moves and (
            (by_chance < 0.05 and spot.spread > _CHANNEL_SPREAD) or spot.time > _CHANNEL_DUTY * watched
        )

    return [dataclasses.replace(spot, channel=is_channel(spot)) for spot in spots]


def _train_length(sample: pl.DataFrame) -> float:
    """How many of a kind's transmissions follow one another at one place. Such a train is one visit to it."""
    place, width = sample.sort("segment", "row_start").select("place", "core_width").to_numpy().T
    return len(place) / (1 + np.count_nonzero(np.abs(np.diff(place)) > width[1:] / 2))


def _with_movers(spots: list[_Spot], sample: pl.DataFrame) -> list[_Spot]:
    """One kind's spots, with those of a hopper joined, or those that are no channels if they are the rule."""
    if len(spots) >= _LEAST_PLACES and _hops(sample):
        return [_joined(spots)]
    strays = [spot for spot in spots if not spot.channel]
    smeared = sum((spot.place.high - spot.place.low) / spot.place.width for spot in strays)  # over so many widths
    places = len(strays) + int(smeared) // 2 * (len(strays) > 1)
    if places < _LEAST_PLACES or 2 * sum(spot.count for spot in strays) < sum(spot.count for spot in spots):
        return spots
    return [*(spot for spot in spots if spot.channel), _joined(strays)]


def _hops(sample: pl.DataFrame) -> bool:
    """Whether they are one sender's: equally strong, never two at once, and either keeping time or keeping busy."""
    sample = sample.sort("segment", "row_start")
    start, stop, on, level, segment = (
        sample[name].to_numpy() for name in ("row_start", "row_stop", "on_share", "mean_db", "segment")
    )
    following = np.diff(segment) == 0
    if following.sum() < 2 * _LEAST_PLACES or level.std() > _HOPPER_SPREAD_DB:
        return False
    offset = segment * (stop.max() + 1)
    reached = np.maximum.accumulate(stop + offset) - offset
    airtime = (reached[1:] - np.maximum(start[1:], reached[:-1]))[following].clip(0).sum()
    sent, steps = ((stop - start) * on)[1:][following].sum(), np.diff(start)[following]
    regular = np.mean(np.abs(steps - np.median(steps)) <= 0.15 * np.median(steps)) > 0.7
    alone = sent <= 1.05 * airtime + following.sum() * (np.mean(stop - start) < 20)  # a row may hold the ends of two
    return bool(alone and (regular or sent > 0.5 * steps.sum()))


def _joined(spots: list[_Spot]) -> _Spot:
    width = float(np.median([spot.place.width for spot in spots]))
    place = Place(spots[0].place.cluster, spots[0].place.low, spots[-1].place.high, width, moves=True)
    cells = np.concatenate([spot.cells for spot in spots])
    return _Spot(place, cells, sum(spot.count for spot in spots), sum(spot.time for spot in spots), 0.0)


def _one_a_channel(spots: list[_Spot], step: float, *, marked_only: bool) -> list[_Spot]:
    """Spots that lie on the channel of a busier one join it."""
    kept: list[_Spot] = []
    for spot in sorted(spots, key=lambda spot: (not spot.channel, -spot.time)):
        centre, fixed = (spot.place.low + spot.place.high) / 2, not spot.place.moves
        hosts = (
            n
            for n, host in enumerate(kept)
            if fixed and host.channel >= marked_only and host.place.is_channel_of(centre, spot.place.width, step)
        )
        if (host := next(hosts, None)) is None:
            kept.append(spot)
        else:
            kept[host] = dataclasses.replace(kept[host], cells=np.concatenate([kept[host].cells, spot.cells]))
    return kept
