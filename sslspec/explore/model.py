"""What `explore` learns: exemplars of each kind of transmission, and where each emitter is heard."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import polars as pl

from sslspec.activity.transmission import Transmission
from sslspec.errors import InputError
from sslspec.explore.exemplars import Exemplars
from sslspec.explore.kinds import find_kinds
from sslspec.explore.places import Place, assign_emitters
from sslspec.features.describer import Described, Describer
from sslspec.io.atomic import plain
from sslspec.io.saved_model import SavedModel
from sslspec.io.tiles import TileGrid
from sslspec.ops.vectors import distances
from sslspec.results.catalogue import Catalogue
from sslspec.runs.clustering.collector import catalogue_of_boxes
from sslspec.runs.clustering.recipe import MAX_CLUSTERS, UNKNOWN
from sslspec.runs.clustering.survey import survey

IDLE = 0
_FEATURES = 32
_MOST_UNKNOWN = 2048


@dataclasses.dataclass(frozen=True, eq=False)
class ExploreModel:
    """A transmission is of the kind of the nearest exemplar, if that is near enough."""

    describer: Describer
    exemplars: np.ndarray  # (N, D)
    clusters: np.ndarray  # (N,) from 1, as 0 is for idle tiles
    places: tuple[Place, ...]  # by emitter

    occupancy_per_tile: ClassVar[bool] = True

    @property
    def k(self) -> int:
        return int(self.clusters.max(initial=IDLE)) + 1

    def recognise(self, described: Described) -> dict[str, Any]:
        """The columns of the table of transmissions that say what each is."""
        count = len(described.points)
        nearest, distance = np.full(count, -1), np.full(count, np.inf)
        if len(self.exemplars):
            between = distances(described.points, self.exemplars)
            nearest, distance = between.argmin(1), between.min(1)
        cluster = np.append(self.clusters, UNKNOWN)[np.where(distance <= self.describer.familiar_distance, nearest, -1)]
        return said_columns(described) | {"exemplar": nearest, "distance": np.minimum(distance, 99), "cluster": cluster}

    def catalogue(self, grid: TileGrid) -> Catalogue:
        """Of a new recording. Kinds that were never learnt are all unknown, but each makes emitters of its own."""
        segments = grid.recording.segments
        if self.describer.needs_samples and (bare := [one.source for one in segments if one.samples is None]):
            raise InputError(
                f"this model knows emitters by their IQ samples, and {bare[0]} has none; "
                "train on a recording of its kind, or with --config.signature.use_iq=False"
            )
        strangers = Exemplars(_MOST_UNKNOWN)

        def examine(found: Sequence[Transmission]) -> dict[str, Any]:
            described = self.describer.describe(found)
            columns = self.recognise(described)
            if (new := columns["cluster"] == UNKNOWN).any():
                columns["cluster"][new] = -1 - strangers.add(described.points[new], np.ones(new.sum()))
            return columns

        surveyed = survey(grid, examine)
        new_kinds = np.append(
            self.k + find_kinds(strangers.points, strangers.weights, 1.0, MAX_CLUSTERS)[strangers.row_of], 0
        )

        def with_new_kinds(part: pl.DataFrame) -> pl.DataFrame:
            cluster = part["cluster"].to_numpy()
            return part.with_columns(cluster=np.where(cluster < 0, new_kinds[np.maximum(-1 - cluster, -1)], cluster))

        table, _ = assign_emitters(
            surveyed.table.mapped(with_new_kinds), segments, self.places, not self.describer.needs_samples
        )
        known = pl.when(pl.col("cluster") < self.k).then("cluster").otherwise(UNKNOWN)
        table = table.mapped(lambda part: part.with_columns(cluster=known))
        return catalogue_of_boxes(surveyed._replace(table=table), self.k, self.features, seed=0)

    @functools.cached_property
    def features(self) -> np.ndarray:
        """(N + 1, _FEATURES): the exemplars along their main directions, and last the origin, where idle tiles lie."""
        features = np.zeros((len(self.exemplars) + 1, _FEATURES), np.float32)
        if len(self.exemplars):
            axes = np.linalg.svd(self.exemplars[:: -(-len(self.exemplars) // 256)], full_matrices=False).Vh[:_FEATURES]
            features[:-1, : len(axes)] = self.exemplars @ axes.T
        return features

    def save(self) -> SavedModel:
        saved = self.describer.save()
        settings = saved.settings | {"places": [dataclasses.asdict(place) for place in self.places]}
        return SavedModel(plain(settings), saved.arrays | {"exemplars": self.exemplars, "clusters": self.clusters})


def said_columns(described: Described) -> dict[str, Any]:
    return {"modulation": described.modulation, "symbol_rate_hz": described.symbol_rate_hz}
