"""Group exemplars into kinds."""

import math
from typing import NamedTuple

import numpy as np

from sslspec.features.describer import Describer
from sslspec.ops.vectors import distances

_FINE_PER_KIND, _MOST_MERGED = 6, 500
_REACH = 1.4  # of the distance between two members of a kind
_USUAL_SPREAD = 0.6  # of a simulated protocol; any kind is taken to have it, on top of what its members show
_FEWEST_HEARD = 3  # transmissions that it takes to show a group
# How many times their own spread two groups must lie apart. Among many members, a few form a tight group by chance.
_CLEAR_GAP, _CLEAR_GAP_OF_FEW, _FEW = 1.25, 2.0, 0.1


def find_kinds(
    points: np.ndarray,
    weights: np.ndarray,
    separation: float,
    most: int,
    finest: float = 1.0,
    least_weight: float = 0.0,
) -> np.ndarray:
    """Label points (N, D) from 0, the weightiest kind first.

    Kinds are `separation` apart, on average over their members; tight ones may be as near as the share `finest` of
    that. If this makes more than `most`, they are merged so that faint strays give way before two common kinds do.
    A `separation` of 0 asks for `most` kinds: they start from those that 1 gives, or else from finer groups.
    Those that weigh less than `least_weight` are made one, as what tells them apart is mostly noise.
    """
    if len(points) < 2:
        return np.zeros(len(points), int)
    from scipy.cluster import hierarchy

    tree = _tree(points)
    labels = hierarchy.fcluster(tree, separation or 1, "distance") - 1
    for kind in np.flatnonzero(np.bincount(labels) > 1) if finest < 1 else ():
        members = np.flatnonzero(labels == kind)
        parts = _tight_groups(points[members], np.maximum(weights[members], 1), finest * (separation or 1))
        labels[members] = np.where(parts, labels.max() + parts, kind)
    if labels.max() >= most + _MOST_MERGED or (not separation and labels.max() + 1 < most):
        labels = hierarchy.fcluster(tree, min(_FINE_PER_KIND * most, most + _MOST_MERGED), "maxclust") - 1
    clear = (np.bincount(labels, weights) >= least_weight)[labels]
    if most == 1 or (not separation and len(np.unique(labels[clear])) < most - 1):
        clear[:] = True
    if clear.any():
        own = np.unique(labels[clear], return_inverse=True)[1]
        labels[clear] = _merged(points[clear], weights[clear], own, most - (not clear.all()))
    labels[~clear] = labels[clear].max(initial=-1) + 1
    return np.argsort(np.argsort(-np.bincount(labels, weights), kind="stable"))[labels]


def reaches(describer: Describer, exemplars: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """How far from each exemplar (N, D) a transmission is still of its kind: further in a broad kind."""
    usual = describer.familiar_distance
    if describer.finest_distance >= 1:
        return np.full(len(kinds), usual)
    return np.clip(_REACH * spreads(exemplars, kinds)[kinds], usual, 1)


def spreads(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each label from 0, the RMS distance between two of its points."""
    groups = (points[labels == label] for label in range(labels.max(initial=0) + 1))
    return np.array([np.sqrt(2 * group.var(0, ddof=1).sum()) if len(group) > 1 else 0 for group in groups])


def _tree(points: np.ndarray) -> np.ndarray:
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    return hierarchy.linkage(squareform(distances(points, points), checks=False), "average")


def _tight_groups(points: np.ndarray, heard: np.ndarray, least_distance: float) -> np.ndarray:
    """Labels from 0 for the points of one broad kind, in which a clear gap parts two groups.

    No one distance suits all: sensors of two makes may differ less than two calls on one radio do.
    """
    nodes = {point: _Node([point], 0.0, False) for point in range(len(points))}
    groups, few = [], _FEW * heard.sum()
    for number, (first, second, distance, _) in enumerate(_tree(points), len(points)):
        pair = nodes.pop(int(first)), nodes.pop(int(second))
        smaller = min(heard[node.members].sum() for node in pair)
        gap = (_CLEAR_GAP_OF_FEW if smaller < few else _CLEAR_GAP) * max(node.spread for node in pair)
        apart = smaller >= _FEWEST_HEARD and distance > max(least_distance, gap)
        if parted := apart or any(node.parted for node in pair):
            whole = (node.members for node in pair if not node.parted)
            groups += [members for members in whole if apart or heard[members].sum() >= max(few, _FEWEST_HEARD)]
        total = sum(node.total for node in pair) + distance * len(pair[0].members) * len(pair[1].members)
        nodes[number] = _Node(pair[0].members + pair[1].members, total, parted)
    if not groups:
        return np.zeros(len(points), int)
    labels = np.argmin([distances(points, points[members]).mean(1) for members in groups], axis=0)
    for label, members in enumerate(groups):
        labels[members] = label
    return labels


class _Node(NamedTuple):
    members: list[int]
    total: float  # of the distances between every two
    parted: bool  # whether a clear gap runs through it

    @property
    def spread(self) -> float:
        return self.total / max(math.comb(len(self.members), 2), 1)


def _merged(points: np.ndarray, weights: np.ndarray, labels: np.ndarray, most: int) -> np.ndarray:
    """Merge the two that lose the least likelihood, as Gaussians that each have their own variance.

    So fragments and far strays gather in one broad kind before two tight kinds are joined, however near those lie.
    """
    sizes = np.bincount(labels, weights)
    if len(sizes) <= most:
        return labels
    centres = (np.eye(len(sizes), dtype=np.float32)[labels].T * weights) @ points / sizes[:, None]
    scatter = np.bincount(labels, weights * np.square(points - centres[labels]).sum(1))
    alive = np.ones(len(sizes), bool)

    def joined(kind: int) -> tuple[np.ndarray, np.ndarray]:
        """The scatter of this kind together with each other, and what that costs."""
        size, apart = sizes + sizes[kind], np.square(centres - centres[kind]).sum(1)
        both = scatter + scatter[kind] + apart * sizes * sizes[kind] / size
        cost = _misfit(size, both) - _misfit(sizes, scatter) - _misfit(sizes[kind], scatter[kind])
        return both, np.where(alive & (np.arange(len(sizes)) != kind), cost, np.inf)

    costs = np.array([joined(kind)[1] for kind in range(len(sizes))])
    for _ in range(len(sizes) - most):
        kept, gone = divmod(int(costs.argmin()), len(sizes))
        scatter[kept] = joined(kept)[0][gone]
        centres[kept] = np.average(centres[[kept, gone]], 0, sizes[[kept, gone]])
        sizes[kept], alive[gone], labels = sizes[kept] + sizes[gone], False, np.where(labels == gone, kept, labels)
        costs[gone] = costs[:, gone] = np.inf
        costs[kept] = costs[:, kept] = joined(kept)[1]
    return np.unique(labels, return_inverse=True)[1]


def _misfit(size: np.ndarray, scatter: np.ndarray) -> np.ndarray:
    return size * np.log(scatter / size + _USUAL_SPREAD**2 / 2)
