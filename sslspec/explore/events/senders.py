"""Whose a transmission is: a known emitter's, a candidate's, or too doubtful to say."""

import collections
import dataclasses
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sslspec.activity.transmission import Transmission
from sslspec.explore.events.candidates import Candidate, Candidates, Change
from sslspec.explore.events.limits import LIMITS
from sslspec.explore.kinds import reaches
from sslspec.explore.places import Place
from sslspec.ops.vectors import distances

if TYPE_CHECKING:
    from sslspec.explore.model import ExploreModel

LASTING_SECONDS = 1.0
_AT_HOME = 1.3  # of the familiar distance: on its own channel, an emitter has the benefit of the doubt
_SAME_KIND = 1.5  # of the familiar distance: a few transmissions of a stranger show little of its spread
_ANALOGUE = ("carrier", "AM", "SSB", "FM")
_FIRST_PLACES = 2
FRAGMENT_SECONDS = 0.3  # a shorter part of a transmission may look like any kind
_LONGEST_BURST_SECONDS = 3.0
_KEPT_POINTS = 6
_CLEAR_ROWS, _CLEAR_PIXELS, _FAINT_REPEATS = 4, 500, 3
_FORGOTTEN_SECONDS = 600.0
_ALIKE_DB = 3.0


class Hearing(NamedTuple):
    found: Transmission
    point: np.ndarray
    modulation: str
    symbol_rate_hz: float
    cluster: int  # -1 if its kind is unknown
    emitter: int  # the known one, or -1
    start: float  # by the clock of the looks
    stop: float

    @property
    def due(self) -> float:
        """From when on it can be judged. A stranger may be the splatter of one that has just begun."""
        return min(self.stop if self.emitter >= 0 else np.inf, self.start + FRAGMENT_SECONDS)


class Senders:
    def __init__(self, model: "ExploreModel", candidates: Candidates) -> None:
        habits = [band.habits for band in model.baseline.bands] if model.baseline else []
        self._steady = {number for one in habits for number in one.emitter[one.by_look].tolist()}
        rare = {number for one in habits for number in one.emitter[np.isinf(one.silence) & ~one.by_look].tolist()}
        self._exemplars, self._clusters = model.exemplars, model.clusters
        self._places = places = _roaming(model.places, rare)
        self._familiar = reaches(model.describer, model.exemplars, model.clusters)
        self._by_place = not model.describer.needs_samples
        self._same_kind, self._candidates = _SAME_KIND * model.describer.familiar_distance, candidates
        self._ranges = np.array([(place.low, place.high, place.width) for place in places]).reshape(-1, 3).T
        self.recent: collections.deque[Hearing] = collections.deque(maxlen=64)
        self.near: list[Hearing] = []  # in time, to the one that is being counted

    def known(self, found: Sequence[Transmission], points: np.ndarray) -> Iterator[tuple[int, int]]:
        """Each one's kind and emitter, or -1."""
        between = (
            distances(points, self._exemplars) / self._familiar if len(self._exemplars) else np.zeros((len(found), 0))
        )
        low, high, width = self._ranges
        for one, apart in zip(found, between, strict=True):
            step, fitting = one.segment.bin_width_hz or 1.0, []
            off_tune = abs(one.place) * LIMITS.ppm * 1e-6
            for number in np.flatnonzero(
                np.abs(one.place - (low + high) / 2) <= high - low + width + 2 * step + off_tune
            ):
                place = self._places[number]
                centre = one.place + np.clip((place.low + place.high) / 2 - one.place, -off_tune, off_tune)
                distance = apart[self._clusters == place.cluster].min(initial=np.inf)
                if place.holds(centre, step) and distance <= (1 if place.moves else _AT_HOME):
                    fitting.append((place.moves, distance, int(number)))
                elif place.is_channel_of(centre, one.core_width, step) and (
                    self._by_place or (number in self._steady and (one.cut_stop or one.duration >= LASTING_SECONDS))
                ):
                    fitting.append((False, _AT_HOME, int(number)))
            kind = int(self._clusters[apart.argmin()]) if apart.min(initial=np.inf) <= 1 else -1
            yield kind, min(fitting)[-1] if fitting else -1

    def candidate_of(self, hearing: Hearing) -> Candidate | None:
        """One that is alike and near; or else one that is alike and has moved, as cheap devices and hoppers do."""
        found, step = hearing.found, hearing.found.segment.bin_width_hz or 1.0
        near, alike = list[tuple[float, int]](), list[tuple[float, int]]()
        for number, one in enumerate(self._candidates.all):
            distance = float(np.linalg.norm(np.array(one.points) - hearing.point, axis=1).min()) if one.points else 0.0
            goes_on = hearing.start <= one.heard + LASTING_SECONDS and not one.place.moves
            if (goes_on and one.place.holds(found.place, step)) or (
                one.place.is_channel_of(found.place, found.core_width, step)
                and (self._by_place or distance < 1.5 * self._same_kind)
            ):
                near.append((distance, number))
            elif one.points and distance < self._same_kind and self._may_move_to(one, hearing):
                alike.append((distance, number))
        # Carriers, voices and known kinds are alike wherever they are, so their first few places are each new.
        is_distinct = hearing.cluster < 0 and not self._by_place and hearing.modulation not in _ANALOGUE
        moves = is_distinct or len(alike) >= _FIRST_PLACES or any(self._candidates.all[n].place.moves for _, n in alike)
        fitting = near or alike * moves
        return self._candidates.all[min(fitting)[1]] if fitting else None

    def _may_move_to(self, one: Candidate, hearing: Hearing) -> bool:
        return (
            hearing.stop - hearing.start < _LONGEST_BURST_SECONDS
            and (one.place.moves or one.heard <= hearing.start)
            and (not self._by_place or abs(one.level_db - hearing.found.mean_db) < _ALIKE_DB)
        )

    def stranger(self, hearing: Hearing) -> Iterator[Change]:
        """Count a transmission that is no known emitter's."""
        found, weight = hearing.found, self.weight(hearing)
        if not weight:
            return
        one = self.candidate_of(hearing) or self._candidates.add(
            Candidate(found.place, found.place, found.core_width, -np.inf, -1, hearing.cluster, found.mean_db)
        )
        if found.cut_stop and one.emitter >= 0 and hearing.stop - hearing.start < _LONGEST_BURST_SECONDS:
            return  # if it lasts, it may yet turn out to be another's
        if hearing.start - one.heard > _FORGOTTEN_SECONDS:
            one.evidence = 0.0
        if hearing.start > one.heard or weight >= 1:  # one that still lasts is given again
            one.evidence += weight
            one.points += [hearing.point.round(3).tolist()] * (len(one.points) < _KEPT_POINTS)
        one.low, one.high, one.heard = (
            min(one.low, found.place),
            max(one.high, found.place),
            max(one.heard, hearing.stop),
        )
        if one.emitter < 0 and one.evidence > 0.99:
            what = "a known kind where it never was" if hearing.cluster >= 0 else "a kind never heard"
            detail = ", ".join(filter(None, [what, hearing.modulation, f"{found.snr_db:.0f} dB above the noise"]))
            yield Change("new", found.place, found.core_width, detail, self._candidates.confirm(one))

    def weight(self, hearing: Hearing) -> float:
        """How far it goes towards an event: not at all if it may be a stray box, a fragment, a ghost or the floor."""
        found, seconds = hearing.found, hearing.stop - hearing.start
        rows, bins = found.row_stop - found.row_start, found.bin_stop - found.bin_start
        is_floor = 3 * bins > found.segment.bins and (seconds >= LASTING_SECONDS or found.cut_stop)
        is_fragment = found.cut_start != found.cut_stop and seconds < FRAGMENT_SECONDS
        # On a known channel it may be a part of that emitter's burst.
        step = found.segment.bin_width_hz or 1.0
        at_home = any(place.is_channel_of(found.place, found.core_width, step) for place in self._places)
        is_fragment |= at_home and (found.cut_start or found.cut_stop) and seconds < _LONGEST_BURST_SECONDS
        if found.snr_db < LIMITS.faint_snr_db or is_floor or is_fragment or any(self._makes(hearing)):
            return 0.0
        clear = (
            found.snr_db >= LIMITS.clear_snr_db and rows >= _CLEAR_ROWS
        ) or rows * bins * found.on_share >= _CLEAR_PIXELS
        return 1.0 if clear else 1 / _FAINT_REPEATS

    def _makes(self, ghost: Hearing) -> Iterator[bool]:
        """A far stronger signal makes images that start and stop with it, and splatter beside it."""
        found, slack = ghost.found, 0.1 * (ghost.stop - ghost.start) + 0.002
        for other in [*self.recent, *self.near]:
            if other.start - slack <= ghost.start and ghost.stop <= other.stop + slack and other.found is not found:
                together = max(ghost.start - other.start, other.stop - ghost.stop) <= slack and not found.cut_start
                beside = abs(other.found.place - found.place) < 1.5 * other.found.core_width + found.core_width / 2
                stronger_db = other.found.peak_db - found.peak_db
                yield (stronger_db >= LIMITS.ghost_db and (together or beside)) or (
                    other.found.clipped and stronger_db > 0
                )


def _roaming(places: Sequence[Place], rare: set[int]) -> list[Place]:
    """With room for what wanders. A few transmissions show only a part of its range, and may each make a place."""
    roaming, scattered = list(places), collections.defaultdict(list)
    for number, place in enumerate(places):
        if place.moves or number in rare:
            scattered[place.cluster].append(number)
    for numbers in scattered.values():
        if len(numbers) > 1 or places[numbers[0]].moves:
            low, high = min(places[n].low for n in numbers), max(places[n].high for n in numbers)
            widest = max(numbers, key=lambda n: places[n].high - places[n].low)
            room = (high - low) / 3
            roaming[widest] = dataclasses.replace(places[widest], low=low - room, high=high + room, moves=True)
    return roaming
