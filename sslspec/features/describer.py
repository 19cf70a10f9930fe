"""What turns transmissions into points, so that those of one kind lie close."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sslspec.activity.transmission import Transmission
from sslspec.io.saved_model import SavedModel


class Described(NamedTuple):
    points: np.ndarray  # float32 (n, D); two kinds lie more than 1 apart
    modulation: list[str]  # empty where it cannot be told
    symbol_rate_hz: np.ndarray  # (n,) NaN likewise

    @classmethod
    def only(cls, points: np.ndarray) -> "Described":
        return cls(points.astype(np.float32), [""] * len(points), np.full(len(points), np.nan))

    @classmethod
    def of_rows(cls, rows: Sequence[tuple[np.ndarray, str, float]]) -> "Described":
        points, modulation, rates = zip(*rows, strict=True)
        return cls(np.array(points), list(modulation), np.array(rates))

    def rows(self) -> list[tuple[np.ndarray, str, float]]:
        return list(zip(*self, strict=True))


class Describer(Protocol):
    @property
    def needs_samples(self) -> bool: ...

    @property
    def familiar_distance(self) -> float:
        """Farther than this from all that was learnt, a transmission is unknown; a broad kind reaches further."""

    @property
    def finest_distance(self) -> float:
        """Two kinds may lie this near, if each is tight."""

    def describe(self, transmissions: Sequence[Transmission]) -> Described:
        """Of at least one. Each is described alone."""

    def save(self) -> SavedModel:
        """Its `settings["describer"]` names it."""
