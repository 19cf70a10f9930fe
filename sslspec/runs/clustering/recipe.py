"""What the clustering job asks of a recipe."""

import dataclasses
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from ml_collections import ConfigDict

from sslspec.activity.scan import ScannedBand
from sslspec.io.saved_model import SavedModel
from sslspec.io.tiles import TileGrid
from sslspec.results.catalogue import Catalogue
from sslspec.runs.training_context import TrainingContext

UNKNOWN = -1
MAX_CLUSTERS = 1000


class Assigned(NamedTuple):
    """A band's tiles, in grid order."""

    cluster: np.ndarray  # int (n,) from 0 to k - 1
    features: np.ndarray  # (n, D): the space in which clusters were found
    distance: np.ndarray  # (n,) from the cluster's centre; small is typical
    novel: np.ndarray  # bool (n,): unlike anything seen in training


class _Model(Protocol):
    @property
    def k(self) -> int: ...

    @property
    def occupancy_per_tile(self) -> bool:
        """Whether the detector decides each tile's occupancy. If not, a tile takes it from its cluster."""

    def save(self) -> SavedModel: ...


class TileModel(_Model, Protocol):
    """Gives each tile a cluster."""

    def assign(self, scanned: ScannedBand) -> Assigned: ...


@runtime_checkable
class BoxModel(_Model, Protocol):
    """Gives each transmission a kind and an emitter. Its tiles are drawn from their boxes."""

    @property
    def features(self) -> np.ndarray:
        """(exemplars + 1, D), with the row of idle tiles last."""

    def catalogue(self, grid: TileGrid) -> Catalogue: ...


@dataclasses.dataclass(frozen=True)
class Fitted:
    model: TileModel | BoxModel
    history: list[dict[str, float]]  # the loop's, for the training curves
    metrics: dict[str, Any]  # for metrics.json; `explained_variance` is drawn if it is there
    catalogue: Catalogue | None = None  # if fitting took a pass over the whole recording anyway


class ClusteringRecipe(Protocol):
    def prepare(self, config: ConfigDict, grid: TileGrid) -> object:
        """Only build the dataset."""

    def fit(self, config: ConfigDict, grid: TileGrid, context: TrainingContext) -> Fitted: ...

    def restore(self, saved: SavedModel) -> TileModel | BoxModel: ...


def training_depends_on_k(config: ConfigDict) -> bool:
    """Whether the config's method clusters while it trains."""
    if not config.get("method"):
        return False
    from sslspec.methods import method_registry  # which imports JAX

    return method_registry.find(config.method.name).clusters
