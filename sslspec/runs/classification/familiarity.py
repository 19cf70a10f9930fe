"""Tell what is like no labelled class, by the distance to the nearest training signal that belongs to one.

A training signal belongs to one if it lies as near to a label as the labels of a class lie to each other, or if a
chain of near neighbours leads from it to such a signal. It does not if it lies in a crowd that is too large to be
without a label by chance. So a class that nobody labelled stays unfamiliar, although the model was trained on its rows.
"""

from typing import NamedTuple

import numpy as np

from sslspec.io.array_conversion import UNKNOWN
from sslspec.io.signals import Signals
from sslspec.ops.vectors import distances

_MOST_ROWS = 2000
_NEIGHBOUR_QUANTILE = 0.98  # of the training rows have a neighbour within the radius, before its margin
_MARGIN, _BROAD_MARGIN = 1.05, 1.25
_LABEL_QUANTILE, _FAR_QUANTILE = 0.95, 0.8  # of the distances from a label to the next of its class
_MOST_MISSING_LABELS = 5.0  # by chance, under one row in a hundred lacks as many
_TRUSTED_PAIRS = 10  # with fewer labels that have another of their class, the unlabelled rows help to set the reach
_TRUST_AT_RADIUS, _LEAST_TRUST = 0.2, 0.01  # the second keeps the classes in their order
_FADE = 0.01  # of the radius


class Familiarity(NamedTuple):
    members: np.ndarray  # float16 (M, D), about `centre` and in units of the radius
    strangers: np.ndarray  # likewise, the rows of crowds without a label
    centre: np.ndarray
    radius: np.ndarray

    def __call__(self, features: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `probabilities` (n, K), evened out for what is unfamiliar; and which rows (n,) are."""
        points = ((features - self.centre) / self.radius).astype(np.float32)
        beyond = _nearest(points, self.members) - np.minimum(_nearest(points, self.strangers), 1)
        odds = (1 / _TRUST_AT_RADIUS - 1) * np.exp(np.clip(beyond / _FADE, -50, 50))
        trust = np.maximum(1 / (1 + odds), _LEAST_TRUST)[:, None]
        possible = probabilities > 0  # a class without a label has none
        return trust * probabilities + (1 - trust) * possible / possible.sum(1, keepdims=True), beyond > 0

    @classmethod
    def fit(
        cls, features: np.ndarray, label: np.ndarray, group: np.ndarray | None, radius: float | None = None
    ) -> "Familiarity":
        """From the `reference_rows`: their features (n, D), labels (-1 where unknown) and groups."""
        from scipy.sparse.csgraph import connected_components

        centre, known = features.mean(0), label != UNKNOWN
        between = distances(*[(features - centre).astype(np.float64)] * 2)
        to_peers, to_label = _to_peers(between, label, group), between[:, known].min(1)
        pairs = _finite(to_peers[np.ix_(known, known)].min(1))  # from each label to the nearest of its class
        if radius is None:
            link = radius = _usual_step(between, to_peers, label)
            far = to_label > max(radius, np.quantile(pairs, _FAR_QUANTILE) if len(pairs) else np.inf)
            strange = far & (_labels_expected_nearer(between, label) > _MOST_MISSING_LABELS)
            reach = np.quantile(pairs, _LABEL_QUANTILE) if len(pairs) else 0
            if len(pairs) < _TRUSTED_PAIRS and not known.all():
                reach = max(reach, _MARGIN * np.median(to_label[~known]))
        else:
            link = reach = radius / 2
            strange = np.zeros(len(label), bool)
            # A class may be broader than the features' own scale, as a modulation is than a protocol.
            radius = max(radius, _BROAD_MARGIN * np.median(pairs) if len(pairs) else 0)
        _, cluster = connected_components(between <= link, directed=False)
        member = np.isin(cluster, cluster[known | (to_label <= reach)]) & ~strange
        points = ((features - centre) / radius).astype(np.float16)
        return cls(points[member], points[strange], centre, np.asarray(radius, np.float32))


def _nearest(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The root is taken after the minimum, which halves the time of a large prediction."""
    others = others.astype(np.float32)
    squared = ((others**2).sum(1) - points @ (2 * others.T)).min(1, initial=np.inf) + (points**2).sum(1)
    return np.sqrt(np.maximum(squared, 0))


def _labels_expected_nearer(between: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Among the rows nearer to each than its nearest label, if they were labelled as often as that label's class."""
    known = label != UNKNOWN
    to_labels, classes = between[:, known], label[known]
    own, nearer = classes[to_labels.argmin(1)], (between < to_labels.min(1, keepdims=True)).sum(1)
    return nearer * np.bincount(classes)[own] / np.bincount(own)[own]


def _to_peers(between: np.ndarray, label: np.ndarray, group: np.ndarray | None) -> np.ndarray:
    """The distances (n, n), infinite but where one row could stand for a new signal of the other's class."""
    known = label != UNKNOWN
    # A new signal is no copy of an old one, and comes from another recording or person.
    peers = (between > 1e-4 * between.max()) & ~(known & known[:, None] & (label != label[:, None]))
    if group is not None and len(np.unique(group)) > 1:
        peers &= group != group[:, None]
    return np.where(peers, between, np.inf)


def _usual_step(between: np.ndarray, to_peers: np.ndarray, label: np.ndarray) -> float:
    """How far a row may lie from its nearest neighbour. With a lone row for each class, as far as those lie apart."""
    if len(steps := _finite(to_peers.min(1))):
        # Of a few steps, the longest may well be short by chance.
        step = np.quantile(steps, _NEIGHBOUR_QUANTILE) * _MARGIN * (1 + 3 / len(steps))
    else:
        step = np.median(_finite(np.where(label != label[:, None], between, np.inf).min(1)))
    return max(step, 1e-3 * between.max(), 1e-12)


def reference_rows(signals: Signals, seed: int) -> np.ndarray:
    """Rising rows to fit on: some of every class, and some without a label."""
    rng = np.random.default_rng(seed)
    unlabelled = signals.without_wild(np.flatnonzero(signals.label == UNKNOWN))
    labelled = rng.permutation(signals.labelled)
    labelled = labelled[np.argsort(signals.label[labelled], kind="stable")]
    label = signals.label[labelled]
    place_in_class = np.arange(len(label)) - np.searchsorted(label, label)
    count = max(_MOST_ROWS // 2, _MOST_ROWS - len(unlabelled), np.count_nonzero(place_in_class == 0))
    labelled = labelled[np.argsort(place_in_class, kind="stable")[:count]]
    return np.union1d(labelled, rng.permutation(unlabelled)[: max(_MOST_ROWS - len(labelled), 0)])


def _finite(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]
