"""The tracker, on signals whose truth is known by construction."""

import dataclasses
import functools
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from sslspec import Recording, find_transmissions, load_recording
from sslspec.activity import stretches
from sslspec.activity.channeliser import Channeliser
from sslspec.activity.pieces import Energy, Piece
from sslspec.activity.profiles import rises
from sslspec.activity.senders import one_for_each_sender
from sslspec.activity.tracker import Tracker
from sslspec.activity.windows import FLOOR_WINDOWS, Windows, window_rows
from sslspec.simulate.scenes import SCENES, box_f1, simulate_scene

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
RATE = 250e3
CENTRE = 433.92e6


def air(seconds, *signals, seed=0):
    """Noise of power 1, with each (samples, start in seconds, offset in Hz, dB over the whole band's noise)."""
    samples = np.random.default_rng(seed).normal(0, 0.5**0.5, (round(seconds * RATE), 2)) @ [1, 1j]
    for sent, start, offset, snr_db in signals:
        tuned = sent * np.exp(2j * np.pi * offset / RATE * np.arange(len(sent)))
        samples[round(start * RATE) :][: len(sent)] += tuned * 10 ** (snr_db / 20)
    return samples


def pwm(bits=60, short=90, long=266, seed=0):
    """Pulses of 360 and 1,064 µs by default."""
    widths = np.where(np.random.default_rng(seed).integers(2, size=bits), long, short)
    runs = np.stack([widths, short + long - widths], 1).ravel()
    return np.trim_zeros(np.repeat(np.arange(len(runs)) % 2 == 0, runs)).astype(complex)


def fsk(deviation_hz, bits=200, per_bit=25, seed=0):
    tones = np.repeat(np.random.default_rng(seed).choice([-1, 1], bits), per_bit) * deviation_hz
    return np.exp(2j * np.pi * np.cumsum(tones) / RATE)


def noise_like(seconds, width_hz, seed=1):
    spectrum = np.random.default_rng(seed).normal(size=(round(seconds * RATE), 2)) @ [1, 1j]
    samples = np.fft.ifft(spectrum * (np.abs(np.fft.fftfreq(len(spectrum), 1 / RATE)) <= width_hz / 2))
    return samples / samples.std()


@pytest.fixture
def stored(tmp_path):
    def store(samples, scale=0.01):
        (samples * scale).astype(np.complex64).tofile(
            path := tmp_path / f"{len(list(tmp_path.iterdir()))}_433.92M_250k.cf32"
        )
        return load_recording(path, fft_size=128)

    return store


@pytest.fixture
def track(stored):
    return lambda samples, **options: sorted(
        find_transmissions(stored(samples, **options)), key=lambda one: one.centre_hz
    )


def waterfall(power, **fields):
    return dataclasses.replace(Recording.from_array(10 * np.log10(power) - 100).segments[0], **fields)


def averaged_noise(rows, bins):
    return np.random.default_rng(0).gamma(30, 1 / 30, (rows, bins))


def boxes(found):
    return sorted((one.row_start, one.row_stop, one.bin_start, one.bin_stop) for one in found)


def figures(found):
    names = ("time_start", "time_stop", "centre_hz", "bandwidth_hz", "peak_db", "mean_db", "packets", "pulse_widths_s")
    return sorted([getattr(one, name) for name in names] for one in found)


@given(st.lists(st.integers(-20, 20), min_size=1, max_size=60), st.integers(1, 30))
def test_rises_end_at_scipys_prominent_peaks(values, height):
    curve = np.array([-99, *values * 6, -99]) + np.linspace(0, 0.1, 6 * len(values) + 2)  # no two are equal
    assert rises(curve, height + 0.5)[:, 1].tolist() == signal.find_peaks(curve, prominence=height + 0.5)[0].tolist()


def test_a_channel_equals_mixing_and_resampling(stored):
    sent = noise_like(0.2, 4e3)
    samples = stored(sent * np.exp(2j * np.pi * 20 / 128 * np.arange(len(sent))), scale=1).segments[0].samples
    channel = Channeliser(samples, 128, 1.0).tune(16, 300, 84.5, 6)
    expected = signal.resample_poly(sent[16 * 128 :], round(channel.rate * 256), 256)
    np.testing.assert_allclose(channel.samples[50:], expected[50 : len(channel.samples)], atol=0.01)


@pytest.mark.parametrize("snr_db", [3, 20, 40])
@pytest.mark.parametrize("scale", [1e-9, 0.01, 1e4])
def test_on_off_keying_is_measured(track, snr_db, scale):
    sent = np.concatenate([pwm(), np.zeros(5000)] * 3)[:-5000]
    (found,) = track(air(1, (sent, 0.3, 31e3, snr_db)), scale=scale)
    assert (found.time_start, found.time_stop) == pytest.approx((0.3, 0.3 + len(sent) / RATE), abs=6e-5)
    assert found.centre_hz == pytest.approx(CENTRE + 31e3, abs=400)
    assert found.pulse_widths_s + found.gap_widths_s == pytest.approx((360e-6, 1064e-6) * 2, rel=0.02)
    assert found.peak_db == pytest.approx(snr_db + 20 * np.log10(scale), abs=1.5)
    assert found.packets == 3 and np.isnan(found.deviation_hz) and found.bandwidth_hz < 40e3


@pytest.mark.parametrize("deviation_hz", [5e3, 20e3, 60e3])
def test_both_tones_of_fsk_are_one_transmission(track, deviation_hz):
    (found,) = track(air(1, (fsk(deviation_hz), 0.4, -20e3, 20)))
    assert found.deviation_hz == pytest.approx(deviation_hz, rel=0.05)
    assert found.centre_hz == pytest.approx(CENTRE - 20e3, abs=2e3)
    assert found.mean_db == pytest.approx(-20, abs=0.5)


@pytest.mark.parametrize("width_hz", [50, 5e3, 100e3, 220e3])
def test_the_occupied_bandwidth_and_the_snr_of_a_flat_signal(track, width_hz):
    (found,) = track(air(6, (noise_like(3, width_hz), 1.5, 10e3, 25 + 10 * np.log10(max(width_hz, 5e3) / RATE))))
    assert found.bandwidth_hz == pytest.approx(0.99 * width_hz, rel=0.15 if width_hz < 1e3 else 0.05)
    assert width_hz < 1e4 or found.snr_db == pytest.approx(25, abs=1)


@pytest.mark.parametrize(("pause", "count"), [(0.08, 1), (0.12, 2)])
def test_packets_less_than_a_tenth_of_a_second_apart_are_one_transmission(track, pause, count):
    found = track(air(1, (fsk(20e3), 0.3, 0, 20), (fsk(20e3, seed=1), 0.32 + pause, 0, 20)))
    assert [one.packets for one in found] == [2 // count] * count


def test_neighbours_that_start_and_stop_together_stay_apart(track):
    sent = [(noise_like(0.2, 10e3, seed), 0.4, offset, 10) for seed, offset in enumerate((20e3, 45e3, -70e3))]
    found = track(air(1, *sent))
    assert [one.centre_hz - CENTRE for one in found] == pytest.approx([-70e3, 20e3, 45e3], abs=1e3)


def test_an_image_and_the_centre_spike_are_nothing_and_a_spur_is_itself(track):
    samples = air(2, (pwm(200), 0.8, 50e3, 35), (np.ones(500_000), 0, 51e3, -5), (np.ones(500_000), 0, -90e3, -10))
    far, sent, near = track(samples + 0.03 * samples.conj() + 5)
    near, sent = sorted((near, sent), key=lambda one: one.peak_db)
    assert (far.duration, near.duration) == pytest.approx((2, 2), abs=0.01)
    assert (sent.time_start, sent.duration) == pytest.approx((0.8, 0.285), abs=0.005)


def test_clipping_is_flagged(tmp_path):
    samples = air(1, (pwm(), 0.1, 40e3, 15), (pwm(), 0.6, 40e3, 33)).view(float) * 4 + 127.5
    samples.round().clip(0, 255).astype(np.uint8).tofile(path := tmp_path / "a_433.92M_250k.cu8")
    assert [one.clipped for one in find_transmissions(load_recording(path))] == [False, True]


@pytest.mark.parametrize("step_db", [-20, -3, 3, 12, 30])
@pytest.mark.parametrize("row", [100, 512, 950])
def test_a_change_of_gain_is_no_transmission(step_db, row):
    power = averaged_noise(1024, 512)
    power[200:240, 160:200] += 100
    power[row:] *= 10 ** (step_db / 10)
    assert boxes(find_transmissions(waterfall(power))) == [(200, 240, 160, 200)]


def test_each_hop_may_change_its_own_gain():
    power = averaged_noise(1024, 512)
    power[200:240, 160:200] += 100
    power[400:, 256:384] *= 2.5
    assert boxes(find_transmissions(waterfall(power, hop_starts=(0, 128, 256, 384)))) == [(200, 240, 160, 200)]


@pytest.mark.parametrize(("share", "duty"), [(0.8, 90), (0.9, 100), (0.9, 60), (0.5, 95)])
def test_a_signal_that_fills_the_band_most_of_the_time_is_a_signal(share, duty):
    power, on = averaged_noise(1000, 512), np.zeros((1000, 512), bool)
    left = round(256 * (1 - share))
    on[np.arange(1000) % 100 < duty, left:-left] = True
    found = np.zeros_like(on)
    for top, bottom, low, high in boxes(find_transmissions(waterfall(power * np.where(on, 30, 1)))):
        found[top:bottom, low:high] = True
    assert (found == on).mean() > 0.99


def test_noise_holds_no_transmission(track):
    assert not track(air(20))


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    sent = [(pwm(300, seed=n), 0.25 + 0.62 * n, 80e3 - 31e3 * (n % 5), 5 + n) for n in range(7)]
    sent += [(fsk(15e3, 2000, seed=n), 0.9 + 1.1 * n, -85e3, 10) for n in range(4)] + [
        (np.ones(1_250_000), 0, 110e3, 0)
    ]
    (air(5, *sent) / 100).astype(np.complex64).tofile(path := tmp_path_factory.mktemp("iq") / "a_433.92M_250k.cf32")
    (segment,) = load_recording(path, fft_size=128).segments
    return dataclasses.replace(
        segment, read=functools.partial(lambda rows, a, b: rows[a:b], segment.read(0, segment.rows))
    )


@settings(max_examples=6)
@given(st.lists(st.integers(0, 9765), max_size=12))
def test_nothing_depends_on_where_blocks_end_or_on_a_look_at_what_is_open(busy, cuts):
    tracker, found, edges = Tracker(busy), [], [0, *sorted(cuts), busy.rows]
    for start, stop in itertools.pairwise(edges):
        found += tracker.feed(busy.read(start, stop))
        if start % 3 == 1:
            tracker.so_far()
    assert figures(found + tracker.flush()) == figures(find_transmissions(busy))
    assert len(figures(find_transmissions(busy))) == 12


@settings(max_examples=6)
@given(st.integers(2400, 9765))
def test_nothing_depends_on_how_long_the_file_is(busy, rows):
    short, whole = (find_transmissions(one) for one in (dataclasses.replace(busy, rows=rows), busy))
    settled = (rows - 256) // 2048 * 2048 - 200  # a window is judged as a whole, and a pause may yet end
    assert figures(one for one in short if one.row_stop < settled) == figures(
        one for one in whole if one.row_stop < settled
    )


def test_what_is_still_on_is_given_as_measured_so_far(busy):
    tracker = Tracker(busy)
    tracker.feed(busy.read(0, 700))
    assert [(round(one.centre_hz - CENTRE, -3), one.cut_stop) for one in tracker.so_far()] in (
        [(80e3, True), (110e3, True)],
        [(110e3, True), (80e3, True)],
    )


def test_a_stretch_with_a_lead_in_gives_the_same_boxes():
    rows = window_rows(8192)
    power, rng = np.tile(averaged_noise(rows * 3 + 7, 8192).astype(np.float32), (7, 1)), np.random.default_rng(1)
    for top, left in zip(rng.integers(len(power), size=60), rng.integers(8000, size=60), strict=True):
        power[top : top + 30, left : left + 20] += 5
    segment, start = waterfall(power), 2 * FLOOR_WINDOWS * rows
    tracker = Tracker(segment, first_row=start - FLOOR_WINDOWS * rows)
    later = tracker.feed(segment.read(start - FLOOR_WINDOWS * rows, segment.rows)) + tracker.flush()
    expected = [box for box in boxes(find_transmissions(segment)) if box[0] > start]
    assert len(expected) > 10 and [box for box in boxes(later) if box[0] > start] == expected


@pytest.mark.parametrize("name", ["ofdm", "psk", "chirps", "radar", "narrow"])
def test_scenes_on_other_scales(name, tmp_path):
    scene = dataclasses.replace(SCENES[name], seconds=SCENES[name].seconds * 0.6)
    samples, placed = simulate_scene(scene, seed=7)
    samples.astype(np.complex64).tofile(path := tmp_path / "a.cf32")
    found = find_transmissions(load_recording(path, sample_rate_hz=scene.rate_hz, center_hz=1e9))
    assert box_f1(list(found), placed, 1e9) >= 0.85


def on_cores(segments, cores, monkeypatch):
    monkeypatch.setattr(stretches, "usable_cores", lambda: cores)
    monkeypatch.setattr(stretches, "_BUNDLE_PIXELS", 1 << 18)
    return list(
        stretches.track_on_cores(segments, lambda _, start, __: start, lambda some: [x.row_start for x in some])
    )


@pytest.mark.parametrize("spare_rows", [0, 255, 256, 700])
def test_stretches_on_several_cores_give_what_one_stream_does(stored, monkeypatch, spare_rows):
    stretch = FLOOR_WINDOWS * window_rows(128)
    border = stretch * 128 / RATE
    sent = [(np.ones(round(1.2 * border * RATE)), 0.5, -80e3, 0), (pwm(), border - 0.04, 31e3, 10)]
    sent += [(pwm(), border + 0.01, 60e3, 10), (pwm(), border - 0.2, -20e3, 10), (fsk(20e3), border + 3, 0, 10)]
    samples = air((2 * stretch + spare_rows) * 128 / RATE, *sent)
    samples[round(1.5 * border * RATE) :] *= 2
    segments = [*stored(samples).segments, *stored(air(0.5, (pwm(), 0.1, 31e3, 10))).segments]
    batches = on_cores(segments, 2, monkeypatch)
    found = [one for batch in batches for one in batch.transmissions]
    expected = [one for segment in segments for one in find_transmissions(segment)]
    assert len(expected) == 6 and figures(found) == figures(expected) and boxes(found) == boxes(expected)
    assert [(one.segment, one.cut_start, one.cut_stop) for one in found] == [
        (one.segment, one.cut_start, one.cut_stop) for one in expected
    ]
    assert [row for batch in batches for row in batch.descriptions] == [one.row_start for one in expected]
    starts, rows = zip(*[(start, rows) for batch in batches for _, rows, start in batch.blocks][:-1], strict=True)
    assert [*starts, segments[0].rows] == [0, *np.cumsum(rows)]


def test_a_neighbour_stays_out_of_a_transmissions_samples(track):
    keyed, _ = track(air(1, (pwm(), 0.3, 31e3, 25), (np.ones(200_000), 0.2, 49e3, 20)))
    size = np.abs(keyed.baseband.samples)
    assert np.quantile(size, 0.1) < 0.02 * size.max() and keyed.pulse_widths_s == pytest.approx((360e-6, 1064e-6), 0.03)


@pytest.mark.parametrize(
    ("tone_stop", "expected"), [(160, [(100, 162, 80, 95)]), (145, [(100, 145, 90, 95), (112, 162, 80, 94)])]
)
def test_a_tone_that_ends_with_a_packet_is_its_preamble(stored, tone_stop, expected):
    (segment,) = stored(air(0.3)).segments
    windows = Windows(segment)
    (window,) = [*windows.feed(segment.read_power(0, segment.rows)), *windows.flush()]

    def piece(top, bottom, left, right, level):
        ones, energy = np.ones(bottom - top), Energy(left, *np.ones((2, right - left)))
        return Piece(top, bottom, left, right, level, 0, ones > 0, ones * level, ones * (left + right) / 2, energy)

    pieces = [piece(100, tone_stop, 90, 95, 900), piece(112, 162, 80, 94, 400)]
    senders = one_for_each_sender(pieces, window, Channeliser(segment.samples, 128, 1.0))
    assert [(one.top, one.bottom, one.left, one.right) for one in senders] == expected
