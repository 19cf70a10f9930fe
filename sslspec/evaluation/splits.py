"""Seeded, stratified splits and label draws. Rows of one group never lie on both sides of a split."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sslspec.errors import InputError
from sslspec.io.array_conversion import UNKNOWN

FOLDS = 5  # of every cross-validation


class Split(NamedTuple):
    train: np.ndarray  # rising rows
    validation: np.ndarray
    test: np.ndarray


def split_rows(label: np.ndarray, group: np.ndarray | None = None, *, seed: int) -> Split:
    """Split 60/20/20. With too few rows or groups, `validation` and then `test` come out empty."""
    train, test, validation = partition(label, group, (0.6, 0.2, 0.2), seed=seed)
    return Split(train, validation, test)


def partition(label: np.ndarray, group: np.ndarray | None, shares: Sequence[float], *, seed: int) -> list[np.ndarray]:
    """Deal the rows into parts that each hold their share of every class; equal shares give folds.

    Unlabelled rows are dealt as one more class. A class with few rows or groups goes to the earlier parts first.
    """
    rng, wanted = np.random.default_rng(seed), np.asarray(shares) / np.sum(shares)
    label = np.unique(label, return_inverse=True)[1]
    if group is None:
        part = np.empty(len(label), int)
        for rows in _shuffled_classes(label, rng):
            part[rows] = np.repeat(np.arange(len(wanted)), _apportion(len(rows), wanted))
    else:
        group = np.unique(group, return_inverse=True)[1]
        part = _deal_groups(label, group, wanted, rng)[group]
    return [np.flatnonzero(part == i) for i in range(len(wanted))]


def draw_labels(label: np.ndarray, amount: float, *, seed: int) -> np.ndarray:
    """The rising rows whose labels are shown: `amount` is a count, or below 1 a fraction of the labelled rows.

    Classes keep their proportions, and each gets at least one row.
    """
    if amount <= 0:
        raise InputError(f"the labels to draw are a count or a fraction above 0, not {amount}")
    known = np.flatnonzero(label != UNKNOWN)
    if not known.size:
        return known
    classes = _shuffled_classes(label[known], np.random.default_rng(seed))
    count = np.clip(round(amount * len(known) if amount < 1 else amount), len(classes), len(known))
    counts = _apportion(count, np.array([len(rows) for rows in classes]) / len(known))
    return np.sort(np.concatenate([known[rows[:n]] for rows, n in zip(classes, counts, strict=True)]))


def _shuffled_classes(label: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    order = rng.permutation(len(label))
    order = order[np.argsort(label[order], kind="stable")]
    return np.split(order, np.flatnonzero(np.diff(label[order])) + 1)


def _apportion(total: int, shares: np.ndarray) -> np.ndarray:
    """Whole numbers near `total * shares` that sum to `total`, with none at 0 while there is enough to go round."""
    if total <= len(shares):
        return (np.arange(len(shares)) < total).astype(int)
    counts = np.maximum(np.floor(total * shares), 1).astype(int)
    while counts.sum() < total:
        counts[np.argmax(total * shares - counts)] += 1
    while counts.sum() > total:
        counts[np.argmax(np.where(counts > 1, counts - total * shares, -np.inf))] -= 1
    return counts


def _deal_groups(label: np.ndarray, group: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Give each group, in random order, to the part that is furthest behind in that group's classes.

    The first part gets any group that brings a class which it lacks.
    """
    members = np.split(label[np.argsort(group, kind="stable")], np.cumsum(np.bincount(group))[:-1])
    totals = np.bincount(label)
    held = np.zeros((len(wanted), len(totals)))  # each part's share of each class so far
    part = np.empty(len(members), int)
    for chosen in rng.permutation(len(members)):
        shares = np.bincount(members[chosen], minlength=len(totals)) / totals
        part[chosen] = np.argmin(held @ shares / wanted) if held[0, shares > 0].all() else 0
        held[part[chosen]] += shares
    return part
