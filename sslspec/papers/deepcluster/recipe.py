"""The clustering paper's recipe: train an encoder or none on a sample of tiles, then fit PCA and k-means."""

import logging

import jax
import numpy as np
from ml_collections import ConfigDict

from sslspec.errors import InputError
from sslspec.io.examples import Examples, ExampleView
from sslspec.io.tiles import TILE, TileGrid
from sslspec.ops.feature_clusters import cluster_features
from sslspec.papers.deepcluster.model import CentroidModel, TileFeatures, novelty_limits
from sslspec.papers.deepcluster.scaling import gated_range, power_range, scale_tiles
from sslspec.papers.preflight import check_encoder, check_pair
from sslspec.runs.clustering.recipe import Fitted, training_depends_on_k
from sslspec.runs.training_context import TrainingContext
from sslspec.training import sharding

_logger = logging.getLogger(__name__)

restore = CentroidModel.restore


def prepare(config: ConfigDict, grid: TileGrid) -> Examples:
    """The tiles that the model is fitted on: all, or a seeded sample of `data.max_tiles` (0 for no limit)."""
    from sslspec.data_builders.tiles import tile_examples

    chosen = None
    if 0 < config.data.max_tiles < len(grid):
        _logger.info("Fitting on a sample of %d of the %d tiles (data.max_tiles).", config.data.max_tiles, len(grid))
        chosen = np.sort(np.random.default_rng(config.seed).choice(len(grid), config.data.max_tiles, replace=False))
    return tile_examples(grid, chosen, subtract_floor=config.data.subtract_floor)


def scaled_tiles(config: ConfigDict, grid: TileGrid) -> tuple[Examples, tuple[float, float]]:
    """Those tiles as an encoder takes them, and the range of dB that became 0..1."""
    tiles_db = prepare(config, grid)
    range_db = gated_range(tiles_db) if config.data.subtract_floor else power_range(tiles_db)
    tiles = ExampleView(tiles_db, transform=lambda batch: {"x": scale_tiles(batch["x"], range_db)}, on_device=True)
    return tiles, range_db


def fit(config: ConfigDict, grid: TileGrid, context: TrainingContext) -> Fitted:
    _check(config, context)
    (tiles, range_db), subtract_floor = scaled_tiles(config, grid), config.data.subtract_floor
    k = config.cluster.k if config.cluster.k <= len(tiles) else max(1, len(tiles) // 2)
    if k < config.cluster.k:
        _logger.warning("Too few tiles (%d) for %d clusters; making %d.", len(tiles), config.cluster.k, k)

    variables, history, summary = {}, [], {"parameters": 0, "epochs": 0}
    if config.model:
        from sslspec.runs.pretraining import pretrain

        _, trained = pretrain(_with_clustering(config, k), tiles, context)
        variables, history, summary = trained.encoder_variables, trained.history, trained.summary

    # Cluster ids change at every epoch, so the saved clusters are found anew, with the final encoder.
    tile_features = TileFeatures(config.model.to_dict(), variables, config.train.batch_size, config.cluster.peaks)
    features, settings = tile_features.table(tiles), config.cluster
    components = settings.variance or settings.components
    pca, centroids, _ = cluster_features(
        jax.random.key(config.seed),
        features,
        k,
        components,
        whiten=settings.whiten,
        restarts=settings.restarts,
        workers=sharding.AllDevices(),
    )
    if len(centroids) < k:
        _logger.warning("The tiles are so alike that they make only %d of %d clusters.", len(centroids), k)
    model = CentroidModel(
        subtract_floor, range_db, tile_features, pca, settings.whiten, centroids, novelty_limits(pca, features)
    )
    metrics = {
        "fitted_tiles": len(tiles),
        "range_db": range_db,
        "components": len(pca.axes),
        "explained_variance": np.cumsum(pca.explained, dtype=np.float64).clip(max=1).round(5).tolist(),
    }
    return Fitted(model, history, summary | metrics)


def _check(config: ConfigDict, context: TrainingContext) -> None:
    for name in ("k", "components"):
        if config.cluster[name] < 1:
            raise InputError(f"cluster.{name} must be at least 1 in this config, not {config.cluster[name]}")
    if not 0 <= config.cluster.variance < 1:
        raise InputError(f"cluster.variance is a share below 1, such as 0.9, not {config.cluster.variance}")
    if context.pretrained and not config.model:
        raise InputError("this config has no encoder, so it cannot start from a pretrained run")
    if config.cluster.peaks and not config.model:
        raise InputError("cluster.peaks reads an encoder's layers, and this config has no encoder")
    if config.model:
        check_encoder(config.model.to_dict(), (TILE, TILE))
        check_pair(_with_clustering(config, config.cluster.k).method.to_dict(), config.model.to_dict(), (TILE, TILE))


def _with_clustering(config: ConfigDict, k: int) -> ConfigDict:
    """A method that clusters while it trains does so with the settings of the final clustering."""
    settings = config.to_dict()
    if training_depends_on_k(config):
        settings["method"] |= {"k": k, "components": config.cluster.components}
    return ConfigDict(settings)
