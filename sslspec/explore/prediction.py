"""The pass over a new recording: its transmissions by kind and emitter, and its events."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from sslspec.activity.transmission import Transmission
from sslspec.explore.events.detector import EventDetector
from sslspec.explore.events.looks import Spectra
from sslspec.explore.exemplars import Exemplars
from sslspec.explore.kinds import find_kinds
from sslspec.explore.places import Place, assign_emitters
from sslspec.features.describer import Described
from sslspec.io.power import Power
from sslspec.io.recording import Segment
from sslspec.io.tiles import TileGrid
from sslspec.results.events import Event
from sslspec.runs.clustering.recipe import MAX_CLUSTERS, UNKNOWN
from sslspec.runs.clustering.survey import Onlooker, Survey, survey

if TYPE_CHECKING:
    from sslspec.explore.model import ExploreModel

_MOST_UNKNOWN = 2048
_NOWHERE = Place(UNKNOWN, np.nan, np.nan, np.nan)


class Prediction(NamedTuple):
    surveyed: Survey  # kinds that were never learnt count on from the model's
    places: list[Place]  # the model's, then the candidates that raised events, then any others
    strangers: np.ndarray  # (n, D) exemplars of those kinds
    kinds: np.ndarray  # (n,)
    events: list[Event] | None


def predict(
    model: "ExploreModel", grid: TileGrid, *, with_events: bool, onlooker: Onlooker[Any] | None = None
) -> Prediction:
    segments, strangers = grid.recording.segments, Exemplars(_MOST_UNKNOWN)
    model.check_input(segments)
    listener = _Listener(EventDetector(model, grid.recording.timezone)) if with_events and model.baseline else None

    def examine(found: Sequence[Transmission], described: Described) -> dict[str, Any]:
        columns = model.recognise(described)
        if (new := columns["cluster"] == UNKNOWN).any():
            columns["cluster"][new] = -2 - strangers.add(described.points[new], np.ones(new.sum()))
        if listener:
            columns["cluster"] = listener.hear(found, described, columns["cluster"])
        return columns

    surveyed = survey(grid, model.describer, examine, listener or onlooker)
    finest = strangers.resolved(model.describer.finest_distance)
    kinds = model.k + find_kinds(strangers.points, strangers.weights, 1.0, MAX_CLUSTERS, finest)
    by_number = np.append(kinds[strangers.row_of][::-1], UNKNOWN)

    def with_new_kinds(cluster: np.ndarray) -> np.ndarray:
        return np.where(cluster < 0, by_number[np.minimum(cluster, -1)], cluster)

    events, candidates = listener.end() if listener else (None, [])
    candidates = [dataclasses.replace(one, cluster=int(with_new_kinds(np.array(one.cluster)))) for one in candidates]
    table = surveyed.table.mapped(
        lambda part: part.with_columns(cluster=pl.Series(with_new_kinds(part["cluster"].to_numpy())))
    )
    table, places = assign_emitters(table, segments, [*model.places, *candidates], not model.describer.needs_samples)
    return Prediction(surveyed._replace(table=table), places, strangers.points, kinds, events)


class _Listener:
    """Feeds the detector from a survey."""

    def __init__(self, detector: EventDetector) -> None:
        self._detector = detector
        self._events: list[Event] = []
        self._kind_of: dict[int, int] = {}  # by candidate

    def summarise(self, segment: Segment, start: int, power: Power) -> Spectra:
        return self._detector.looks.summarise(segment, start, power)

    def take(self, segment: Segment, summary: Spectra) -> None:
        self._detector.add(self._detector.looks.take(segment, summary))

    def catch_up(self) -> None:
        self._events += self._detector.decide()

    def hear(self, found: Sequence[Transmission], described: Described, cluster: np.ndarray) -> np.ndarray:
        """The clusters, with all of a candidate's transmissions in that of its first."""
        if self._detector.slow:
            return cluster
        hearings = self._detector.hear(found, described)
        self._events += self._detector.decide()
        for index, hearing in enumerate(hearings):
            if hearing.emitter < 0 and (number := self._detector.emitter_of(hearing)) >= 0:
                cluster[index] = self._kind_of.setdefault(number, int(cluster[index]))
        return cluster

    def end(self) -> tuple[list[Event], list[Place]]:
        """All events, and the places of the candidates by their numbers."""
        self._events += self._detector.decide(ended=True)
        candidates = self._detector.candidates
        places = {
            one.emitter: dataclasses.replace(one.place, cluster=self._kind_of.get(one.emitter, one.cluster))
            for one in candidates.confirmed()
        }
        return self._events, [places.get(n, _NOWHERE) for n in range(candidates.first_emitter, candidates.next_emitter)]
