"""Descriptions against the truth of the simulator."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sslspec.activity.classical import CLASSICAL_DETECTORS
from sslspec.activity.describe import describe_clusters
from sslspec.activity.measures import TileMeasures, measure_tiles
from sslspec.activity.scan import scan
from sslspec.activity.units import format_duration, format_frequency, format_place
from sslspec.io.recording import Recording
from sslspec.io.tiles import TileGrid
from sslspec.simulate.waterfall import BIN_WIDTH_HZ, EMITTERS, ROW_SECONDS, Emitter, simulate_waterfall


def measured(recording):
    grid = TileGrid(recording)
    return grid, TileMeasures.concatenate([measure_tiles(scanned) for scanned in scan(grid.bands())])


def tiles_under(grid, boxes):
    """(tiles, boxes): whether they overlap."""
    in_time = (grid.row_start[:, None] < boxes.row_stop) & (grid.row_stop[:, None] > boxes.row_start)
    return in_time & (grid.bin_start[:, None] < boxes.bin_stop) & (grid.bin_stop[:, None] > boxes.bin_start)


def described(recording):
    """The description of all occupied tiles as one cluster."""
    grid, measures = measured(recording)
    return describe_clusters(grid, measures, measures.occupied.astype(int), 2)[1]


def with_bursts(shape, *places, **fields):
    power = np.random.default_rng(0).normal(-100, 1, shape)
    for place in places:
        power[place] += 15
    recording = Recording.from_array(power)
    return dataclasses.replace(recording, segments=(dataclasses.replace(recording.segments[0], **fields),))


@pytest.fixture(scope="module")
def band():
    """The default band, clustered by its truth. A mixed tile goes to the first of its kinds."""
    recording, boxes = simulate_waterfall(16_384, seed=1)
    grid, measures = measured(recording)
    under = tiles_under(grid, boxes)
    kinds = np.stack([under[:, boxes.kind == emitter.kind].any(axis=1) for emitter in EMITTERS], axis=1)
    cluster = np.where(kinds.any(axis=1), kinds.argmax(axis=1) + 1, 0)
    return boxes, under, measures, cluster, describe_clusters(grid, measures, cluster, len(EMITTERS) + 1)


def test_occupancy_is_the_truth(band):
    *_, measures, cluster, descriptions = band
    assert (measures.occupied != (cluster > 0)).sum() <= 1
    assert (descriptions[0].name, descriptions[0].occupied) == ("idle", False)


@pytest.mark.parametrize("index", range(len(EMITTERS)), ids=[emitter.kind for emitter in EMITTERS])
def test_each_emitter_is_described_truly(band, index):
    boxes, under, _, cluster, descriptions = band
    emitter, found, lowest_hz = EMITTERS[index], descriptions[index + 1], 868.1e6 - 512.5 * BIN_WIDTH_HZ
    own = (boxes.kind == emitter.kind) & under[cluster == index + 1].any(axis=0)
    rows = (boxes.row_stop - boxes.row_start)[own]
    assert found.bandwidth == pytest.approx(emitter.width_bins * BIN_WIDTH_HZ, rel=0.1)
    assert found.freq_low == pytest.approx(lowest_hz + boxes.bin_start[own].min() * BIN_WIDTH_HZ, abs=1500)
    assert found.freq_high == pytest.approx(lowest_hz + boxes.bin_stop[own].max() * BIN_WIDTH_HZ, abs=1500)
    assert found.level_db == pytest.approx(np.mean(emitter.snr_db), abs=2.5)
    assert found.duty_cycle == pytest.approx(rows.sum() / 16_384, rel=0.15)
    assert found.continuous == (emitter.burst_rows is None)
    assert found.when == "throughout"
    if emitter.burst_rows:
        assert found.burst_length == pytest.approx(np.median(rows) * ROW_SECONDS, rel=0.15)
        assert found.period == pytest.approx((emitter.repeat_rows or emitter.period_rows) * ROW_SECONDS, rel=0.2)
        assert found.regular == (emitter.repeats > 1 or emitter.jitter == 0)
        assert (found.train_length is not None) == (emitter.repeats > 1)
    if emitter.repeats > 1:
        assert found.train_length == pytest.approx(emitter.repeats * emitter.repeat_rows * ROW_SECONDS, rel=0.2)
        assert found.train_period == pytest.approx(emitter.period_rows * ROW_SECONDS, rel=0.25)


@pytest.mark.parametrize(
    ("emitter", "name"),
    [
        (
            Emitter("a", (139, 139), 11, (12, 12), (2, 2), 60, jitter=0),
            "868.0301 MHz, 2.1 kHz, 0.4 s bursts every 12 s",
        ),
        (
            Emitter("b", (256, 256), 300, (9, 9), (400, 400), 900, jitter=0),
            "868.05 MHz, 56 kHz, 80 s bursts every 3 min",
        ),
        (Emitter("c", (128, 128), 64, (9, 9)), "868.028 MHz, 12 kHz, always on"),
    ],
)
def test_names(emitter, name):
    assert described(simulate_waterfall(4500, emitters=[emitter])[0]).name == name


def test_bursts_that_cross_a_carrier_and_the_carrier_keep_their_own_timing():
    row = np.arange(4096)
    grid, measures = measured(with_bursts((4096, 1024), np.s_[row % 512 // 4 == 10], np.s_[:, 300]))
    striped = (grid.row_start % 512 == 0) & ((grid.bin_start != 256) | (grid.row_start < 1024))
    _, stripes, carrier = describe_clusters(grid, measures, np.where(striped, 1, 2 * (grid.bin_start == 256)), 3)
    assert stripes.name == "bin 512, 1,024 bins, 4-row bursts every 512 rows"
    assert carrier.name == "bin 300, 1 bin, always on"


def test_both_tones_of_fsk_count_and_a_carrier_beside_them_does_not():
    row = np.arange(1024)
    on = (row % 256 >= 20) & (row % 256 < 100)
    tones = np.s_[on & (row % 4 < 2), 30:32], np.s_[on & (row % 4 >= 2), 68:70]
    grid, measures = measured(with_bursts((1024, 128), *tones, *tones, np.s_[:, 100]))
    found = describe_clusters(grid, measures, np.arange(8) % 2, 2)[0]
    assert found.name == "bin 50, 40 bins, 80-row bursts every 256 rows"


def test_two_channels_keep_their_own_period_and_units_fall_back_to_bins_and_rows():
    row = np.arange(2000)
    found = described(with_bursts((2000, 512), np.s_[row % 200 < 10, 40:50], np.s_[(row + 70) % 200 < 10, 400:410]))
    assert (found.burst_length, found.period, found.duty_cycle) == pytest.approx((10, 200, 0.1), rel=0.06)
    assert found.name == "bins 40–410, 10 bins, 10-row bursts every 200 rows"


def test_when_it_is_active():
    start = 1_700_000_000 // 86_400 * 86_400
    clock = {"times": lambda row: start + 28.125 * row, "row_seconds": 28.125, "dated": True}  # a tile is an hour
    hour = np.arange(128 * 96) // 128
    by_day = with_bursts((len(hour), 32), np.s_[(hour % 24 >= 8) & (hour % 24 < 14), 5:8], **clock)
    assert described(by_day).when == "mostly 08:00 to 14:00"
    assert described(dataclasses.replace(by_day, timezone="UTC+2")).when == "mostly 10:00 to 16:00"
    once = with_bursts((len(hour), 32), np.s_[hour == 30, 5:8], **clock)
    assert described(once).when == "2023-11-15 06:00:00 to 07:00:00 UTC"


def test_namesakes_unknown_and_empty_clusters():
    grid, measures = measured(with_bursts((1024, 256), np.s_[:, 20:24]))
    cluster = np.where(measures.occupied, np.arange(16) // 2 % 2, 2)
    cluster[0] = -1
    names = [description.name for description in describe_clusters(grid, measures, cluster, 4)]
    assert names[2:] == ["idle", "empty", "unknown"]
    assert names[0] != names[1]
    assert all(name.startswith("bin 22, 4 bins, always on") for name in names[:2])


@given(st.lists(st.integers(0, 128), min_size=4, max_size=4, unique=True).map(sorted))
def test_the_extent_is_that_of_the_mask(edges):
    (scanned,) = scan(TileGrid(with_bursts((128, 200))).bands())
    top, left, bottom, right = edges
    scanned.active[top:bottom, left:right] = True
    measures = measure_tiles(scanned)
    assert np.array(measures.extent()).T.tolist() == [[top, bottom, left, right], [0, 0, 0, 0]]
    assert measures.active_pixels.tolist() == [(bottom - top) * (right - left), 0]
    np.testing.assert_allclose(measures.floor_db, -99.9, atol=0.1)


def test_units():
    assert [format_frequency(value, "Hz") for value in (187.5, 2250, 999_999)] == ["190 Hz", "2.2 kHz", "1 MHz"]
    assert [format_duration(value, "s") for value in (512e-6, 0.04, 0.4, 600)] == ["510 µs", "40 ms", "0.4 s", "10 min"]
    assert format_place(87.51e6, 108e6, "Hz", 1e5) == "87.5–108 MHz"
    assert format_place(24e6, 1e9, "Hz", 2e8) == "24–1000 MHz"
    assert format_place(-20e3, 30e3, "Hz", 1e3) == "-20 to 30 kHz"


@pytest.mark.parametrize("name", CLASSICAL_DETECTORS)
def test_classical_detectors_find_strong_bursts(name):
    recording, boxes = simulate_waterfall(2048)
    grid = TileGrid(recording)
    (scanned,) = scan(grid.bands())
    scanned.power_db[5:9, 400:420] = np.nan
    assert (CLASSICAL_DETECTORS[name](scanned) == tiles_under(grid, boxes).any(axis=1)).mean() > 0.95
