"""Kinds are as fine as the data shows them to be."""

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import pdist

from sslspec.explore.kinds import find_kinds, spreads
from sslspec.explore.model import ExploreModel
from sslspec.features.describer import Described
from sslspec.features.embedding import Embedding
from sslspec.results.emitters import typical_keying

DIMENSIONS = 30


def cloud(count, spread, centre, seed=0):
    """Two of its points lie about `spread` apart."""
    points = np.random.default_rng(seed).normal(0, spread / (2 * DIMENSIONS) ** 0.5, (count, DIMENSIONS))
    return (points + centre * np.eye(DIMENSIONS)[0]).astype(np.float32)


def kinds_of(*clouds):
    points = np.concatenate(clouds)
    return find_kinds(points, np.ones(len(points)), 1.0, 1000, finest=0.5).tolist()


@pytest.mark.parametrize("counts", [(8, 5), (300, 3)])
def test_two_tight_kinds_are_parted_though_they_lie_near(counts):
    assert kinds_of(cloud(counts[0], 0.25, 0), cloud(counts[1], 0.25, 0.65, 1)) == [0] * counts[0] + [1] * counts[1]


@pytest.mark.parametrize("count", [8, 60, 1000])
def test_one_broad_kind_stays_whole(count):
    assert not any(kinds_of(cloud(count, 0.75, 0)))


def test_a_stray_joins_the_nearer_of_two_tight_kinds():
    assert kinds_of(cloud(8, 0.2, 0), cloud(6, 0.2, 0.6, 1), cloud(1, 1.0, 0.55, 2)) == [0] * 8 + [1] * 7


def test_a_given_number_of_kinds_goes_to_those_that_are_heard_and_not_to_a_faint_stray():
    points = np.concatenate([cloud(9, 0.2, 0), cloud(6, 0.2, 0.7, 1), cloud(1, 0, 3)])
    assert find_kinds(points, np.append(np.ones(15), 0.1), 0.0, 2, finest=0.5).tolist() == [0] * 9 + [1] * 7


def test_two_broad_groups_of_fragments_are_merged_before_two_tight_kinds_that_lie_nearer():
    points = np.concatenate([cloud(9, 0.1, 0), cloud(8, 0.1, 0.9, 1), cloud(7, 0.9, 5, 2), cloud(7, 0.9, 6, 3)])
    assert find_kinds(points, np.ones(31), 0.0, 3, finest=0.5).tolist() == [1] * 9 + [2] * 8 + [0] * 14


def test_a_spread_is_the_rms_distance_between_members():
    points = cloud(20, 0.5, 0)
    assert spreads(points, np.ones(20, int)) == pytest.approx([0, np.sqrt(np.mean(pdist(points) ** 2))])


def test_a_broad_kind_reaches_further_than_a_tight_one():
    exemplars = np.concatenate([cloud(6, 0.2, 0), cloud(6, 0.7, 5, 1)])
    model = ExploreModel(Embedding(), exemplars, np.repeat([1, 2], 6), ())
    heard = np.concatenate([cloud(1, 0.2, 0, 2), cloud(1, 1.0, 0, 3), cloud(1, 1.0, 5, 3)])
    assert model.recognise(Described.only(heard))["cluster"].tolist() == [1, -1, 2]


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        (["4FSK", "FSK", "FSK", "FM"], "4FSK"),
        (["QPSK", "8PSK", "PSK", "FM", "FM"], "PSK"),
        (["AM", "FM"], ""),
        (["AM", "", "", "", ""], ""),
    ],
)
def test_an_emitter_is_what_most_of_its_transmissions_agree_on(said, expected):
    rows = pl.DataFrame({"modulation": said}).with_columns(
        pulse_widths_us=pl.lit(""),
        gap_widths_us=pl.lit(""),
        clipped=False,
        snr_db=9.0,
        symbol_rate_hz=1.0,
        deviation_hz=1.0,
    )
    assert typical_keying(rows)["modulation"] == expected
