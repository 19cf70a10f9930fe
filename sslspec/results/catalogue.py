"""All that one pass over a clustered recording finds."""

import dataclasses
from typing import NamedTuple

import numpy as np

from sslspec.io.tiles import TileGrid
from sslspec.results.cover import TileCover
from sslspec.results.description import ClusterDescription
from sslspec.results.events import Event
from sslspec.results.overview import Waterfall
from sslspec.results.panes import Pane
from sslspec.results.transmissions import TransmissionTable


class Sample(NamedTuple):
    tiles: np.ndarray  # (n,) of the grid
    values: np.ndarray  # (n, ...)


@dataclasses.dataclass(frozen=True, eq=False)
class Catalogue:
    """Arrays over clusters have k + 1 rows. The last is for unknown tiles, so that their cluster, -1, indexes it."""

    grid: TileGrid
    k: int
    seed: int
    cluster: np.ndarray  # (tiles,)
    distance: np.ndarray  # (tiles,) from the cluster's centre
    cover: TileCover
    descriptions: list[ClusterDescription]
    waterfall: Waterfall
    panes: list[Pane]
    airtime: list[np.ndarray]  # for each pane (k + 1, columns)
    average_db: np.ndarray  # (k + 1, TILE, TILE)
    image_mse: np.ndarray  # (k + 1,)
    examples: Sample  # the most typical tiles of each cluster, in dB
    uniform_features: Sample  # of tiles drawn at random
    balanced_features: Sample  # of as many tiles from each cluster, so that rare ones show on the map
    transmissions: TransmissionTable | None = None  # with their kinds and emitters; a model of tiles gives none
    events: list[Event] | None = None  # of a prediction by a model that has a baseline

    @property
    def detected(self) -> np.ndarray:
        """bool (tiles,): whether a transmission lies on it."""
        return self.cover.occupied
