import h5py
import numpy as np
import pytest

from sslspec import InputError, SpectrumClusterer, load_recording, load_signals
from sslspec.io.recording import Recording
from sslspec.runs.config_files import read_options
from sslspec.runs.info import describe_input

BYTES = np.random.default_rng(0).integers(0, 256, 1 << 14, np.uint8)


@pytest.mark.parametrize(
    ("urh", "usual"), [("complex", "cf32"), ("complex16s", "cs8"), ("complex16u", "cu8"), ("complex32s", "cs16")]
)
def test_a_format_stands_for_a_suffix(tmp_path, urh, usual):
    for suffix in urh, usual, "bin", "dat", "other", "cf64":
        np.linspace(-1, 1, 4096, dtype=np.float32).tofile(tmp_path / f"a.{suffix}")
    expected = load_recording(tmp_path / f"a.{usual}").power_db
    np.testing.assert_array_equal(load_recording(tmp_path / f"a.{urh}").power_db, expected)
    for suffix in "bin", "dat", "other", "cf64":
        np.testing.assert_array_equal(load_recording(tmp_path / f"a.{suffix}", format=usual.upper()).power_db, expected)


def test_a_format_leaves_a_folders_notes_alone(tmp_path):
    names = ["door/a.bin", "door/b_433.92M_250k", "tyre/c.iq", "tyre/d.dat"]
    for name in [*names, "tyre/photo.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        BYTES.tofile(tmp_path / name)
    (tmp_path / "README").write_text("Recorded on the roof\n" * 50)
    expected = [str(tmp_path / name) for name in names]
    assert [segment.source for segment in load_recording(tmp_path, format="cu8").segments] == expected
    signals = load_signals(tmp_path, format=".cu8")
    assert ([source.name for source in signals.sources], signals.classes.tolist()) == (expected, ["door", "tyre"])
    assert "4 files" in describe_input(str(tmp_path), read_options({"data.format": "cu8"}))[1]


def test_formats_that_are_not_iq(tmp_path):
    with (tmp_path / "a.bin").open("wb") as file:
        np.save(file, -np.ones((3, 4)))
    assert load_recording(tmp_path / "a.bin", format="npy").power_db.shape == (3, 4)
    (tmp_path / "a.dat").write_text("1\t0.5\t2\n2\t3\t4\n")
    assert load_signals(tmp_path / "a.dat", format="tsv").x.shape == (2, 1, 2)


@pytest.mark.parametrize("load", [load_recording, load_signals])
def test_a_missing_or_unknown_format_is_named(tmp_path, load):
    for name in "a.bin", "a.dat":
        BYTES.tofile(tmp_path / name)
        with pytest.raises(InputError, match=r"--config\.data\.format"):
            load(tmp_path / name)
    with pytest.raises(InputError, match="no format 'cu9'; choose from cu8"):
        load(tmp_path / "a.bin", format="cu9")


def test_an_estimator_reads_every_file_with_its_overrides(tmp_path):
    np.tile(BYTES, 8).tofile(tmp_path / "a.bin")
    fitted = SpectrumClusterer(2, config="pca", overrides={"data.format": "cu8"}).fit(tmp_path / "a.bin")
    assert len(fitted.predict(tmp_path / "a.bin")) == len(fitted.transform(tmp_path / "a.bin")) == len(fitted.labels_)


@pytest.mark.parametrize("name", ["a_100M_250k.cu8", "a.csv"])
def test_calibration_moves_every_level_and_frequency(tmp_path, name):
    BYTES.tofile(tmp_path / "a_100M_250k.cu8")
    (tmp_path / "a.csv").write_text("2024-03-27, 10:00:00, 100000000, 102000000, 1000000.00, 9, -1, -2\n")
    plain, true = load_recording(tmp_path / name), load_recording(tmp_path / name, level_offset_db=-20.0, ppm=50.0)
    np.testing.assert_allclose(true.power_db, plain.power_db[:] - 20, atol=1e-3)
    np.testing.assert_allclose(true.frequencies_hz, plain.frequencies_hz * 1.00005, rtol=1e-12)
    assert true.fingerprint != plain.fingerprint
    if samples := true.segments[0].samples:
        assert np.abs(samples.read(0, 8192).real).max() == pytest.approx(samples.full_scale) == pytest.approx(0.1)


def band(averaged):
    power = np.random.default_rng(0).gamma(averaged, 1 / averaged, (64, 128))
    power[:, 60:64] *= 100
    return power


@pytest.mark.parametrize("averaged", [1, 30])
@pytest.mark.parametrize("scale", [1e-15, 1e-3, 0.05, 1, 10, 1e6])
def test_linear_power_is_converted(tmp_path, scale, averaged):
    power = band(averaged) * scale
    np.save(tmp_path / "a.npy", power)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["rss"] = power
    header = "2024-03-27, 10:00:{:02}, 1000, 1128, 1.0, 9, "
    lines = [header.format(second) + ", ".join(map(str, row)) + "\n" for second, row in enumerate(power[:60])]
    (tmp_path / "a.csv").write_text("".join(lines))
    for recording in *map(load_recording, tmp_path.iterdir()), Recording.from_array(power):
        np.testing.assert_allclose(recording.power_db[:60], 10 * np.log10(power[:60]), atol=1e-3)


@pytest.mark.parametrize("averaged", [4, 30, 1000])
@pytest.mark.parametrize("floor", [2, 20, 100])
def test_linear_noise_at_the_level_of_decibels_is_known_by_its_skew(averaged, floor):
    noise = np.random.default_rng(0).gamma(averaged, 1 / averaged, (512, 256)) * np.linspace(1, 1.2, 256)
    noise[:, 60:64] += 1
    noise[100:104, 20:40] += 1
    np.testing.assert_allclose(Recording.from_array(floor * noise).power_db, 10 * np.log10(floor * noise), atol=1e-3)
    in_db = (10 * np.log10(noise) + 20 + floor).astype(np.float32)
    np.testing.assert_array_equal(Recording.from_array(in_db).power_db, in_db)


@pytest.mark.parametrize(
    "change",
    [
        lambda db: db,
        lambda db: db + 5,
        lambda db: db + 107,
        lambda db: np.maximum(db, 0),
        lambda db: np.rint(9 * db + 50),
    ],
)
def test_levels_in_db_stay_as_they_are(change):
    power = change(10 * np.log10(band(30))).astype(np.float32)
    np.testing.assert_array_equal(Recording.from_array(power).power_db, power)
