"""Descriptions against the truth of the simulator."""

import dataclasses

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sslspec import SpectrumClusterer
from sslspec.activity.classical import CLASSICAL_DETECTORS
from sslspec.activity.scan import scan
from sslspec.activity.units import format_duration, format_frequency, format_place
from sslspec.io.recording import Recording
from sslspec.io.tiles import TileGrid
from sslspec.results.cover import TileCover, TileLayout
from sslspec.results.transmissions import SCHEMA
from sslspec.simulate.waterfall import BIN_WIDTH_HZ, EMITTERS, ROW_SECONDS, Emitter, simulate_waterfall
from tests.report.toy_run import catalogue_of


def occupied(recording):
    return np.concatenate([scanned.occupied for scanned in scan(TileGrid(recording).bands())])


def tiles_under(grid, boxes):
    """(tiles, boxes): whether they overlap."""
    in_time = (grid.row_start[:, None] < boxes.row_stop) & (grid.row_stop[:, None] > boxes.row_start)
    return in_time & (grid.bin_start[:, None] < boxes.bin_stop) & (grid.bin_stop[:, None] > boxes.bin_start)


def described(recording):
    """The description of all occupied tiles as one cluster."""
    return catalogue_of(recording, occupied(recording).astype(int), 2).descriptions[1]


def with_bursts(shape, *places, **fields):
    power = np.random.default_rng(0).normal(-100, 1, shape)
    for place in places:
        power[place] += 15
    recording = Recording.from_array(power)
    return dataclasses.replace(recording, segments=(dataclasses.replace(recording.segments[0], **fields),))


@pytest.fixture(scope="module")
def band():
    """The default band, as `explore` catalogues it."""
    recording, boxes = simulate_waterfall(16_384, seed=1)
    fitted = SpectrumClusterer().fit(recording)
    return boxes, tiles_under(TileGrid(recording), boxes), fitted


def test_occupancy_is_the_truth(band):
    _, under, fitted = band
    assert ((fitted.labels_ > 0) != under.any(axis=1)).sum() <= 1
    assert (fitted.descriptions_[0].name, fitted.descriptions_[0].occupied) == ("idle", False)


@pytest.mark.parametrize("index", range(len(EMITTERS)), ids=[emitter.kind for emitter in EMITTERS])
def test_each_emitter_is_described_truly(band, index):
    boxes, _, fitted = band
    emitter, lowest_hz = EMITTERS[index], 868.1e6 - 512.5 * BIN_WIDTH_HZ
    own = boxes.kind == emitter.kind
    rows = fitted.transmissions_.filter(pl.col("row_start").is_in(boxes.row_start[own].tolist()))
    found = fitted.descriptions_[rows["cluster"].mode()[0]]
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
    recording = with_bursts((4096, 1024), np.s_[row % 512 // 4 == 10], np.s_[:, 300])
    _, stripes, carrier = SpectrumClusterer().fit(recording).descriptions_
    assert stripes.name == "bin 512, 1,024 bins, 4-row bursts every 512 rows"
    assert carrier.name == "bin 300, 1 bin, always on"


def test_both_tones_of_fsk_count_and_a_carrier_beside_them_does_not():
    row = np.arange(1024)
    on = (row % 256 >= 20) & (row % 256 < 100)
    tones = np.s_[on & (row % 4 < 2), 30:32], np.s_[on & (row % 4 >= 2), 68:70]
    recording = with_bursts((1024, 128), *tones, *tones, np.s_[:, 100], row_seconds=0.01, times=lambda row: row * 0.01)
    found = SpectrumClusterer().fit(recording).descriptions_[1]
    assert found.name == "bin 50, 40 bins, 0.8 s bursts every 2.6 s"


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
    recording = with_bursts((1024, 256), np.s_[:, 20:24])
    cluster = np.where(occupied(recording), np.arange(16) // 2 % 2, 2)
    cluster[0] = -1
    names = [description.name for description in catalogue_of(recording, cluster, 4).descriptions]
    assert names[2:] == ["idle", "empty", "unknown"]
    assert names[0] != names[1]
    assert all(name.startswith("bin 22, 4 bins, always on") for name in names[:2])


@given(st.lists(st.integers(0, 128), min_size=4, max_size=4, unique=True).map(sorted))
def test_the_extent_is_that_of_the_box(edges):
    top, left, bottom, right = edges
    place = {"segment": 0, "row_start": top + 128, "row_stop": bottom + 128, "bin_start": left, "bin_stop": right}
    boxes = pl.DataFrame([dict.fromkeys(SCHEMA, 1) | place])
    grid = TileGrid(with_bursts((200, 200)))
    cover = TileCover.of([boxes], TileLayout.of(grid.segment, grid.row_start, grid.bin_start))
    assert cover.extent.T.tolist() == [[0] * 4, [0] * 4, [top, bottom, left, right], [0] * 4]
    assert [int(cover.active_bins[2]) >> bit & 1 for bit in range(32)] == [
        left < 4 * bit + 4 and 4 * bit < right for bit in range(32)
    ]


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
