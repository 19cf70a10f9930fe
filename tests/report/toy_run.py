"""Small recordings with known content, catalogued without a model and by a plain threshold."""

import dataclasses

import numpy as np

from sslspec.activity.scan import ScannedBand
from sslspec.io.recording import Recording
from sslspec.io.tiles import TileGrid
from sslspec.runs.clustering import outputs
from sslspec.runs.clustering.collector import Collector
from sslspec.runs.clustering.recipe import Assigned
from sslspec.runs.clustering.scores import evaluate

NOON = 1_717_243_200.0  # 2024-06-01 12:00 UTC
FLOOR_DB = -100
CLUSTERS = [1, 0, 2, 1, 0, 0, 1, 0, -1, 1, 0, 2]


def noise(rows, bins, seed=0):
    return np.random.default_rng(seed).normal(FLOOR_DB, 1, (rows, bins)).astype(np.float32)


def segment(power, source="roof.csv", low_hz=868e6, start=NOON, row_seconds=1.0, **fields):
    """Bins of 1 kHz upwards from `low_hz`."""
    return dataclasses.replace(
        Recording.from_array(power, source).segments[0],
        frequencies_hz=low_hz + 1e3 * (np.arange(power.shape[1]) + 0.5),
        bin_width_hz=1e3,
        times=lambda rows: start + rows * row_seconds,
        row_seconds=row_seconds,
        dated=bool(start),
        **fields,
    )


def recording(*segments, timezone="UTC"):
    return Recording(segments, "test", lambda: "", timezone)


def band():
    """4 × 3 tiles, ragged on both sides: a carrier in the first column, and bursts in the last but for tile 5."""
    power = noise(500, 380)
    power[:, 40:44] = -70
    for top in 20, 300, 400:
        power[top : top + 50, 300:320] = -80
    return recording(segment(power), timezone="Europe/Ljubljana")


def catalogue_of(recording, cluster, k):
    grid, cluster = TileGrid(recording), np.array(cluster)
    features = np.random.default_rng(0).normal(0, 0.1, (len(grid), k + 1)) + np.eye(k + 1)[cluster]
    distance = np.linalg.norm(features - np.eye(k + 1)[cluster], axis=1)
    collector = Collector(grid, k, seed=0)
    for band in grid.bands():
        power, tiles = band.segment.read(band.start, band.stop), band.tiles
        excess = np.nan_to_num(power - FLOOR_DB)
        scanned = ScannedBand(band, power, excess, excess > 10, 1.0, band.cut(excess > 10, False).any((1, 2)))
        assigned = Assigned(cluster[tiles], features[tiles], distance[tiles], cluster[tiles] < 0)
        collector.add(scanned, assigned, scanned.occupied)
    return collector.finish()


def write_run(folder, catalogue, occupancy_per_tile=True, title="roof.csv", names=None):
    names = names or outputs.automatic_names(catalogue)
    metrics = evaluate(catalogue, names, occupancy_per_tile, None)
    history = [{"step": step, "epoch": step, "loss": 1 / step} for step in (1, 2, 3)]
    return outputs.write(folder, catalogue, names, occupancy_per_tile, history, metrics, title)
