"""What `explore` learns: exemplars of each kind of transmission, and where each emitter is heard."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import polars as pl

from sslspec.errors import InputError
from sslspec.explore.events.baseline import Baseline
from sslspec.explore.kinds import reaches
from sslspec.explore.places import Place
from sslspec.explore.prediction import predict
from sslspec.features.describer import Described, Describer
from sslspec.io.atomic import plain
from sslspec.io.recording import Segment
from sslspec.io.saved_model import SavedModel
from sslspec.io.tiles import TileGrid
from sslspec.ops.vectors import distances
from sslspec.results.catalogue import Catalogue
from sslspec.runs.clustering.collector import catalogue_of_boxes
from sslspec.runs.clustering.recipe import UNKNOWN

IDLE = 0
_FEATURES = 32


@dataclasses.dataclass(frozen=True, eq=False)
class ExploreModel:
    """A transmission is of the kind of the nearest exemplar, if that is near enough."""

    describer: Describer
    exemplars: np.ndarray  # (N, D)
    clusters: np.ndarray  # (N,) from 1, as 0 is for idle tiles
    places: tuple[Place, ...]  # by emitter
    baseline: Baseline | None = None  # format 1 had none

    occupancy_per_tile: ClassVar[bool] = True

    @property
    def k(self) -> int:
        return int(self.clusters.max(initial=IDLE)) + 1

    @functools.cached_property
    def reach(self) -> np.ndarray:
        return np.append(reaches(self.describer, self.exemplars, self.clusters), 0)

    def recognise(self, described: Described) -> dict[str, Any]:
        """The columns of the table of transmissions that say what each is."""
        count = len(described.points)
        nearest, distance = np.full(count, -1), np.full(count, np.inf)
        if len(self.exemplars):
            between = distances(described.points, self.exemplars)
            nearest, distance = between.argmin(1), between.min(1)
        cluster = np.append(self.clusters, UNKNOWN)[np.where(distance <= self.reach[nearest], nearest, -1)]
        return said_columns(described) | {"exemplar": nearest, "distance": np.minimum(distance, 99), "cluster": cluster}

    def check_input(self, segments: Sequence[Segment]) -> None:
        if self.describer.needs_samples and (bare := [one.source for one in segments if one.samples is None]):
            raise InputError(
                f"this model knows emitters by their IQ samples, and {bare[0]} has none; "
                "train on a recording of its kind, or with --config.signature.use_iq=False"
            )

    def catalogue(self, grid: TileGrid) -> Catalogue:
        """Of a new recording. Kinds that were never learnt are all unknown, but each makes emitters of its own."""
        found = predict(self, grid, with_events=True)
        known = pl.when(pl.col("cluster") < self.k).then("cluster").otherwise(UNKNOWN)
        table = found.surveyed.table.mapped(lambda part: part.with_columns(cluster=known))
        catalogue = catalogue_of_boxes(found.surveyed._replace(table=table), self.k, self.features, seed=0)
        return dataclasses.replace(catalogue, events=found.events)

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
        if self.baseline:
            usual = self.baseline.save()
            saved = SavedModel(saved.settings | usual.settings, saved.arrays | usual.arrays)
        settings = saved.settings | {"places": [dataclasses.asdict(place) for place in self.places]}
        return SavedModel(plain(settings), saved.arrays | {"exemplars": self.exemplars, "clusters": self.clusters})


def said_columns(described: Described) -> dict[str, Any]:
    return {"modulation": described.modulation, "symbol_rate_hz": described.symbol_rate_hz}
