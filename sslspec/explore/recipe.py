"""The default recipe: describe each transmission, learn a metric between them, and group them into emitters."""

import dataclasses
import functools
import logging
from typing import Any, ClassVar

import numpy as np
from ml_collections import ConfigDict

from sslspec.activity.scan import ScannedBand
from sslspec.activity.signatures import SignatureReader
from sslspec.errors import InputError
from sslspec.explore.groups import centres, familiar_radii, find_groups
from sslspec.io.atomic import plain
from sslspec.io.examples import ArrayExamples
from sslspec.io.saved_model import SavedModel
from sslspec.io.tiles import TileGrid
from sslspec.models import build_encoder
from sslspec.ops.vectors import distances
from sslspec.runs.clustering.recipe import MAX_CLUSTERS, Assigned, Fitted
from sslspec.runs.clustering.resolution import resolution_of
from sslspec.runs.training_context import TrainingContext
from sslspec.training.embedding import Embedder

IDLE = 0
_MOST_TRANSMISSIONS = 8192  # clustering holds the distance between every two
_FEATURES = 32
_logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class ExploreModel:
    """An occupied tile joins the cluster of the most similar transmission seen in training; the rest are idle."""

    reader: SignatureReader
    spec: dict[str, Any]  # the encoder's; empty if training saw no transmission
    variables: dict[str, Any]
    exemplars: np.ndarray  # (N, D) embeddings
    clusters: np.ndarray  # (N,)
    radii: np.ndarray  # (N,): a transmission outside all of them is novel

    occupancy_per_tile: ClassVar[bool] = True

    @property
    def k(self) -> int:
        return int(self.clusters.max(initial=IDLE)) + 1

    def assign(self, scanned: ScannedBand) -> Assigned:
        segment, occupied = scanned.band.segment, scanned.occupied
        if self.reader.use_iq and segment.samples is None:
            raise InputError(
                f"this model knows emitters by their IQ samples, and {segment.source} has none; "
                "train on a recording of its kind, or with --config.signature.use_iq=False"
            )
        count = len(occupied)
        cluster, novel = np.full(count, IDLE), occupied.copy()
        features, distance = np.zeros((count, _FEATURES), np.float32), np.zeros(count, np.float32)
        if self.spec and occupied.any():
            found = self.reader.read(scanned)
            points = self._embedder(found.parts.sum(1))
            apart = distances(points, self.exemplars)
            nearest = self.clusters[apart.argmin(1)]
            cluster[occupied] = nearest[found.of_tile]
            novel[occupied] = (apart > self.radii).all(1)[found.of_tile]
            distance[occupied] = np.linalg.norm(points - self._centres[nearest], axis=1)[found.of_tile]
            features[occupied] = (points @ self._axes)[found.of_tile]
        return Assigned(cluster, features, distance, novel)

    def save(self) -> SavedModel:
        settings = {
            "job": "clustering",
            "recipe": "explore",
            "encoder": self.spec,
            "signature": {"use_iq": self.reader.use_iq, "linked_tiles": self.reader.linked_tiles},
            "resolution": self.reader.resolution,
        }
        arrays = {
            "encoder": self.variables,
            "exemplars": self.exemplars.astype(np.float16),
            "clusters": self.clusters,
            "radii": self.radii,
        }
        return SavedModel(plain(settings), arrays)

    @functools.cached_property
    def _embedder(self) -> Embedder:
        return Embedder(build_encoder(self.spec), self.variables)

    @functools.cached_property
    def _centres(self) -> np.ndarray:
        return centres(self.exemplars, self.clusters)

    @functools.cached_property
    def _axes(self) -> np.ndarray:
        """(D, _FEATURES): the main directions of the exemplars, as seen from the origin, where idle tiles lie."""
        sample = self.exemplars[:: -(-len(self.exemplars) // 256)]
        axes = np.linalg.svd(sample, full_matrices=False).Vh[:_FEATURES]
        return np.pad(axes, [(0, _FEATURES - len(axes)), (0, 0)]).T


def restore(saved: SavedModel) -> ExploreModel:
    settings, arrays = saved.settings, saved.arrays
    return ExploreModel(
        SignatureReader(**settings["signature"], resolution=settings["resolution"]),
        settings["encoder"],
        arrays.get("encoder", {}),
        arrays["exemplars"].astype(np.float32),
        arrays["clusters"],
        arrays["radii"],
    )


def prepare(config: ConfigDict, grid: TileGrid) -> ArrayExamples:
    from sslspec.explore.examples import transmission_examples

    _check(config)
    limits = {"max_tiles": config.data.max_tiles, "max_transmissions": config.data.max_transmissions}
    return transmission_examples(grid, _reader(config, grid), seed=config.seed, **limits)


def fit(config: ConfigDict, grid: TileGrid, context: TrainingContext) -> Fitted:
    examples, reader, settings = prepare(config, grid), _reader(config, grid), config.cluster
    metrics = {"transmissions": len(examples), "signature": "keying" if reader.use_iq else "outline"}
    if not len(examples):
        _logger.warning("Nothing rises above the noise, so there is nothing to learn and one idle cluster.")
        return Fitted(
            ExploreModel(reader, {}, {}, np.zeros((0, 0), np.float32), np.zeros(0, int), np.zeros(0)), [], metrics
        )

    from sslspec.runs.pretraining import pretrain

    encoder, trained = pretrain(config, examples, context)
    # Rounded as they will be saved, so that a restored model gives the same answers.
    points = Embedder(encoder, trained.encoder_variables)(examples).astype(np.float16).astype(np.float32)
    most = (settings.k or settings.max_k) - 1
    clusters = np.full(len(points), IDLE)
    if most:
        clusters = (
            find_groups(points, most, 0.0 if settings.k else settings.separation * reader.tolerance, config.seed) + 1
        )
    model = ExploreModel(
        reader,
        config.model.to_dict(),
        trained.encoder_variables,
        points,
        clusters,
        familiar_radii(points, reader.tolerance),
    )
    if model.k < settings.k:
        _logger.warning("There are too few different transmissions for %d clusters; making %d.", settings.k, model.k)
    return Fitted(model, trained.history, trained.summary | metrics)


def _reader(config: ConfigDict, grid: TileGrid) -> SignatureReader:
    has_iq = all(segment.samples for segment in grid.recording.segments)
    return SignatureReader(
        config.signature.use_iq and has_iq, config.signature.linked_tiles, resolution_of(grid.recording)
    )


def _check(config: ConfigDict) -> None:
    for name, lowest, highest in [
        ("data.max_tiles", 1, np.inf),
        ("data.max_transmissions", 1, _MOST_TRANSMISSIONS),
        ("signature.linked_tiles", 1, np.inf),
        ("model.learnt_share", 0, 1),
        ("method.temperature", 0.01, np.inf),
        ("method.neighbourhood", 0, np.inf),
        ("cluster.max_k", 1, MAX_CLUSTERS),
        ("cluster.separation", 0, np.inf),
    ]:
        if not lowest <= config[name] <= highest:
            limits = f"from {lowest} to {highest}" if highest < np.inf else f"at least {lowest}"
            raise InputError(f"{name} is {config[name]}, and must be {limits}")
