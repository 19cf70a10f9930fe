"""The clustering paper's model: scaled tiles, an encoder or none, PCA, L2 normalisation and the nearest centroid."""

import dataclasses
import functools
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from sslspec.activity.noise_gate import above_floor_db
from sslspec.activity.scan import ScannedBand
from sslspec.io.atomic import plain
from sslspec.io.codes import quantised
from sslspec.io.examples import Examples
from sslspec.io.saved_model import SavedModel
from sslspec.io.tiles import TILE
from sslspec.models import build_encoder
from sslspec.models.encoder import Encoded
from sslspec.ops.blocks import LazyTable, Table, row_runs
from sslspec.ops.kmeans import nearest
from sslspec.ops.pca import Pca, project
from sslspec.ops.vectors import unit_length
from sslspec.papers.deepcluster.scaling import scale_tiles
from sslspec.runs.clustering.recipe import Assigned
from sslspec.training.embedding import Embedder, pooled

_NOVELTY_MARGIN = 1.5  # times the most that any fitted tile reached


@dataclasses.dataclass(frozen=True, eq=False)
class TileFeatures:
    """The encoder's pooled vectors or its `peaks`; where `spec` is empty, the pixels themselves."""

    spec: dict[str, Any]
    variables: dict[str, Any]
    batch_size: int
    peaks: bool

    def __call__(self, scaled_tiles: np.ndarray) -> np.ndarray:
        return self._embedder(scaled_tiles) if self.spec else scaled_tiles.reshape(len(scaled_tiles), -1)

    def table(self, scaled_tiles: Examples) -> Table:
        if self.spec:
            return self._embedder.table(scaled_tiles)
        shape = len(scaled_tiles), TILE * TILE
        pixels = LazyTable(lambda start, stop: self(scaled_tiles.take(np.arange(start, stop))["x"]), shape)
        return pixels[:] if shape[0] < shape[1] else pixels  # PCA holds the fewer in memory anyway

    @functools.cached_property
    def _embedder(self) -> Embedder:
        readout = _peaks if self.peaks else pooled
        return Embedder(build_encoder(self.spec), self.variables, readout, self.batch_size, exact=True)


def _peaks(encoded: Encoded) -> jax.Array:
    """Each channel's greatest value anywhere in the tile, in every layer. A mean tells mostly how much of it is on."""
    return jnp.concatenate([tokens.max(1) for tokens in encoded.tokens], axis=1)


@dataclasses.dataclass(frozen=True, eq=False)
class CentroidModel:
    subtract_floor: bool
    range_db: tuple[float, float]
    features: TileFeatures
    pca: Pca
    whiten: bool
    centroids: np.ndarray  # (k, C)
    novelty_limits: np.ndarray  # (2,) of `_strangeness`

    occupancy_per_tile: ClassVar[bool] = False

    @property
    def k(self) -> int:
        return len(self.centroids)

    def inputs(self, scanned: ScannedBand) -> np.ndarray:
        """The band's tiles (n, H, W) as the encoder takes them."""
        levels_db = above_floor_db(scanned) if self.subtract_floor else scanned.power_db
        return scale_tiles(quantised(scanned.band.cut(levels_db)), self.range_db)

    def assign(self, scanned: ScannedBand) -> Assigned:
        features = self.features(self.inputs(scanned))
        points = unit_length(project(self.pca, features, whiten=self.whiten))
        cluster, distance = nearest(points, self.centroids)
        return Assigned(cluster, points, distance, (_strangeness(self.pca, features) > self.novelty_limits).any(1))

    def save(self) -> SavedModel:
        settings = {
            "job": "clustering",
            "recipe": "paper",
            "encoder": self.features.spec,
            "batch_size": self.features.batch_size,
            "peaks": self.features.peaks,
            "subtract_floor": self.subtract_floor,
            "range_db": self.range_db,
            "whiten": self.whiten,
        }
        arrays = {
            "encoder": self.features.variables,
            "pca": self.pca._asdict(),
            "centroids": self.centroids,
            "novelty_limits": self.novelty_limits,
        }
        return SavedModel(plain(settings), arrays)

    @classmethod
    def restore(cls, saved: SavedModel) -> "CentroidModel":
        settings, arrays = saved.settings, saved.arrays
        subtract_floor, peaks = (settings.get(name, False) for name in ("subtract_floor", "peaks"))  # 0.1.0 had neither
        features = TileFeatures(settings["encoder"], arrays.get("encoder", {}), settings["batch_size"], peaks)
        pca, range_db = Pca(**arrays["pca"]), tuple(settings["range_db"])
        return cls(
            subtract_floor, range_db, features, pca, settings["whiten"], arrays["centroids"], arrays["novelty_limits"]
        )


def _strangeness(pca: Pca, features: np.ndarray) -> np.ndarray:
    """(N, 2): how far out a tile lies along the principal axes, in standard deviations, and how far it lies off them.

    The distance from a centroid would not do, as L2 normalisation brings the strangest tile back among the others.
    """
    along = project(pca, features) ** 2
    off = (((features - pca.mean) ** 2).sum(1) - along.sum(1)).clip(0)
    return np.sqrt(np.stack([(along / np.where(pca.variance > 0, pca.variance, 1)).sum(1), off], 1))


def novelty_limits(pca: Pca, features: Table) -> np.ndarray:
    # Few tiles lie wholly on their own axes, so new ones may also be as far off as the tiles are from their mean.
    least = np.sqrt([len(pca.axes), 2 * pca.variance.sum()])
    return _NOVELTY_MARGIN * np.max([least, *(_strangeness(pca, run).max(0) for run in row_runs(features))], axis=0)
