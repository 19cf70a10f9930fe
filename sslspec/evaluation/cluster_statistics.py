"""The clustering paper's Table II and the average tiles of its Figure 8, gathered in one pass over the tiles."""

from typing import Any

import numpy as np

from sslspec.io.tiles import TILE


class TileMoments:
    """Running sums of the tiles of each of `groups` groups. Missing pixels are left out."""

    def __init__(self, groups: int) -> None:
        self._sums = np.zeros((groups, TILE * TILE))
        self._counts = np.zeros((groups, TILE * TILE))
        self._squares = np.zeros(groups)
        self._origin = np.float32(0)  # near the data, so that float32 squares keep their precision
        self.lowest_db, self.highest_db = np.inf, -np.inf

    def add(self, tiles_db: np.ndarray, group: np.ndarray) -> None:
        """Add tiles (n, TILE, TILE), NaN where missing, to the groups (n,)."""
        low, high = np.fmin.reduce(tiles_db, None), np.fmax.reduce(tiles_db, None)
        if np.isnan(low):
            return
        if self.lowest_db > self.highest_db:
            self._origin = np.float32(np.nanmean(tiles_db))
        self.lowest_db, self.highest_db = min(self.lowest_db, float(low)), max(self.highest_db, float(high))
        pixels = tiles_db.reshape(len(group), -1) - self._origin
        present, own = np.unique(group, return_inverse=True)
        members = np.eye(len(present), dtype=np.float32)[:, own]
        self._counts[present] += members.sum(1, keepdims=True)
        if (missing := np.isnan(pixels)).any():
            pixels[missing] = 0
            self._counts[present] -= members @ missing.astype(np.float32)
        self._sums[present] += members @ pixels
        self._squares[present] += members @ np.vecdot(pixels, pixels)

    def average_db(self) -> np.ndarray:
        """Each group's average tile, (groups, TILE, TILE); NaN where none of its tiles has a value."""
        with np.errstate(invalid="ignore"):
            return (self._sums / self._counts + self._origin).reshape(-1, TILE, TILE).astype(np.float32)

    def image_mse(self) -> np.ndarray:
        """The mean squared difference of each group's tiles from their average, with the recording scaled to 0..1."""
        scatter = self._squares - (self._sums**2 / np.maximum(self._counts, 1)).sum(1)
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.maximum(scatter, 0) / self._counts.sum(1) / (self.highest_db - self.lowest_db) ** 2


def cluster_statistics(cluster: np.ndarray, distance: np.ndarray, image_mse: np.ndarray) -> list[dict[str, Any]]:
    """A row of Table II for each cluster that has tiles. `distance` (tiles,) is from the centre of a tile's cluster."""
    present, own, sizes = np.unique(cluster, return_inverse=True, return_counts=True)
    mean = np.bincount(own, distance) / sizes
    spread = np.sqrt(np.bincount(own, (distance - mean[own]) ** 2) / sizes)
    return [
        {
            "cluster": int(number),
            "tiles": int(sizes[row]),
            "share": float(sizes[row] / len(cluster)),
            "distance_mean": float(mean[row]),
            "distance_std": float(spread[row]),
            "image_mse": float(image_mse[number]),
        }
        for row, number in enumerate(present)
    ]
