import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sslspec.errors import InputError
from sslspec.io.labels import class_key, encode_labels
from sslspec.io.signals import Signals, concatenate
from sslspec.loading import load_signals


def named(labels, classes=None):
    index, names = encode_labels(np.array(labels), classes)
    return np.append(names, "")[index].tolist()


@pytest.mark.parametrize("mark", ["-1", "-1.0", "nan", "NaN", "NA", "n/a", "#N/A", "<NA>", "None", "?", " ", "unknown"])
def test_a_mark_among_names_is_no_label_unless_classes_lists_it(mark):
    assert named(["a", mark, "b", mark]) == ["a", "", "b", ""]
    assert named(["a", mark], ["a", "b"]) == ["a", ""]
    assert named(["a", mark], ["a", mark]) == ["a", mark]


def test_minus_one_among_numbers():
    assert named(["0", "-1", "1"]) == ["0", "", "1"]
    assert named(["1", "-1"]) == ["1", "-1"]
    assert named(["0", "-1", "1", ""]) == ["0", "-1", "1", ""]
    assert named([1, -1]) == ["1", ""]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-1,1,2\n0,3,4\n1,5,6\nNA,7,8\n", ["-1", "0", "1", ""]),
        ("-1,1,2\nwalk,3,4\nrun,5,6\nNA,7,8\n", ["", "walk", "run", ""]),
        ("label,t1,t2\n-1,1,2\n0,3,4\n1,5,6\n", ["", "0", "1"]),
    ],
)
def test_minus_one_is_a_class_in_ucr_files_only(tmp_path, text, expected):
    (tmp_path / "a.csv").write_text(text)
    signals = load_signals(tmp_path / "a.csv")
    assert np.append(signals.classes, "")[signals.label].tolist() == expected


def test_spellings_join_under_the_commonest_and_other_names_stay_apart():
    assert named(["am dsb", "AM-DSB", "AM-DSB", "AM_DSB ", "amdsb"]) == ["AM-DSB"] * 5
    apart = ["A+", "A-", "A", "a", "1-2", "12", "1.1", "1.10", "none", "Na", "QAM16", "16QAM"]
    assert named(apart) == apart
    parts = [Signals.from_arrays(np.ones((2, 3)), names) for names in (["BPSK", "FM"], ["bpsk", "AM"])]
    assert concatenate(parts).classes.tolist() == ["AM", "BPSK", "FM"]


@given(st.lists(st.text("aAbB -_1?", max_size=4), min_size=1))
def test_every_label_keeps_its_class_or_has_none(labels):
    assert all(
        not name or class_key(name) == class_key(given) for given, name in zip(labels, named(labels), strict=True)
    )


def test_a_ragged_list_is_padded_or_its_fault_is_named():
    assert Signals.from_arrays([[1, 2, 3], [4]]).x[:, 0].tolist() == [[1, 2, 3], [4, 4, 4]]
    assert Signals.from_arrays([np.ones(2) * 1j, np.ones(1)]).x.tolist() == [[[0, 0], [1, 1]], [[1, 0], [0, 0]]]
    with pytest.raises(InputError, match=r"signal 1 has the shape \(3, 4\)"):
        Signals.from_arrays([np.ones((2, 5)), np.ones((3, 4))])
    with pytest.raises(InputError, match="array of numbers"):
        Signals.from_arrays([[1, 2], 3])


def test_only_rows_far_beyond_the_others_are_wild():
    x = np.random.default_rng(0).normal(size=(50, 3, 40)) * [[1], [1e-6], [0]] + 300
    x[:10] = 300 + 20 * (x[:10] - 300)  # a louder class
    x[7, 2, 3] += 1  # an event on a quiet channel
    x[20, 0, 3], x[30, 0] = -9999, 2.0**32
    assert Signals.from_arrays(x).wild_rows.tolist() == [20, 30]
