"""Signals that were not learnt. Each becomes one candidate emitter, however often it is heard."""

import dataclasses
from typing import NamedTuple

from sslspec.explore.places import Place

_MOST = 2048  # beyond these the one that was heard longest ago is forgotten


class Change(NamedTuple):
    """An event as it is found. Places are in the unit of `Transmission.place`."""

    event: str
    place: float
    width: float
    detail: str
    emitter: int = -1
    ago: float = 0.0  # the seconds from its start to that of the look in which it is found


@dataclasses.dataclass(eq=False)
class Candidate:
    low: float  # the range of its centres
    high: float
    width: float
    heard: float  # last, by the clock of the looks
    emitter: int = -1  # until there is enough evidence of it
    cluster: int = -1
    level_db: float = 0.0
    evidence: float = 0.0
    points: list[list[float]] = dataclasses.field(default_factory=list)  # of its first transmissions

    @property
    def place(self) -> Place:
        return Place(self.cluster, self.low, self.high, self.width, self.high - self.low > 2 * self.width)


class Candidates:
    def __init__(self, next_emitter: int) -> None:
        self.all: list[Candidate] = []
        self.first_emitter = self.next_emitter = next_emitter

    def add(self, candidate: Candidate) -> Candidate:
        if len(self.all) >= _MOST:
            self.all.remove(min(self.all, key=lambda one: (one.emitter >= 0, one.heard)))
        self.all.append(candidate)
        return candidate

    def confirm(self, candidate: Candidate) -> int:
        candidate.emitter, self.next_emitter = self.next_emitter, self.next_emitter + 1
        return candidate.emitter

    def confirmed(self) -> list[Candidate]:
        return sorted((one for one in self.all if one.emitter >= 0), key=lambda one: one.emitter)
