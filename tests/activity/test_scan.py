"""The floor and the detector, on noise and signals whose truth is known by construction."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from sslspec.activity.scan import scan
from sslspec.io.recording import Recording
from sslspec.io.recordings import load_recording
from sslspec.io.tiles import TileGrid
from sslspec.simulate.devices import random_devices, simulate_devices

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SHAPE = (1024, 1024)
X = np.linspace(-1, 1, SHAPE[1])
ROW = np.arange(SHAPE[0])[:, None]


def db(power):
    return 10 * np.log10(power)


def windowed(rng, shape):
    window = np.hanning(shape[1]) / np.linalg.norm(np.hanning(shape[1]))
    return np.abs(np.fft.fft((rng.normal(size=shape) + 1j * rng.normal(size=shape)) * window)) ** 2 / 2


# Linear power, of mean about 1.
NOISES = {
    "one FFT": lambda rng, shape: rng.exponential(size=shape),
    "windowed FFT": windowed,
    "3 FFTs": lambda rng, shape: rng.gamma(3, 1 / 3, shape),
    "30 FFTs": lambda rng, shape: rng.gamma(30, 1 / 30, shape),
    "3000 FFTs": lambda rng, shape: rng.gamma(3000, 1 / 3000, shape),
    "Gaussian in dB": lambda rng, shape: 10 ** rng.normal(-0.1, 0.3, shape),
    "flickering gain": lambda rng, shape: rng.gamma(30, 1 / 30, shape) * 10 ** rng.normal(0, 0.05, (shape[0], 1)),
}
FLOORS = {
    "tilt": 6 * X,
    "dome": -10 * X**2,
    "roll-off": 3 * X - 20 * np.clip((np.abs(X) - 0.75) / 0.25, 0, 1) ** 2,
    "wide roll-off": -8 * np.clip((np.abs(X) - 0.6) / 0.4, 0, 1),
    "drift": ROW / 128 + 0 * X,
    "step": 5.0 * (ROW > 600) + 0 * X,
}


def noise(kind="30 FFTs", shape=SHAPE):
    return NOISES[kind](np.random.default_rng(0), shape)


def grid_of(power_db, **fields):
    recording = Recording.from_array(power_db)
    return TileGrid(dataclasses.replace(recording, segments=(dataclasses.replace(recording.segments[0], **fields),)))


def scanned(power_db, **fields):
    (result,) = scan(grid_of(power_db, **fields).bands())
    return result


@pytest.mark.parametrize("kind", NOISES)
def test_noise_is_idle_on_any_floor(kind):
    power = db(noise(kind))
    occupied = {name: int(scanned(power + floor - 100).occupied.sum()) for name, floor in FLOORS.items()}
    assert sum(occupied.values()) <= 0.01 * 64 * len(FLOORS), occupied


@pytest.mark.parametrize("kind", ["one FFT", "30 FFTs"])
@pytest.mark.parametrize("floor", FLOORS)
def test_the_floor_is_the_mean_power_of_the_noise(kind, floor):
    power = noise(kind)
    power[:, 300:330] += 100
    result = scanned(db(power) + FLOORS[floor])
    error = (result.power_db - result.excess_db - FLOORS[floor])[:, 128:-128]
    assert abs(error.mean()) < 0.2
    assert error.std() < 0.3


@pytest.mark.parametrize("spread_db", [0.2, 0.8])
def test_whole_decibels_are_idle(spread_db):
    power = np.round(np.random.default_rng(0).normal(-127, spread_db, SHAPE) + FLOORS["dome"] / 3)
    assert not scanned(power).occupied.any()


def test_missing_values_are_never_active():
    power = db(noise())
    power[:, 200] += 6
    power[np.random.default_rng(1).random(SHAPE) < 0.1] = np.nan
    power[100:400, 500:900], power[700], power[:, 40] = np.nan, -np.inf, np.inf
    result = scanned(power)
    missing = ~np.isfinite(power)
    assert not result.active[missing].any()
    assert not result.excess_db[missing].any()
    np.testing.assert_array_equal(result.occupied.reshape(8, 8), np.tile(np.arange(8) == 1, (8, 1)))


@pytest.mark.parametrize("kind", NOISES)
@pytest.mark.parametrize(("left", "right", "snr_db"), [(300, 301, 1), (20, 23, 6), (400, 640, 1), (210, 810, 12)])
def test_what_is_always_on_is_occupied(kind, left, right, snr_db):
    power = noise(kind, (512, 1024))
    power[:, left:right] += 10 ** (snr_db / 10) * noise(kind, (512, 1024))[::-1, left:right]
    result = scanned(db(power) + FLOORS["tilt"] / 3 - 4 * X**10)
    expected = (np.arange(8) >= left // 128) & (np.arange(8) <= (right - 1) // 128)
    np.testing.assert_array_equal(result.occupied.reshape(4, 8), np.tile(expected, (4, 1)))
    assert result.active[:, left:right].mean() > 0.8


@pytest.mark.parametrize("kind", ["windowed FFT", "30 FFTs"])
def test_the_centre_spike_is_idle_but_a_burst_on_it_is_not(kind):
    power = noise(kind)
    power[:, 511:514] += np.array([250, 1000, 250]) * 10 ** np.random.default_rng(1).normal(0, 0.1, (1024, 1))
    assert not scanned(db(power), centre_bins=(512,)).occupied.any()
    power[300:320, 512] += 1e5
    assert np.flatnonzero(scanned(db(power), centre_bins=(512,)).occupied).tolist() == [2 * 8 + 4]


@pytest.mark.parametrize("kind", ["windowed FFT", "30 FFTs"])
@pytest.mark.parametrize("station_db", [30 - 30 * X**2, 20 - 20 * np.abs(X), 5 * np.exp(-4 * np.abs(X))])
def test_one_station_that_fills_the_span(kind, station_db):
    assert scanned(db(noise(kind)) + station_db).occupied.reshape(8, 8)[:, 3:5].all()


def swept(hops, hop_bins, step_db):
    """A floor with a scallop and a centre spike in every hop and a step at every seam, and its segment's fields."""
    scallop = -5 * np.linspace(-1, 1, hop_bins) ** 4 + 4 * (np.arange(hop_bins) == hop_bins // 2)
    floor = (scallop + np.random.default_rng(2).uniform(-step_db, step_db, (hops, 1))).ravel()
    starts = np.arange(hops) * hop_bins
    fields = {"hop_starts": tuple(starts), "centre_bins": tuple(starts + hop_bins // 2)}
    return floor, fields | {"bin_width_hz": 2.4e6 / hop_bins}


@pytest.mark.parametrize(("hops", "hop_bins"), [(2, 512), (4, 400), (12, 128), (4, 32), (40, 32), (200, 8)])
def test_hop_seams_are_idle_and_a_wide_channel_is_not(hops, hop_bins):
    floor, fields = swept(hops, hop_bins, 2)
    power = noise("3000 FFTs", (128, len(floor)))
    assert not scanned(db(power) + floor, **fields).occupied.any()
    if hops >= 12:
        channel = slice(int(4.3 * hop_bins), int(7.5 * hop_bins))
        power[:, channel] *= 30
        active = scanned(db(power) + floor, **fields).active
        assert active[:, channel].mean() > 0.95
        assert active.sum() < 1.05 * active[:, channel].sum()


@pytest.mark.parametrize(("hops", "hop_bins"), [(1, 480), (6, 480), (10, 480), (20, 24)])
def test_every_station_of_a_crowded_fm_band_is_found(hops, hop_bins):
    floor, fields = swept(hops, hop_bins, 1)
    rng, hertz = np.random.default_rng(3), np.arange(len(floor)) * fields["bin_width_hz"]
    stations = np.arange(100e3, hertz[-1], 200e3)
    stations = stations[rng.random(len(stations)) < 0.6]
    levels = 10 ** rng.uniform(1, 3.5, (len(stations), 1))
    spectrum = 1 + (levels * np.exp(-(((hertz - stations[:, None]) / 30e3) ** 2) / 2)).sum(axis=0)
    result = scanned(db(noise(shape=(128, len(floor))) * spectrum) + floor, **fields)
    # In bins of 100 kHz, a weak station beside a strong one may have no peak of its own.
    peaks = signal.find_peaks(np.append(0, db(spectrum)), prominence=6)[0] - 1
    assert len(peaks) > 0.8 * len(stations)
    assert result.active[:, peaks].mean(axis=0).min() > 0.95


@pytest.mark.parametrize("kind", ["one FFT", "30 FFTs"])
def test_a_burst_at_a_border_stays_in_its_tile(kind):
    power = noise(kind)
    power[128:256, 256:384] += 1e4
    power[630:640, 630:640] += 10
    result = scanned(db(power))
    assert np.flatnonzero(result.occupied).tolist() == [1 * 8 + 2, 4 * 8 + 4]
    assert result.active.sum() < 128 * 128 + 2 * 100


@pytest.mark.parametrize(
    ("kind", "rows", "bins", "snr_db"),
    [
        ("30 FFTs", 1, 128, -3),
        ("30 FFTs", 40, 1, -1),
        ("30 FFTs", 2, 3, 4),
        ("one FFT", 1, 128, 3),
        ("one FFT", 8, 8, 4),
    ],
)
def test_weak_bursts_are_found(kind, rows, bins, snr_db):
    power = noise(kind)
    for tile in range(8):
        power[tile * 131 :][:rows, tile * 128 :][:, :bins] *= 1 + 10 ** (snr_db / 10)
    found = sorted((one.row_start, one.bin_start, one.bin_stop) for one in scanned(db(power)).transmissions)
    expected = [(tile * 131, tile * 128, tile * 128 + bins) for tile in range(8)]
    np.testing.assert_allclose(found, expected, atol=2 + max(rows, bins) / 4)


def test_a_long_burst_over_the_whole_span_is_not_drift():
    power = noise("one FFT", (2048, 128))
    power[512:1280] *= 50
    assert np.flatnonzero(scanned(db(power)).occupied).tolist() == [4, 5, 6, 7, 8, 9]


@pytest.mark.parametrize("full_scale", [100.0, 2.0])
def test_short_captures_that_are_mostly_signal_or_clip(tmp_path, full_scale):
    for seed, device in enumerate(random_devices(8, seed=1)):
        samples, boxes = simulate_devices([device], 1, seed, snr_db=(15, 25))
        path = tmp_path / f"{seed}_433.92M_250k.cf32"
        np.clip(samples.view(np.float32) / full_scale, -1, 1).tofile(path)
        (result,) = scan(TileGrid(load_recording(path, fft_size=128)).bands())
        rows = np.flatnonzero(result.active.any(axis=1))
        assert rows[0] // 128 in (boxes.row_start[0] // 128, (boxes.row_start[0] + 1) // 128)
        assert rows[-1] // 128 in ((boxes.row_stop[0] - 1) // 128, (boxes.row_stop[0] - 2) // 128)
        assert abs(np.median(result.excess_db[: boxes.row_start[0]]) - db(np.log(2))) < 1


def test_a_short_last_band_stands_alone():
    power = noise("one FFT", (130, 256 * 128))
    power[128:, 1000:1100] *= 30
    *_, last = grid_of(db(power)).bands()
    (result,) = scan([last])
    assert result.power_db.shape == (2, 256 * 128)
    assert np.flatnonzero(result.occupied).tolist() == [7, 8]


@given(
    st.integers(1, 140),
    st.integers(1, 140),
    st.integers(1, 20),
    st.sampled_from([0.0, 1.0, 1e4]),
    st.sampled_from([0.0, 0.5, 1.0]),
)
def test_any_array_gives_finite_results(rows, bins, hop_bins, spread, missing):
    rng = np.random.default_rng(0)
    power = np.where(rng.random((rows, bins)) < missing, np.nan, rng.normal(0, spread, (rows, bins)))
    starts = tuple(range(0, bins, hop_bins**2))
    grid = grid_of(power, hop_starts=starts, centre_bins=starts)
    (result,) = scan(grid.bands())
    assert np.isfinite(result.excess_db).all()
    assert not result.active[np.isnan(power)].any()
    assert spread or not result.occupied.any()
    for found in result.transmissions:
        assert 0 <= found.row_start < found.row_stop <= rows and 0 <= found.bin_start < found.bin_stop <= bins
        assert np.isfinite([found.centre_bin, found.width_bins, found.peak_db, found.mean_db, found.snr_db]).all()


@pytest.mark.parametrize(
    ("name", "station_hz", "quiet_hz"),
    [
        ("sweeps/fm_band_2h.csv.gz", 91.2e6, 94.6e6),
        ("sweeps/one_station.csv", 88.103e6, 88.06e6),
        ("sigmf/fm_2Msps.sigmf-meta", 98.1e6, 98e6),
    ],
)
def test_real_fm_stations_are_occupied(shared_data, name, station_hz, quiet_hz):
    result = next(scan(TileGrid(load_recording(shared_data / name)).bands()))
    station, quiet = np.searchsorted(result.band.segment.frequencies_hz, [station_hz, quiet_hz])
    assert result.active[:, station].mean() > 0.5
    assert result.active[:, quiet].mean() < 0.02


def test_frequent_strong_bursts_are_not_taken_for_a_faint_carrier_between_them():
    power_db, bursts = np.random.default_rng(0).normal(-100, 1, (500, 380)), np.zeros((500, 380), bool)
    for top in 20, 300, 400:
        bursts[top : top + 50, 300:320] = True
    (scanned,) = scan(grid_of(np.where(bursts, -80, power_db)).bands())
    np.testing.assert_array_equal(scanned.active, bursts)
