"""Which rows to label next: those that stand for the most rows that no label stands for yet."""

import numpy as np


def most_representative(candidates: np.ndarray, covered: np.ndarray, weight: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` rows of `candidates` (n, D), best first, given the labelled rows `covered` (m, D).

    Greedy facility location: each pick most reduces the `weight`ed squared distance from the candidates to their
    nearest label. It so prefers the middle of a crowd to an outlier, and never two picks from one tight crowd.
    """
    middle = candidates.mean(0)
    candidates, covered = candidates - middle, covered - middle
    distances = _squared_distances(candidates, candidates)
    nearest = _squared_distances(covered, candidates).min(0, initial=distances.max() + 1)
    weight, gain = weight.astype(np.float32), np.full(len(candidates), np.inf)
    picks: list[int] = []
    while len(picks) < min(count, len(candidates)):
        # A gain only ever falls, so only the leader's needs bringing up to date.
        leader = gain.argmax()
        gain[leader] = weight[leader] * (np.maximum(nearest - distances[leader], 0) @ weight)
        if gain.argmax() == leader:
            picks.append(leader)
            nearest, gain[leader] = np.minimum(nearest, distances[leader]), -np.inf
    return np.array(picks, int)


def _squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.maximum((a**2).sum(1)[:, None] + (b**2).sum(1) - 2 * a @ b.T, 0)
