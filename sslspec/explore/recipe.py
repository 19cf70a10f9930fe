"""The default recipe: find every transmission, describe it, and group them into kinds and emitters."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from ml_collections import ConfigDict

from sslspec.activity.transmission import Transmission
from sslspec.errors import InputError
from sslspec.explore import format1
from sslspec.explore.events.baseline import Baseline
from sslspec.explore.events.learning import BaselineLearner
from sslspec.explore.events.looks import Pace
from sslspec.explore.exemplars import Exemplars
from sslspec.explore.kinds import find_kinds
from sslspec.explore.model import IDLE, ExploreModel, said_columns
from sslspec.explore.places import Place, assign_emitters
from sslspec.features.box_shape import BoxShape
from sslspec.features.describer import Described, Describer
from sslspec.features.embedding import Embedding
from sslspec.features.encoder.describe import TransmissionEncoder
from sslspec.features.format1_keying import KeyingHistograms
from sslspec.io.recording import Segment
from sslspec.io.saved_model import SavedModel
from sslspec.io.tiles import TileGrid
from sslspec.results.transmissions import TransmissionTable
from sslspec.runs.clustering.collector import catalogue_of_boxes
from sslspec.runs.clustering.recipe import MAX_CLUSTERS, BoxModel, Fitted, TileModel
from sslspec.runs.clustering.survey import Survey, survey
from sslspec.runs.training_context import TrainingContext

_MOST_EXEMPLARS = 8192  # clustering holds the distance between every two
_USUAL_SEPARATION = 1.25  # of `cluster.separation`, at which kinds are as far apart as the describer makes them
_CLEAR_SNR_DB = 20.0
_LEAST_CLARITY = 0.2  # that shows a kind: of one transmission at 9 dB, or of three whole ones
_logger = logging.getLogger(__name__)


def prepare(config: ConfigDict, grid: TileGrid) -> None:
    """There is no dataset: the recording is read once, when the recipe is fitted."""
    for name, lowest, highest in [
        ("data.max_transmissions", 1, _MOST_EXEMPLARS),
        ("cluster.max_k", 1, MAX_CLUSTERS),
        ("cluster.separation", 0, np.inf),
    ]:
        if not lowest <= config[name] <= highest:
            limits = f"from {lowest} to {highest}" if highest < np.inf else f"at least {lowest}"
            raise InputError(f"{name} is {config[name]}, and must be {limits}")


def fit(config: ConfigDict, grid: TileGrid, context: TrainingContext) -> Fitted:
    prepare(config, grid)
    learner = Learner(config, grid.recording.segments, grid.recording.timezone, context.pretrained)
    return learner.fitted(survey(grid, learner.describer, learner.examine, learner.baseline))


class Learner:
    """What `fit` does with one pass, for a caller that makes the pass itself. The first `segments` are enough."""

    def __init__(
        self, config: ConfigDict, segments: Sequence[Segment], timezone: str, pretrained: SavedModel | None
    ) -> None:
        has_iq = config.signature.use_iq and all(segment.samples for segment in segments)
        self._config, self._exemplars = config, Exemplars(config.data.max_transmissions)
        self.describer: Describer = _embedding(pretrained) if has_iq else BoxShape()
        self.baseline = BaselineLearner(Pace.of(segments), timezone)

    def examine(self, found: Sequence[Transmission], described: Described) -> dict[str, Any]:
        # However faint, what begins and ends in an undistorted receiver counts for something. Spurs do not.
        least = [0.1 if one.cut_start or one.cut_stop or one.clipped else 0.26 for one in found]
        clarity = np.clip([one.snr_db / _CLEAR_SNR_DB for one in found], least, 1) ** 2
        return said_columns(described) | {"exemplar": self._exemplars.add(described.points, clarity)}

    def fitted(self, surveyed: Survey) -> Fitted:
        config, describer, exemplars = self._config, self.describer, self._exemplars
        settings, segments = config.cluster, surveyed.grid.recording.segments
        if not len(surveyed.table):
            _logger.warning("Nothing rises above the noise, so there is nothing to learn and one idle cluster.")
        most = (settings.k or settings.max_k) - 1
        separation = 0.0 if settings.k else settings.separation / _USUAL_SEPARATION
        finest = exemplars.resolved(describer.finest_distance)
        least = _LEAST_CLARITY * describer.needs_samples
        kinds = find_kinds(exemplars.points, exemplars.weights, separation, max(most, 1), finest, least) + (most > 0)

        def with_kinds(part: pl.DataFrame) -> pl.DataFrame:
            rows = exemplars.row_of[part["exemplar"].to_numpy()]
            return part.with_columns(exemplar=rows, cluster=kinds[rows], distance=0.0)

        table, places = assign_emitters(
            surveyed.table.mapped(with_kinds), segments, (), by_place=not describer.needs_samples
        )
        table, model = _without_empty_kinds(table, ExploreModel(describer, exemplars.points, kinds, tuple(places)))
        model = dataclasses.replace(model, baseline=self.baseline.baseline(table, model.places))
        if model.k < settings.k:
            _logger.warning(
                "There are too few different transmissions for %d clusters; making %d.", settings.k, model.k
            )
        catalogue = catalogue_of_boxes(surveyed._replace(table=table), model.k, model.features, config.seed)
        return Fitted(model, [], {"exemplars": len(exemplars.points)}, catalogue)


def restore(saved: SavedModel) -> BoxModel | TileModel:
    settings, arrays = saved.settings, saved.arrays
    if "describer" not in settings:
        return format1.restore(saved)
    describer: Describer = BoxShape() if settings["describer"] == "box_shape" else KeyingHistograms()
    if settings["describer"] == "embedding":
        describer = _embedding(saved)
    places = tuple(Place(**place) for place in settings["places"])
    return ExploreModel(describer, arrays["exemplars"], arrays["clusters"], places, Baseline.restore(saved))


def _embedding(saved: SavedModel | None) -> Embedding:
    if saved is None:
        return Embedding()
    if not saved.settings.get("identity", "").startswith("transmissions"):
        raise InputError(
            "the pretrained run holds no encoder of transmissions; give one of --config=encoder or explore"
        )
    return Embedding(TransmissionEncoder(saved))


def _without_empty_kinds(table: TransmissionTable, model: ExploreModel) -> tuple[TransmissionTable, ExploreModel]:
    """Where channels have taken all of a kind's transmissions, its exemplars go to the kinds of those channels."""
    went = table.sums(["exemplar", "cluster"], time=pl.col("duration")).sort("time")
    used, kinds = np.union1d(went["cluster"].to_numpy(), [IDLE]), model.clusters.copy()
    moved = went.filter(~np.isin(kinds[went["exemplar"].to_numpy()], used))
    kinds[moved["exemplar"].to_numpy()] = moved["cluster"].to_numpy()
    places = tuple(dataclasses.replace(one, cluster=int(np.searchsorted(used, one.cluster))) for one in model.places)
    table = table.mapped(lambda part: part.with_columns(cluster=np.searchsorted(used, part["cluster"].to_numpy())))
    return table, dataclasses.replace(model, clusters=np.searchsorted(used, kinds), places=places)
