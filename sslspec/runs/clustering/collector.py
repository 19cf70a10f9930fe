"""From the pass over a recording to its catalogue, for a model of tiles and for a model of transmissions."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from sslspec.activity.scan import ScannedBand
from sslspec.evaluation.cluster_statistics import TileMoments
from sslspec.io.tiles import TILE, TileGrid
from sslspec.results.catalogue import Catalogue, Sample
from sslspec.results.cover import TileCover, TileLayout, overlaps
from sslspec.results.describe import describe_clusters
from sslspec.results.transmissions import TransmissionTable
from sslspec.runs.clustering.recipe import UNKNOWN, TileModel
from sslspec.runs.clustering.survey import Survey, survey_tiles

_SAMPLED_TILES = 2048
_EXAMPLES_PER_CLUSTER = 6
_MAX_EXAMPLES = 256
_RANKED_AT_ONCE = 256
_BYSTANDER = 0.01  # how much a transmission counts in a tile whose main one is another
_DESCRIBED_BOXES = 1 << 20


def catalogue_of_tiles(model: TileModel, grid: TileGrid, seed: int, *, mark_unknown: bool) -> Catalogue:
    """Each tile takes the cluster that the model gives it. A cluster is described by the transmissions on its tiles."""
    samples = _TileSamples(grid, model.k, seed)

    def assign(scanned: ScannedBand) -> None:
        assigned, band = model.assign(scanned), scanned.band
        cluster = np.where(assigned.novel & mark_unknown, UNKNOWN, assigned.cluster)
        tiles = np.arange(band.tiles.start, band.tiles.stop)
        samples.add(tiles, cluster, assigned.distance, np.asarray(assigned.features, np.float32))
        samples.add_pixels(tiles, band.cut(scanned.power_db))

    surveyed = survey_tiles(grid, assign)
    cover = TileCover.of(surveyed.table.parts(), _layout(grid))
    sizes, busy = (
        np.bincount(samples.cluster % (model.k + 1), weights, model.k + 1) for weights in (None, cover.occupied)
    )
    described = cover.occupied & ((2 * busy > sizes)[samples.cluster] | (samples.cluster == UNKNOWN))
    parts = []
    for part in surveyed.table.parts():
        for box, tile, *_ in overlaps(part, _layout(grid)):
            weight = np.where(cover.main["id"][tile] == part["id"].to_numpy()[box], 1, _BYSTANDER)
            touching = pl.DataFrame({"box": box, "owner": samples.cluster[tile], "weight": weight}).filter(
                described[tile]
            )
            owners = touching.group_by("box", "owner", maintain_order=True).sum()
            parts.append(part[owners["box"]].hstack(owners).with_columns(emitter=pl.col("bin_start") // TILE))
        if sum(map(len, parts)) > _DESCRIBED_BOXES:
            break
    boxes = pl.concat(parts) if parts else pl.DataFrame(schema=["owner"])
    members = {number: rows for (number,), rows in boxes.partition_by("owner", as_dict=True).items()}
    return samples.catalogue(surveyed, cover, members, {number: len(rows) for number, rows in members.items()}, None)


def catalogue_of_boxes(surveyed: Survey, k: int, features: np.ndarray, seed: int) -> Catalogue:
    """Each tile takes the kind of its main transmission, and the `features` of that one's exemplar."""
    grid, table = surveyed.grid, surveyed.table
    cover, samples = TileCover.of(table.parts(), _layout(grid)), _TileSamples(grid, k, seed)
    cluster = np.where(cover.occupied, cover.main["cluster"], 0)
    for tiles in np.array_split(np.arange(len(grid)), -(-len(grid) // 16_384)):
        samples.add(tiles, cluster[tiles], cover.main["distance"][tiles], features[cover.main["exemplar"][tiles]])
    samples.read_examples()
    members = {number: rows.with_columns(weight=1.0) for number, rows in table.first_of_each("cluster").items()}
    total = dict(table.sums(["cluster"], count=pl.col("id") >= 0).cast(pl.Int64).iter_rows())
    return samples.catalogue(surveyed, cover, members, total, table)


def _layout(grid: TileGrid) -> TileLayout:
    return TileLayout.of(grid.segment, grid.row_start, grid.bin_start)


class _TileSamples:
    """The tiles that the page and the diagnostics show. Memory grows by only some bytes a tile."""

    def __init__(self, grid: TileGrid, k: int, seed: int) -> None:
        self.cluster, self._distance = np.zeros(len(grid), np.int32), np.zeros(len(grid), np.float32)
        self._grid, self._k, self._seed = grid, k, seed
        self._draw = np.random.default_rng(seed).random(len(grid))
        self._moments = TileMoments(k + 1)
        self._examples_each = min(_EXAMPLES_PER_CLUSTER, max(1, _MAX_EXAMPLES // k))
        self._examples = _Lowest(self._examples_each)
        self._uniform = _Lowest(_SAMPLED_TILES)
        self._balanced = _Lowest(max(1, _SAMPLED_TILES // k))

    def add(self, tiles: np.ndarray, cluster: np.ndarray, distance: np.ndarray, features: np.ndarray) -> None:
        self.cluster[tiles], self._distance[tiles] = cluster, distance
        self._uniform.add(tiles, features, np.zeros_like(cluster), self._draw[None, tiles])
        self._balanced.add(tiles, features, cluster, self._draw[None, tiles])

    def add_pixels(self, tiles: np.ndarray, tiles_db: np.ndarray) -> None:
        self._moments.add(tiles_db, self.cluster[tiles])
        self._examples.add(tiles, tiles_db, self.cluster[tiles], self._typicality(tiles))

    def read_examples(self) -> None:
        """Where the clusters were not known during the pass, the examples alone are read again."""
        grid = self._grid
        order = np.lexsort([*self._typicality(np.arange(len(grid))), self.cluster])
        rank = np.arange(len(order)) - np.searchsorted(self.cluster[order], self.cluster[order])
        for tile in np.sort(order[rank < self._examples_each]):
            segment = grid.recording.segments[grid.segment[tile]]
            rows = segment.read(
                int(grid.row_start[tile]) - segment.first_row, int(grid.row_stop[tile]) - segment.first_row
            )
            pixels = rows[:, grid.bin_start[tile] : grid.bin_stop[tile]]
            padded = np.pad(pixels, [(0, TILE - size) for size in pixels.shape], constant_values=np.nan)
            self.add_pixels(np.array([tile]), np.where(np.isinf(padded), np.float32(np.nan), padded)[None])

    def _typicality(self, tiles: np.ndarray) -> np.ndarray:
        """Ragged tiles make poor examples; the draw spreads examples over the recording where distances are equal."""
        grid = self._grid
        area = (grid.row_stop[tiles] - grid.row_start[tiles]) * (grid.bin_stop[tiles] - grid.bin_start[tiles])
        return np.stack([self._draw[tiles], self._distance[tiles], -area])

    def catalogue(
        self,
        surveyed: Survey,
        cover: TileCover,
        members: Mapping[int, pl.DataFrame],
        total: Mapping[int, int],
        table: TransmissionTable | None,
    ) -> Catalogue:
        return Catalogue(
            grid=self._grid,
            k=self._k,
            seed=self._seed,
            cluster=self.cluster,
            distance=self._distance,
            cover=cover,
            descriptions=describe_clusters(self._grid, self.cluster, cover.occupied, members, self._k, total),
            waterfall=surveyed.waterfall,
            panes=surveyed.airtime.panes,
            airtime=surveyed.airtime.shares(surveyed.table.parts(), _layout(self._grid), self.cluster, self._k),
            average_db=self._moments.average_db(),
            image_mse=self._moments.image_mse(),
            examples=self._examples.sample(),
            uniform_features=self._uniform.sample(),
            balanced_features=self._balanced.sample(),
            transmissions=table,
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
