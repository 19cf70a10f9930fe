"""What the clustering job asks of a recipe."""

import dataclasses
from typing import Any, NamedTuple, Protocol

import numpy as np
from ml_collections import ConfigDict

from sslspec.activity.scan import ScannedBand
from sslspec.io.saved_model import SavedModel
from sslspec.io.tiles import TileGrid
from sslspec.runs.training_context import TrainingContext

UNKNOWN = -1
MAX_CLUSTERS = 1000


class Assigned(NamedTuple):
    """A band's tiles, in grid order."""

    cluster: np.ndarray  # int (n,) from 0 to k - 1
    features: np.ndarray  # (n, D): the space in which clusters were found
    distance: np.ndarray  # (n,) from the cluster's centre; small is typical
    novel: np.ndarray  # bool (n,): unlike anything seen in training


class TileModel(Protocol):
    @property
    def k(self) -> int: ...

    @property
    def occupancy_per_tile(self) -> bool:
        """Whether the detector decides each tile's occupancy. If not, a tile takes it from its cluster."""

    def assign(self, scanned: ScannedBand) -> Assigned: ...

    def save(self) -> SavedModel: ...


@dataclasses.dataclass(frozen=True)
class Fitted:
    model: TileModel
    history: list[dict[str, float]]  # the loop's, for the training curves
    metrics: dict[str, Any]  # for metrics.json; `explained_variance` is drawn if it is there


class ClusteringRecipe(Protocol):
    def prepare(self, config: ConfigDict, grid: TileGrid) -> object:
        """Only build the dataset."""

    def fit(self, config: ConfigDict, grid: TileGrid, context: TrainingContext) -> Fitted: ...

    def restore(self, saved: SavedModel) -> TileModel: ...


def training_depends_on_k(config: ConfigDict) -> bool:
    """Whether the config's method clusters while it trains."""
    if not config.get("method"):
        return False
    from sslspec.methods import method_registry  # which imports JAX

    return method_registry.find(config.method.name).clusters
