import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sslspec.data_builders import builder, cache
from sslspec.data_builders.signals import SslspecSignals
from sslspec.data_builders.tiles import tile_examples
from sslspec.errors import SslspecError
from sslspec.io.codes import quantised
from sslspec.io.recording import Recording
from sslspec.io.tiles import TileGrid

ROWS = np.arange(300, dtype=np.float32).reshape(100, 3)
COLUMNS = {"x": ((3,), np.float32)}


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SSLSPEC_CACHE", str(tmp_path))


def build(fingerprint="a", calls=None):
    def batches():
        if calls is not None:
            calls.append(fingerprint)
        yield from ({"x": part} for part in np.array_split(ROWS, 7))

    return cache.built_examples(SslspecSignals, builder.Content(fingerprint, len(ROWS), COLUMNS, batches))


def test_a_dataset_is_built_once_for_each_fingerprint():
    calls = []
    for fingerprint in "aab":
        np.testing.assert_array_equal(build(fingerprint, calls).take(np.arange(100))["x"], ROWS)
    assert calls == ["a", "b"]


def test_a_large_dataset_is_sharded_and_read_from_disk(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "_IN_MEMORY_BYTES", 0)
    monkeypatch.setattr(builder, "_SHARD_RECORDS", 30)
    indices = np.array([99, 0, 31, 31, 60])
    np.testing.assert_array_equal(build().take(indices)["x"], ROWS[indices])
    assert len(list(tmp_path.rglob("*.array_record*"))) == 4


def test_a_failed_or_damaged_build_is_made_again(tmp_path):
    def failing():
        yield {"x": ROWS[:10]}
        raise OSError("gone")

    with pytest.raises(OSError, match="gone"):
        cache.built_examples(SslspecSignals, builder.Content("a", len(ROWS), COLUMNS, failing))
    build()
    (shard,) = tmp_path.rglob("*.array_record*")
    shard.write_bytes(shard.read_bytes()[:100])
    np.testing.assert_array_equal(build().take(np.arange(100))["x"], ROWS)


def test_two_builders_of_one_dataset_share_the_work():
    calls = []
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: len(build("a", calls)), range(2))) == [100, 100]
    assert calls == ["a"]


def test_a_dataset_that_does_not_fit_is_refused(monkeypatch, tmp_path):
    usage = shutil.disk_usage(tmp_path)._replace(free=10)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(SslspecError, match="SSLSPEC_CACHE"):
        build()


def test_tiles_hold_the_recording_and_follow_a_change_to_it():
    power = np.random.default_rng(0).normal(-110, 5, (200, 300)).astype(np.float32)
    power[130, 140] = np.nan
    for offset in (0, 7):
        tiles = tile_examples(TileGrid(Recording.from_array(power + offset)), np.array([0, 4, 5])).take(np.arange(3))[
            "x"
        ]
        np.testing.assert_allclose(tiles[1, :72], power[128:, 128:256] + offset, atol=0.1)
        np.testing.assert_array_equal(tiles[:1], quantised(power[None, :128, :128] + offset))
        assert np.isnan(tiles[2, :, 44:]).all()


@given(st.integers(1, 700), st.integers(1, 400))
def test_every_pixel_lies_in_exactly_one_tile(rows, bins):
    power = np.arange(-rows * bins, 0, dtype=np.float32).reshape(rows, bins)
    grid = TileGrid(Recording.from_array(power))
    tiles = np.concatenate([band.cut(band.segment.read(band.start, band.stop)) for band in grid.bands()])
    np.testing.assert_array_equal(np.sort(tiles[np.isfinite(tiles)]), power.ravel())
    np.testing.assert_array_equal(tiles[:, 0, 0], power[grid.row_start, grid.bin_start])
    np.testing.assert_array_equal(np.nanmax(tiles, (1, 2)), power[grid.row_stop - 1, grid.bin_stop - 1])
