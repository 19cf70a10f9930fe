"""The clustering paper's recipe: scaled tiles, an encoder or none, PCA, L2 normalisation and k-means."""

import dataclasses
import functools
import logging
from typing import Any, ClassVar

import jax
import numpy as np
from ml_collections import ConfigDict

from sslspec.activity.scan import ScannedBand
from sslspec.errors import InputError
from sslspec.io.atomic import plain
from sslspec.io.codes import quantised
from sslspec.io.examples import Examples, ExampleView
from sslspec.io.saved_model import SavedModel
from sslspec.io.tiles import TILE, TileGrid
from sslspec.models import build_encoder
from sslspec.ops.blocks import LazyTable, Table, row_runs
from sslspec.ops.feature_clusters import cluster_features
from sslspec.ops.kmeans import nearest
from sslspec.ops.pca import Pca, project
from sslspec.ops.vectors import unit_length
from sslspec.runs.clustering.recipe import Assigned, Fitted, training_depends_on_k
from sslspec.runs.training_context import TrainingContext
from sslspec.training import sharding
from sslspec.training.embedding import Embedder

_logger = logging.getLogger(__name__)
_CHUNK = 256  # tiles read at a time
_NOVELTY_MARGIN = 1.5  # times the most that any fitted tile reached


@dataclasses.dataclass(frozen=True, eq=False)
class TileFeatures:
    """The encoder's pooled vectors or, where `spec` is empty, the pixels themselves."""

    spec: dict[str, Any]
    variables: dict[str, Any]
    batch_size: int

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
        return Embedder(build_encoder(self.spec), self.variables, batch_size=self.batch_size)


@dataclasses.dataclass(frozen=True, eq=False)
class CentroidModel:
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

    def assign(self, scanned: ScannedBand) -> Assigned:
        features = self.features(scale_tiles(quantised(scanned.band.cut(scanned.power_db)), self.range_db))
        points = unit_length(project(self.pca, features, whiten=self.whiten))
        cluster, distance = nearest(points, self.centroids)
        return Assigned(cluster, points, distance, (_strangeness(self.pca, features) > self.novelty_limits).any(1))

    def save(self) -> SavedModel:
        settings = {
            "job": "clustering",
            "recipe": "paper",
            "encoder": self.features.spec,
            "batch_size": self.features.batch_size,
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


def restore(saved: SavedModel) -> CentroidModel:
    settings, arrays = saved.settings, saved.arrays
    features = TileFeatures(settings["encoder"], arrays.get("encoder", {}), settings["batch_size"])
    pca, range_db = Pca(**arrays["pca"]), tuple(settings["range_db"])
    return CentroidModel(range_db, features, pca, settings["whiten"], arrays["centroids"], arrays["novelty_limits"])


def prepare(config: ConfigDict, grid: TileGrid) -> Examples:
    """The tiles that the model is fitted on: all, or a seeded sample of `data.max_tiles` (0 for no limit)."""
    from sslspec.data_builders.tiles import tile_examples

    if not 0 < config.data.max_tiles < len(grid):
        return tile_examples(grid)
    _logger.info("Fitting on a sample of %d of the %d tiles (data.max_tiles).", config.data.max_tiles, len(grid))
    rng = np.random.default_rng(config.seed)
    return tile_examples(grid, np.sort(rng.choice(len(grid), config.data.max_tiles, replace=False)))


def fit(config: ConfigDict, grid: TileGrid, context: TrainingContext) -> Fitted:
    _check(config, context)
    tiles_db = prepare(config, grid)
    range_db = power_range(tiles_db)
    tiles = ExampleView(tiles_db, transform=lambda batch: {"x": scale_tiles(batch["x"], range_db)})
    k = config.cluster.k if config.cluster.k <= len(tiles) else max(1, len(tiles) // 2)
    if k < config.cluster.k:
        _logger.warning("Too few tiles (%d) for %d clusters; making %d.", len(tiles), config.cluster.k, k)

    variables, history, summary = {}, [], {"parameters": 0, "epochs": 0}
    if config.model:
        from sslspec.runs.pretraining import pretrain

        _, trained = pretrain(_with_clustering(config, k), tiles, context)
        variables, history, summary = trained.encoder_variables, trained.history, trained.summary

    # Cluster ids change at every epoch, so the saved clusters are found anew, with the final encoder.
    tile_features = TileFeatures(config.model.to_dict(), variables, config.train.batch_size)
    features, settings = tile_features.table(tiles), config.cluster
    components = settings.variance or settings.components
    pca, centroids, _ = cluster_features(
        jax.random.key(config.seed),
        features,
        k,
        components,
        whiten=settings.whiten,
        restarts=settings.restarts,
        compiler=sharding.compile_for_rows,
    )
    if len(centroids) < k:
        _logger.warning("The tiles are so alike that they make only %d of %d clusters.", len(centroids), k)
    model = CentroidModel(range_db, tile_features, pca, settings.whiten, centroids, _novelty_limits(pca, features))
    metrics = {
        "fitted_tiles": len(tiles),
        "range_db": range_db,
        "components": len(pca.axes),
        "explained_variance": np.cumsum(pca.explained, dtype=np.float64).clip(max=1).round(5).tolist(),
    }
    return Fitted(model, history, summary | metrics)


def power_range(tiles_db: Examples) -> tuple[float, float]:
    """The one range of dB that maps to 0..1. As the authors', it holds all values, but for the very deepest."""
    lows, highs = [], []
    for start in range(0, len(tiles_db), _CHUNK):
        tiles = tiles_db.take(np.arange(start, min(start + _CHUNK, len(tiles_db))))["x"]
        for pixels in (tile[np.isfinite(tile)] for tile in tiles):
            if pixels.size:
                lows.append(pixels.min())
                highs.append(pixels.max())
    if not lows:
        raise InputError("the tiles hold no measured power, only missing values; check the recording")
    low = float(np.quantile(lows, 0.01))  # a dropout in one tile must not squeeze all the others
    return low, max(float(max(highs)), low + 1)


def scale_tiles(tiles_db: np.ndarray, range_db: tuple[float, float]) -> np.ndarray:
    """Scale (N, H, W) to 0..1. A missing value takes its bin's mean, or else its tile's, so that it draws no edge."""
    low, high = range_db
    tiles = ((tiles_db - low) / (high - low)).clip(0, 1).astype(np.float32, copy=False)
    for index in np.flatnonzero(np.isnan(tiles.sum((1, 2)))):
        missing = np.isnan(tiles[index])
        sums, counts = np.nansum(tiles[index], 0), (~missing).sum(0)
        means = np.where(counts > 0, sums / counts.clip(1), sums.sum() / max(counts.sum(), 1))
        np.copyto(tiles[index], means, where=missing)
    return tiles


def _check(config: ConfigDict, context: TrainingContext) -> None:
    for name in ("k", "components"):
        if config.cluster[name] < 1:
            raise InputError(f"cluster.{name} must be at least 1 in this config, not {config.cluster[name]}")
    if not 0 <= config.cluster.variance < 1:
        raise InputError(f"cluster.variance is a share below 1, such as 0.9, not {config.cluster.variance}")
    if context.pretrained and not config.model:
        raise InputError("this config has no encoder, so it cannot start from a pretrained run")


def _with_clustering(config: ConfigDict, k: int) -> ConfigDict:
    """A method that clusters while it trains does so with the settings of the final clustering."""
    settings = config.to_dict()
    if training_depends_on_k(config):
        settings["method"] |= {"k": k, "components": config.cluster.components}
    return ConfigDict(settings)


def _strangeness(pca: Pca, features: np.ndarray) -> np.ndarray:
    """(N, 2): how far out a tile lies along the principal axes, in standard deviations, and how far it lies off them.

    The distance from a centroid would not do, as L2 normalisation brings the strangest tile back among the others.
    """
    along = project(pca, features) ** 2
    off = (((features - pca.mean) ** 2).sum(1) - along.sum(1)).clip(0)
    return np.sqrt(np.stack([(along / np.where(pca.variance > 0, pca.variance, 1)).sum(1), off], 1))


def _novelty_limits(pca: Pca, features: Table) -> np.ndarray:
    # Few tiles lie wholly on their own axes, so new ones may also be as far off as the tiles are from their mean.
    least = np.sqrt([len(pca.axes), 2 * pca.variance.sum()])
    return _NOVELTY_MARGIN * np.max([least, *(_strangeness(pca, run).max(0) for run in row_runs(features))], axis=0)
