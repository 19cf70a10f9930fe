import numpy as np
import pytest
import tensorflow_datasets as tfds

from sslspec.data_builders.signals import signal_examples
from sslspec.data_builders.tiles import tile_examples
from sslspec.io.recording import Recording
from sslspec.io.tiles import TileGrid
from sslspec.loading import load_signals
from sslspec.simulate.waterfall import simulate_waterfall


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("SSLSPEC_CACHE", str(tmp_path))
    return tmp_path / "datasets"


def test_tfds_builds_signals_by_name_as_the_launcher_does(tmp_path, datasets):
    x = np.random.default_rng(0).normal(size=(5, 3, 7)).astype(np.float32)
    np.savez(path := tmp_path / "x.npz", x=x, label=np.arange(5))
    source = tfds.data_source("sslspec_signals", split="train", data_dir=datasets, builder_kwargs={"path": str(path)})
    assert list(source[0]) == ["x"]
    np.testing.assert_array_equal([example["x"] for example in source], x)
    signal_examples(load_signals(path))
    assert len(list(datasets.rglob("dataset_info.json"))) == 1


def test_tfds_opens_a_runs_tiles_by_name_with_typed_features(datasets):
    grid = TileGrid(simulate_waterfall(256)[0])
    expected = tile_examples(grid).take(np.array([9]))["x"][0]
    (config,) = (datasets / "sslspec_tiles").iterdir()
    features = tfds.builder(f"sslspec_tiles/{config.name}", data_dir=datasets).info.features
    assert (features["codes"].shape, features["codes"].np_dtype) == ((128, 128), np.uint8)
    tile = tfds.data_source(f"sslspec_tiles/{config.name}", split="train", data_dir=datasets)[9]
    np.testing.assert_array_equal(tile["codes"] * tile["step"] + tile["low"], expected)
    assert (tile["row_start"], tile["bin_start"], tile["time_start"]) == (128, 128, grid.time_start[9])


def test_tiles_above_the_floor_keep_a_carrier_and_what_is_missing():
    power = np.random.default_rng(0).normal(np.linspace(-112, -108, 256), 1, (512, 256)).astype(np.float32)
    power[:, 200:204] += 20
    power[3, 5] = np.nan
    tiles = tile_examples(TileGrid(Recording.from_array(power)), np.array([0, 3]), subtract_floor=True)
    idle, carrier = tiles.take(np.arange(2))["x"]
    assert np.argwhere(np.isnan(idle)).tolist() == [[3, 5]]
    assert np.abs(np.nanmean(idle, 0)).max() < 0.7
    assert carrier[:, 72:76].mean() == pytest.approx(20, abs=0.5)
