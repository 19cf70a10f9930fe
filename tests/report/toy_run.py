"""Small recordings with known content, catalogued without a model."""

import dataclasses

import numpy as np

from sslspec.io.recording import Recording
from sslspec.io.tiles import TileGrid
from sslspec.results.services import Services
from sslspec.runs.clustering import outputs
from sslspec.runs.clustering.collector import catalogue_of_tiles
from sslspec.runs.clustering.recipe import Assigned
from sslspec.runs.clustering.scores import clusterability_scores, evaluate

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


@dataclasses.dataclass
class Given:
    """A model of tiles whose answers are given."""

    cluster: np.ndarray
    k: int

    def assign(self, scanned):
        cluster, centres = self.cluster[scanned.band.tiles], np.eye(self.k + 1)
        scatter = np.random.default_rng(0).normal(0, 0.1, (len(self.cluster), self.k + 1))[scanned.band.tiles]
        return Assigned(cluster, scatter + centres[cluster], np.linalg.norm(scatter, axis=1), cluster < 0)


def catalogue_of(recording, cluster, k):
    return catalogue_of_tiles(Given(np.array(cluster), k), TileGrid(recording), seed=0, mark_unknown=True)


def write_run(folder, catalogue, occupancy_per_tile=True, title="roof.csv", names=None):
    names = names or outputs.automatic_names(catalogue)
    metrics = evaluate(catalogue, names, occupancy_per_tile, None) | clusterability_scores(catalogue)
    history = [{"step": step, "epoch": step, "loss": 1 / step} for step in (1, 2, 3)]
    return outputs.write(folder, catalogue, names, occupancy_per_tile, history, metrics, title, Services())
