import datetime as dt
import json
import resource
import zipfile

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sslspec import InputError, Recording, load_recording

POWER = np.random.default_rng(0).integers(-130, -60, (10, 1024)).astype(np.float32)
MIDNIGHT = dt.datetime.fromisoformat("2017-06-06T00:00:00+02:00").timestamp()
SECONDS = np.arange(10) * 0.2 + 600 * (np.arange(10) >= 6)


def json_lines():
    stamps = [(dt.datetime(2017, 6, 6) + dt.timedelta(seconds=second)).isoformat() for second in SECONDS]
    return "".join(
        json.dumps({"Time": stamp, "Measurements": row.tolist()}) + "\n"
        for stamp, row in zip(stamps, POWER, strict=True)
    )


def write_hdf5(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)
    return path


@pytest.mark.parametrize("zipped", [False, True])
def test_logatec_json_lines(tmp_path, zipped):
    path = tmp_path / "ws_traffic_20170606"
    path.write_text(json_lines())
    if zipped:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("README", "About")
            archive.writestr(path.name, json_lines())
    recording = load_recording(path, center_hz=868.1e6)
    np.testing.assert_array_equal(recording.power_db, POWER)
    np.testing.assert_allclose(recording.times - MIDNIGHT, SECONDS, atol=1e-6)
    assert [segment.rows for segment in recording.segments] == [6, 4]
    assert recording.frequencies_hz[[0, 512]].tolist() == [868.1e6 - 96e3, 868.1e6]
    assert load_recording(path, timezone="UTC").times[0] == MIDNIGHT + 7200


def test_logatec_with_a_cut_last_line(tmp_path, caplog):
    (tmp_path / "a").write_text(json_lines()[:-50])
    np.testing.assert_array_equal(load_recording(tmp_path / "a").power_db, POWER[:-1])
    assert "line 10" in caplog.text


@pytest.mark.parametrize("unit", [1, 1e3, 1e9])
def test_hdf5_with_timestamps(tmp_path, unit):
    recording = load_recording(
        write_hdf5(tmp_path / "a.h5", rss=POWER.astype("i2"), timestamp=(MIDNIGHT + SECONDS) * unit)
    )
    np.testing.assert_array_equal(recording.power_db, POWER)
    np.testing.assert_allclose(recording.times - MIDNIGHT, SECONDS, atol=1e-5)
    assert len(recording.segments) == 2 and recording.frequencies_hz is None


def test_npy_marks_infinities_as_missing(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[1, -np.inf], [np.nan, 2]]).T)
    recording = load_recording(tmp_path / "a.npy", center_hz=10.0, sample_rate_hz=4.0)
    np.testing.assert_array_equal(recording.power_db, [[1, np.nan], [np.nan, 2]])
    assert recording.frequencies_hz.tolist() == [8, 10] and recording.times is None


@given(st.one_of(st.slices(10), st.integers(-10, 9), st.lists(st.integers(-10, 9), min_size=1)), st.slices(1024))
def test_power_is_indexed_like_an_array(rows, bins):
    segments = tuple(Recording.from_array(part).segments[0] for part in (POWER[:3], POWER[3:]))
    power = Recording(segments, "array", str).power_db
    np.testing.assert_array_equal(power[rows], POWER[rows], strict=True)
    np.testing.assert_array_equal(power[rows, bins], POWER[rows, bins], strict=True)


def test_a_folder_skips_what_is_no_recording_but_not_a_broken_one(tmp_path):
    for name in "day10.npy", "day2.npy", "sub/day3.npy", ".hidden.npy", "run/model/weights.npy":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / name, POWER)
    (tmp_path / "run/config.json").write_text('{"format_version": 1}')
    (tmp_path / "README.md").write_text("Recorded on the roof")
    (tmp_path / "labels.csv").write_text("file,device\nday2.npy,door\n")
    (tmp_path / "todo.csv").write_text("")
    np.save(tmp_path / "frames.npy", np.zeros((3, 2, 8)))
    names = [str(tmp_path / name) for name in ("day2.npy", "day10.npy", "sub/day3.npy")]
    assert [segment.source for segment in load_recording(tmp_path).segments] == names
    assert [segment.source for segment in load_recording(tmp_path / "d*.npy").segments] == names[:2]
    (tmp_path / "broken.cu8").write_bytes(b"")
    with pytest.raises(InputError, match=r"broken\.cu8 is empty"):
        load_recording(tmp_path)


def test_more_files_than_may_be_open(tmp_path):
    for number in range(100):
        (tmp_path / f"{number}.cu8").write_bytes(bytes(512))
        (tmp_path / f"{number}.csv").write_text("2024-03-27, 10:00:00, 100, 102, 1.00, 9, -1, -2\n")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (90, hard))
    try:
        assert np.asarray(load_recording(tmp_path).power_db).shape == (300, 128)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def test_the_fingerprint_follows_content_and_settings(tmp_path):
    path = tmp_path / "a.cu8"
    path.write_bytes(bytes(512))
    first, again, other = (load_recording(path, fft_size=size).fingerprint for size in (128, 128, 64))
    path.write_bytes(b"1" + bytes(511))
    assert first == again and len({first, other, load_recording(path, fft_size=128).fingerprint}) == 3


def huge_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("rss", (10**12, 1024), "i2", chunks=(1, 1024))


def cut(write):
    return lambda path: (write(path), path.write_bytes(path.read_bytes()[:-100]))


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("a.csv", lambda path: None, "does not exist"),
        ("*.csv", lambda path: None, "no file matches"),
        ("folder", lambda path: path.mkdir(), "holds no recording"),
        ("a.h5", lambda path: path.touch(), "is empty"),
        ("a.h5", cut(lambda path: write_hdf5(path, rss=POWER)), "truncated"),
        ("a.h5", lambda path: write_hdf5(path, power=POWER), "no dataset 'rss'"),
        ("a.h5", lambda path: write_hdf5(path, rss=POWER, timestamp=[1]), "one value for each"),
        ("a.h5", lambda path: write_hdf5(path, X=np.zeros((2, 8, 2))), "set of signals"),
        ("a.h5", huge_hdf5, "the limit"),
        ("a.npy", cut(lambda path: np.save(path, POWER)), "cut off"),
        ("a.npy", lambda path: np.save(path, POWER[0]), "a waterfall is"),
        ("a.npz", lambda path: np.savez(path, iq=np.zeros((2, 2, 8))), "set of signals"),
        ("a.cu8", lambda path: path.write_bytes(bytes(100)), "too few for a row"),
        ("a.bin", lambda path: path.write_bytes(bytes(1000)), "give --config.data.format=cu8"),
        ("a.png", lambda path: path.write_bytes(bytes(range(256))), "not a recording"),
        ("a.sigmf-meta", lambda path: path.write_text('{"global": {'), "not JSON"),
        ("a.sigmf-data", lambda path: path.write_bytes(bytes(8)), "needs a.sigmf-meta"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, name, write, cause):
    write(tmp_path / name)
    with pytest.raises(InputError, match=cause) as raised:
        load_recording(tmp_path / name)
    assert name in str(raised.value) and "\n" not in str(raised.value)


@pytest.mark.parametrize("option", [{"fft_size": 0}, {"average": 0}, {"sample_rate_hz": -1.0}, {"center_hz": np.nan}])
def test_bad_options_are_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        load_recording("a.cu8", **option)


def test_reference_hdf5(shared_data):
    for name in "logatec_excerpt.h5", "waterfall.h5":
        with h5py.File(shared_data / name) as file:
            np.testing.assert_array_equal(load_recording(shared_data / name).power_db[-100:], file["rss"][-100:])
