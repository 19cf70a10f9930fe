"""A bounded set of transmissions that stands for all: each that is unlike those kept so far is kept too.

Unlike a sample, it never loses a rare kind. When it is full, what counts as alike grows.
"""

import numpy as np

from sslspec.ops.vectors import distances

_FIRST_RADIUS = 0.1  # of the distance between two kinds
_GROWTH = 1.3


class Exemplars:
    def __init__(self, most: int) -> None:
        self.points = np.zeros((0, 0), np.float32)
        self.weights = np.zeros(0)  # of all that each stands for
        self.row_of = np.zeros(0, int)  # for each number that `add` has given out, its row in `points` now
        self._most, self._radius = most, _FIRST_RADIUS

    def resolved(self, distance: float) -> float:
        """`distance`, or the least that the exemplars still show."""
        return max(distance, 2.5 * self._radius)

    def add(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each of the points (n, D), a number for the exemplar that stands for it."""
        known = len(self.points)
        self.points, rows = _covered(self.points.reshape(known, points.shape[1]), points, self._radius)
        self.weights = np.pad(self.weights, (0, len(self.points) - known)) + np.bincount(
            rows, weights, len(self.points)
        )
        self.row_of = np.concatenate([self.row_of, np.arange(known, len(self.points))])
        numbers = np.unique(self.row_of, return_index=True)[1][rows]
        while len(self.points) > self._most:
            self._radius *= _GROWTH
            order = np.argsort(-self.weights, kind="stable")
            self.points, rows = _covered(self.points[:0], self.points[order], self._radius)
            self.weights, self.row_of = np.bincount(rows, self.weights[order]), rows[np.argsort(order)][self.row_of]
        return numbers


def _covered(kept: np.ndarray, points: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """`kept` with as many of the points as it takes to have one within `radius` of each, and each one's row."""
    rows, gaps, added = np.zeros(len(points), int), np.full(len(points), np.inf), list[int]()
    if len(kept):
        between = distances(points, kept)
        rows, gaps = between.argmin(1), between.min(1)
    left = np.flatnonzero(gaps > radius)
    while len(left):
        near = np.linalg.norm(points[left] - points[left[0]], axis=1) <= radius
        rows[left[near]] = len(kept) + len(added)
        added.append(left[0])
        left = left[1:][~near[1:]]
    return np.concatenate([kept, points[added]]), rows
