"""Gather a recording's catalogue while its bands stream past."""

import numpy as np

from sslspec.activity.describe import describe_clusters
from sslspec.activity.measures import TileMeasures, measure_tiles
from sslspec.activity.scan import ScannedBand
from sslspec.evaluation.cluster_statistics import TileMoments
from sslspec.io.tiles import TileGrid
from sslspec.results.catalogue import Catalogue, Sample
from sslspec.results.overview import Airtime, Waterfall
from sslspec.results.panes import arrange
from sslspec.runs.clustering.recipe import Assigned

_SAMPLED_TILES = 2048
_EXAMPLES_PER_CLUSTER = 6
_MAX_EXAMPLES = 256
_RANKED_AT_ONCE = 256


class Collector:
    """Takes every band of `grid` in order. Beyond some bytes a tile, its memory does not depend on the recording."""

    def __init__(self, grid: TileGrid, k: int, seed: int) -> None:
        segments = grid.recording.segments
        self._grid, self._k, self._seed = grid, k, seed
        self._rng = np.random.default_rng(seed)
        self._cluster = np.zeros(len(grid), np.int32)
        self._detected = np.zeros(len(grid), bool)
        self._distance = np.zeros(len(grid), np.float32)
        self._measures: list[TileMeasures] = []
        self._panes = arrange(segments)
        self._waterfall = Waterfall(segments)
        self._airtime = Airtime(segments, self._panes, k + 1)
        self._moments = TileMoments(k + 1)
        self._examples = _Lowest(min(_EXAMPLES_PER_CLUSTER, max(1, _MAX_EXAMPLES // k)))
        self._uniform = _Lowest(_SAMPLED_TILES)
        self._balanced = _Lowest(max(1, _SAMPLED_TILES // k))

    def add(self, scanned: ScannedBand, assigned: Assigned, occupied: np.ndarray) -> None:
        """Add the next band. `assigned.cluster` is -1 for unknown tiles; `occupied` (n,) is the detector's verdict."""
        band = scanned.band
        self._cluster[band.tiles] = assigned.cluster
        self._detected[band.tiles] = occupied
        self._distance[band.tiles] = assigned.distance
        tiles, cluster = np.arange(band.tiles.start, band.tiles.stop), self._cluster[band.tiles]
        tiles_db, features = band.cut(scanned.power_db), np.asarray(assigned.features, np.float32)
        self._measures.append(measure_tiles(scanned))
        self._waterfall.add(scanned.power_db)
        self._airtime.add(scanned, cluster, self._detected[band.tiles])
        self._moments.add(tiles_db, cluster)

        draw, grid = self._rng.random(len(tiles)), self._grid
        area = (grid.row_stop[tiles] - grid.row_start[tiles]) * (grid.bin_stop[tiles] - grid.bin_start[tiles])
        # Ragged tiles make poor examples; the draw spreads examples over the recording where distances are equal.
        self._examples.add(tiles, tiles_db, cluster, np.stack([draw, self._distance[band.tiles], -area]))
        self._uniform.add(tiles, features, np.zeros_like(cluster), draw[None])
        self._balanced.add(tiles, features, cluster, draw[None])

    def finish(self) -> Catalogue:
        measures = TileMeasures.concatenate(self._measures)
        return Catalogue(
            grid=self._grid,
            k=self._k,
            seed=self._seed,
            cluster=self._cluster,
            detected=self._detected,
            distance=self._distance,
            measures=measures,
            descriptions=describe_clusters(self._grid, measures, self._cluster, self._k),
            waterfall=self._waterfall,
            panes=self._panes,
            airtime=self._airtime.shares(),
            average_db=self._moments.average_db(),
            image_mse=self._moments.image_mse(),
            examples=self._examples.sample(),
            uniform_features=self._uniform.sample(),
            balanced_features=self._balanced.sample(),
        )


class _Lowest:
    """Keeps the values of the `count` tiles of each group whose keys are lowest."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._tables: list[np.ndarray] = []  # rows: tile, keys..., group
        self._values: dict[int, np.ndarray] = {}

    def add(self, tiles: np.ndarray, values: np.ndarray, group: np.ndarray, keys: np.ndarray) -> None:
        """`tiles` (n,) follow one another. `keys` is (keys, n), with the one that matters most last."""
        first, table = int(tiles[0]), np.vstack([tiles, keys, group])
        self._tables.append(table)
        self._values.update((tile, values[tile - first]) for tile in tiles.tolist())
        # A folder of short captures has a band for each, and ranking after every one would cost more than scanning it.
        if sum(table.shape[1] for table in self._tables[1:]) >= _RANKED_AT_ONCE:
            self._rank()

    def _rank(self) -> None:
        table = np.hstack(self._tables)
        table = table[:, np.lexsort(table)]
        rank = np.arange(table.shape[1]) - np.searchsorted(table[-1], table[-1])
        self._tables = [table[:, rank < self._count]]
        kept = ((tile, self._values[tile]) for tile in self._tables[0][0].astype(int).tolist())
        self._values = {tile: value if value.base is None else value.copy() for tile, value in kept}

    def sample(self) -> Sample:
        """Group by group, lowest keys first."""
        self._rank()
        return Sample(np.array(list(self._values)), np.stack(list(self._values.values())))
