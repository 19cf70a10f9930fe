import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sslspec.evaluation.splits import draw_labels, split_rows

LABEL = np.repeat([0, 1, 2], [500, 100, 10])


def test_a_split_is_stratified_and_seeded():
    split = split_rows(LABEL, seed=0)
    assert [np.bincount(LABEL[rows]).tolist() for rows in split] == [[300, 60, 6], [100, 20, 2], [100, 20, 2]]
    np.testing.assert_array_equal(split.test, split_rows(LABEL, seed=0).test)
    assert set(split.test) != set(split_rows(LABEL, seed=1).test)


def test_groups_are_dealt_by_class():
    split = split_rows(LABEL, np.arange(len(LABEL)) // 2, seed=0)
    assert [np.bincount(LABEL[rows]).tolist() for rows in split] == [[300, 60, 6], [100, 20, 2], [100, 20, 2]]


@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(0, 9)), min_size=1), st.booleans(), st.integers(0, 9))
def test_each_row_and_group_lies_on_one_side_and_each_class_is_trained_on(rows, grouped, seed):
    label, group = np.array(rows).T
    split = split_rows(label, group if grouped else None, seed=seed)
    assert sorted(np.concatenate(split)) == list(range(len(label)))
    assert set(label[split.train]) == set(label)
    if grouped:
        assert sum(len(set(group[part])) for part in split) == len(set(group))


def test_label_draws_keep_proportions_and_rare_classes():
    label = np.concatenate([LABEL, np.full(99, -1)])
    assert np.bincount(label[draw_labels(label, 0.1, seed=0)]).tolist() == [50, 10, 1]
    assert np.bincount(label[draw_labels(label, 6, seed=0)]).tolist() == [4, 1, 1]
    assert len(draw_labels(label, 10**6, seed=0)) == len(LABEL)
