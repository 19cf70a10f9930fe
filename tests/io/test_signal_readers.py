"""Each layout of signals, with the quirks that its publisher's files have."""

import gzip
import os
import pickle
import zipfile

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from sslspec.errors import InputError
from sslspec.io.signal_readers import har
from sslspec.io.signals import Signals
from sslspec.loading import load_signals

FRAMES = np.random.default_rng(0).normal(size=(6, 2, 8)).astype(np.float32)


def names(signals):
    return [signals.classes[label] if label >= 0 else "" for label in signals.label]


def from_npz(folder, **content):
    np.savez(folder / "a.npz", **content)
    return load_signals(folder / "a.npz")


def from_text(path, text):
    path.write_text(text, newline="")
    return load_signals(path)


@pytest.mark.parametrize(
    ("content", "kind", "x"),
    [
        ({"iq": FRAMES}, "iq", FRAMES),
        ({"iq": FRAMES.astype(np.int8)}, "iq", np.trunc(FRAMES)),
        ({"iq": FRAMES[:, 0] + 1j * FRAMES[:, 1]}, "iq", FRAMES),
        ({"x": FRAMES}, "series", FRAMES),
        ({"x": FRAMES[:, 0]}, "series", FRAMES[:, :1]),
    ],
)
def test_npz_layouts(tmp_path, content, kind, x):
    signals = from_npz(tmp_path, **content)
    assert (signals.kind, signals.x.dtype, names(signals)) == (kind, np.float32, [""] * 6)
    np.testing.assert_array_equal(signals.x, x)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"label": [10, -1, 2]}, ["10", "", "2"]),
        ({"label": [[1.0], [np.nan], [0.0]], "classes": [b"b", b"a"]}, ["a", "", "b"]),
        ({"label": ["-1", "", "é"]}, ["", "", "é"]),
        ({"label": np.array(["x", None, np.nan], object)}, ["x", "", ""]),
    ],
)
def test_npz_labels(tmp_path, content, expected):
    assert names(from_npz(tmp_path, iq=FRAMES[:3], **content)) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"data": FRAMES}, "keys are data"),
        ({"iq": FRAMES.swapaxes(1, 2)}, "swap its last two axes"),
        ({"x": FRAMES[0, 0]}, r"not \(8,\)"),
        ({"x": FRAMES[:0]}, "no signals"),
        ({"x": FRAMES * np.nan}, "every value is NaN"),
        ({"x": [["a"]]}, "must be numbers"),
        ({"x": FRAMES, "label": [0, 1]}, "each of the 6"),
        ({"x": FRAMES, "label": [0.5] * 6}, "one is 0.5"),
        ({"x": FRAMES, "label": [2] * 6, "classes": ["a", "b"]}, "only 2 names"),
        ({"x": FRAMES, "label": ["c"] * 6, "classes": ["a", "b"]}, "not among"),
    ],
)
def test_a_bad_npz_names_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"a.npz: .*{cause}"):
        from_npz(tmp_path, **content)


def test_a_huge_npz_is_refused_before_it_is_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("x.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (10**9, 128)})
    with pytest.raises(InputError, match="past the limit"):
        load_signals(tmp_path / "a.npz")


def test_missing_values_are_filled():
    x = np.array([[[np.nan, 1, np.inf, 3, np.nan], [np.nan] * 5]])
    assert Signals.from_arrays(x, kind="series").x.tolist() == [[[1, 1, 2, 3, 3], [0] * 5]]
    assert Signals.from_arrays(x, kind="iq").x.tolist() == [[[0, 1, 0, 3, 0], [0] * 5]]


def test_several_files_match_classes_by_name_and_keep_groups_apart(tmp_path):
    np.savez(tmp_path / "1.npz", iq=FRAMES[:2], label=[0, 1], classes=["z", "a"], group=[7, 7])
    np.savez(tmp_path / "2.npz", iq=FRAMES[2:4], label=["m", "z"], group=[7, 7], snr=[1, 2])
    np.save(tmp_path / "3.npy", FRAMES[4:])
    (tmp_path / "LICENSE.TXT").write_text("terms")
    signals = load_signals(tmp_path)
    np.testing.assert_array_equal(signals.x, FRAMES)
    assert names(signals) == ["z", "a", "m", "z", "", ""]
    assert (signals.group.tolist(), signals.index.tolist()) == ([0, 0, 1, 1, 2, 3], [0, 1] * 3)
    np.savez(tmp_path / "4.npz", iq=FRAMES[..., :4])
    with pytest.raises(InputError, match="one shape"):
        load_signals(tmp_path / "*.npz")


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_rml_pickles(tmp_path, protocol):
    content = {("QPSK", np.int64(2)): FRAMES[4:], ("BPSK", -20): np.asfortranarray(FRAMES[:4])}
    (tmp_path / "a.dat").write_bytes(pickle.dumps(content, protocol))
    signals = load_signals(tmp_path / "a.dat")
    np.testing.assert_array_equal(signals.x, FRAMES)
    assert (names(signals), signals.snr.tolist()) == (["BPSK"] * 4 + ["QPSK"] * 2, [-20] * 4 + [2] * 2)


def test_a_python_2_pickle(tmp_path):
    (tmp_path / "a.pkl").write_text(
        "(dp0\n(S'QPSK'\nI-2\ntcnumpy.core.multiarray\n_reconstruct\n(cnumpy\nndarray\n(I0\ntS'b'\ntR(I1\n(I1\nI2\nI8\nt"
        f"cnumpy\ndtype\n(S'f4'\nI0\nI1\ntR(I3\nS'<'\nNNNI-1\nI-1\nI0\ntbI00\nS{repr(FRAMES[0].tobytes())[1:]}\ntbs."
    )
    signals = load_signals(tmp_path / "a.pkl")
    np.testing.assert_array_equal(signals.x, FRAMES[:1])
    assert (names(signals), signals.snr.tolist()) == (["QPSK"], [-2])


def test_a_pickle_cannot_run_code(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "a.pkl").write_bytes(pickle.dumps({("a", 0): Maker()}))
    np.savez(tmp_path / "a.npz", x=FRAMES[:1], label=np.array([Maker()], object))
    for name in ("a.pkl", "a.npz"):
        with pytest.raises(InputError, match="only arrays and plain containers"):
            load_signals(tmp_path / name)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("name", ["a.hdf5", "a.npy"])
def test_large_files_stay_on_disk_and_index_like_arrays(tmp_path, monkeypatch, name):
    monkeypatch.setattr("sslspec.io.array_conversion.LAZY_FROM_BYTES", 0)
    np.save(tmp_path / "a.npy", FRAMES)
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file["X"] = FRAMES.swapaxes(1, 2)
    signals = load_signals(tmp_path / name)
    assert not isinstance(signals.x, np.ndarray)
    for key in (-1, slice(None, None, -2), [5, 0, 0, 1], [], FRAMES[:, 0, 0] > 0, (slice(1, 3), 0), (2, 1, slice(3))):
        np.testing.assert_array_equal(signals.x[key], FRAMES[key], strict=True)
    np.testing.assert_array_equal(signals.subset([4, 1]).with_length(3).x, FRAMES[[4, 1], :, :3])


def test_rml2018(tmp_path):
    with h5py.File(tmp_path / "GOLD_XYZ_OSC.0001_1024.hdf5", "w") as file:
        file["X"], file["Y"], file["Z"] = (
            FRAMES[:3].swapaxes(1, 2),
            np.eye(24, dtype=int)[[0, 3, 23]],
            [[-20], [0], [30]],
        )
    (tmp_path / "classes.txt").write_text("classes = ['32PSK',\n '16APSK']")
    signals = load_signals(tmp_path)
    np.testing.assert_array_equal(signals.x, FRAMES[:3])
    assert (names(signals), signals.snr.tolist()) == (["OOK", "BPSK", "OQPSK"], [-20, 0, 30])


@pytest.mark.parametrize(
    "text",
    [
        "-1\t0.5\t1.5\t2.5\n1\t3\tNaN\t5\n1\t6\t7\tNaN\n",
        "  -1.0000000e+00   5.0e-01   1.5   2.5\n   1.0000000e+00   3   NaN   5\n   1.0000000e+00   6   7   NaN",
        "\ufeffMy series\r\n\r\n-1;0,5;1,5;2,5\r\n;;;\r\n1;3;;5\r\n1;6;7\r\n",
        "Class,t1,t2,t3\n-1,0.5,1.5,2.5\n1,3,?,5\n1,6,7,\n",
    ],
)
def test_ucr_tables_in_which_minus_one_is_a_class(tmp_path, text):
    signals = from_text(tmp_path / "Wafer_TRAIN.txt", text)
    assert signals.x[:, 0].tolist() == [[0.5, 1.5, 2.5], [3, 4, 5], [6, 7, 7]]
    assert (names(signals), signals.label.tolist()) == (["-1", "1", "1"], [0, 1, 1])


def test_an_archive_folder_gives_one_format_of_both_parts(tmp_path):
    (tmp_path / "A.txt").write_text("A description")
    (tmp_path / "A_TRAIN.txt").write_text("1 1 2 3\n")
    (tmp_path / "A_TRAIN.tsv").write_text("1\t1\t2\t3\n")
    (tmp_path / "A_TEST.tsv.gz").write_bytes(gzip.compress(b"2\t4\t5\t6\n"))
    assert names(load_signals(tmp_path)) == ["1", "2"]


def test_a_table_with_headings_needs_no_labels(tmp_path):
    signals = from_text(tmp_path / "a.csv", "t0,t1,t2\n0.5,1,2\n")
    assert (signals.x.tolist(), names(signals)) == ([[[0.5, 1, 2]]], [""])
    with pytest.raises(InputError, match="line 1: column 1 must hold the class"):
        from_text(tmp_path / "a.csv", "0.5,1,2\n")


def test_what_people_add_to_a_table(tmp_path):
    text = "t1,t2,note,t3,t4,t5,Label,subject\n1,2,calm,3,4,5,walk,7\n6,7,wet,8,9,10,Walk,7\n"
    signals = from_text(tmp_path / "a.csv", text)
    assert (signals.x.ravel().tolist(), signals.group.tolist()) == (list(range(1, 11)), [0, 0])
    assert (signals.classes.tolist(), signals.label.tolist()) == (["Walk"], [0, 0])
    with pytest.raises(InputError, match=r"line 4: .* no series"):
        from_text(tmp_path / "a.csv", text + "Total,9,,11,13,15\n")
    with pytest.raises(InputError, match="header of column numbers"):
        from_text(tmp_path / "a.csv", "0,1,2,3,4\n1,0.5,0.5,0.5,0.5\n")


@pytest.mark.parametrize("first", ['""', "Unnamed"])
def test_epileptic_seizure_recognition(tmp_path, first):
    rows = [[first, *(f"X{i + 1}" for i in range(178)), "y"]]
    rows += [
        [name, *range(178), y] for name, y in [("X21.V1.791", 4), ("X15.V1.924", 1), ("X8.V1.791", 4), ("X1.V1", 5)]
    ]
    signals = from_text(tmp_path / "data.csv", "\n".join(",".join(map(str, row)) for row in rows))
    np.testing.assert_array_equal(signals.x, np.tile(np.arange(178), (4, 1, 1)))
    assert names(signals) == ["no seizure", "seizure", "no seizure", "no seizure"]
    assert signals.group.tolist() == [1, 2, 1, 0]


def test_ts_with_unequal_lengths_that_its_header_denies(tmp_path):
    text = (
        "# a: note\n@ProblemName a\n@equalLength true\n@CLASSLABEL True Up down\n@DATA\n1,?,3:4,5,6:down\r\n\n7,8:9:up"
    )
    signals = from_text(tmp_path / "a.ts", text)
    assert signals.x.tolist() == [[[1, 2, 3], [4, 5, 6]], [[7, 8, 8], [9, 9, 9]]]
    assert (names(signals), signals.kind, signals.ragged) == (["down", "Up"], "series", True)


@pytest.mark.parametrize(
    "text",
    [
        "@classLabel false\n@data\n1,2:3,4\n",
        "@targetLabel true\n@data\n1,2:3,4:0.7\n",
        "@timeStamps true\n@data\n(2020-01-01 00:00:00,1),(2020-01-01 00:00:01,2):(0,3),(1,4)\n",
    ],
)
def test_ts_without_classes(tmp_path, text):
    signals = from_text(tmp_path / "a.ts", text)
    assert (signals.x.tolist(), names(signals)) == ([[[1, 2], [3, 4]]], [""])


def test_uci_har(tmp_path):
    for part, activity in {"train": 1, "test": 6}.items():
        folder = tmp_path / "UCI HAR Dataset" / part
        (folder / "Inertial Signals").mkdir(parents=True)
        for i, channel in enumerate(har.CHANNELS):
            np.savetxt(folder / "Inertial Signals" / f"{channel}_{part}.txt", np.full((2, 128), -i), " %14.7e", "")
        (folder / f"y_{part}.txt").write_text(f"{activity}\n{activity}\n")
        (folder / f"subject_{part}.txt").write_text(f"{activity}\n{activity + 1}\n")
    signals = load_signals(tmp_path)
    np.testing.assert_array_equal(signals.x, np.broadcast_to(-np.arange(9)[:, None], (4, 9, 128)))
    assert (names(signals), signals.group.tolist()) == (["WALKING"] * 2 + ["LAYING"] * 2, [0, 1, 2, 3])
    assert len(load_signals(folder)) == 2
    (folder / "y_test.txt").unlink()
    with pytest.raises(InputError, match="missing"):
        load_signals(tmp_path)


@given(arrays(np.float32, array_shapes(min_dims=3, max_dims=3), elements=st.floats(-1e6, 1e6, width=32)))
def test_text_formats_give_back_what_was_written(tmp_path_factory, x):
    folder = tmp_path_factory.mktemp("text")
    cells = [[",".join(map(repr, channel)) for channel in row] for row in x.tolist()]
    ts = from_text(folder / "a.ts", "@classLabel true a\n@data\n" + "".join(":".join(row) + ":a\n" for row in cells))
    np.testing.assert_array_equal(ts.x, x)
    np.testing.assert_array_equal(from_text(folder / "a.csv", "".join(f"1,{row[0]}\n" for row in cells)).x, x[:, :1])


@pytest.mark.parametrize("suffix", [".npz", ".npy", ".pkl", ".h5", ".ts", ".csv"])
@given(cut=st.floats(0, 1), junk=st.binary(max_size=4), keep_rest=st.booleans())
def test_a_damaged_file_loads_or_gets_a_message(tmp_path_factory, suffix, cut, junk, keep_rest):
    folder = tmp_path_factory.mktemp("damaged")
    np.savez_compressed(folder / "a.npz", iq=FRAMES, label=np.arange(6))
    np.save(folder / "a.npy", FRAMES[:1])
    (folder / "a.pkl").write_bytes(pickle.dumps({("a", 0): FRAMES[:1]}))
    with h5py.File(folder / "a.h5", "w") as file:
        file["iq"] = FRAMES
    (folder / "a.ts").write_text("@classLabel true a\n@data\n1,2:3,4:a\n5,6:7,8:a\n")
    (folder / "a.csv").write_text("id,x1,x2,y\na,1,2,3\nb,4,5,6\n")
    path = folder / f"a{suffix}"
    whole = path.read_bytes()
    at = int(cut * len(whole))
    path.write_bytes(whole[:at] + junk + whole[at + len(junk) :] * keep_rest)
    try:
        assert np.isfinite(load_signals(path).x).all()
    except InputError as error:
        assert path.name in str(error)


def test_the_archives_own_files(shared_data):
    motions = load_signals(shared_data / "series" / "BasicMotions_TRAIN.ts")
    assert (motions.x.shape, np.bincount(motions.label).tolist()) == ((40, 6, 100), [10] * 4)
    path = shared_data / "series" / "ProximalPhalanxOutlineCorrect_TEST.tsv"
    np.testing.assert_array_equal(load_signals(path).x[:, 0], np.loadtxt(path, np.float32)[:, 1:])


def test_a_sweep_is_sent_to_explore(tmp_path):
    path = tmp_path / "sweep.csv"
    path.write_text("2024-05-20, 10:00:00, 88000000, 88010000, 5000.00, 64, -40.10, -40.20, -40.20\n" * 3)
    with pytest.raises(InputError, match="--config=explore"):
        load_signals(path)


def test_an_ignored_key_is_named(tmp_path, caplog):
    np.savez(tmp_path / "x.npz", x=np.random.default_rng(0).normal(size=(4, 8)), labels=[0, 1, 0, 1])
    assert not load_signals(tmp_path / "x.npz").labelled.size
    assert "ignored: 'labels'" in caplog.text
