import numpy as np
import pytest

from sslspec.simulate.devices import CODINGS, RATE_HZ, Device, random_devices, simulate_devices


def run_lengths(on):
    """Of the pulses and of the gaps between them."""
    lengths = np.diff(np.flatnonzero(np.diff(on, prepend=False, append=False)))
    return lengths[::2], lengths[1::2]


@pytest.mark.parametrize(
    ("coding", "pulses", "gaps"),
    [("ook-pwm", {1, 3}, {1, 3}), ("ook-ppm", {1}, {3, 6}), ("ook-manchester", {1, 2}, {1, 2})],
)
def test_pulse_timing_follows_the_coding(coding, pulses, gaps):
    sent = Device("a", coding, 400e-6, 3, 8, 40, 1, 0.01, 0).transmit(np.random.default_rng(0))
    assert [set(np.round(lengths / 100)) for lengths in run_lengths(sent != 0)] == [pulses, gaps]


def test_fsk_has_two_tones_and_repeats_its_packet():
    sent = Device("a", "fsk", 100e-6, 2, 8, 64, 3, 0.01, 50e3).transmit(np.random.default_rng(0))
    packets, gaps = run_lengths(sent != 0)
    assert (len(packets), set(gaps)) == (3, {2500})
    hertz = np.angle(sent[1 : packets[0]] * sent[: packets[0] - 1].conj()) / (2 * np.pi) * RATE_HZ
    assert set(np.round(hertz / 1e3)) == {-25, 25}


def test_boxes_hold_the_transmissions_at_the_stated_level():
    devices = random_devices(8, seed=2)
    assert {device.coding for device in devices} == set(CODINGS)
    samples, boxes = simulate_devices(devices, 2, snr_db=(20, 20))
    assert sorted(boxes.kind) == sorted(2 * [device.name for device in devices])
    rows = samples[: len(samples) // 128 * 128].reshape(-1, 128)
    power = np.abs(np.fft.fftshift(np.fft.fft(rows, norm="ortho"), axes=1)) ** 2
    outside = np.ones(len(rows), bool)
    for top, bottom, left, right in zip(boxes.row_start, boxes.row_stop, boxes.bin_start, boxes.bin_stop, strict=True):
        outside[top:bottom] = False
        signal = power[top:bottom] - 1
        assert signal[:, left:right].sum() > 0.8 * signal.sum()
        on = np.abs(rows[top:bottom]) > 5
        assert np.mean(np.abs(rows[top:bottom][on]) ** 2) == pytest.approx(101, rel=0.05)
    assert power[outside].mean() == pytest.approx(1, abs=0.01)


def test_a_seed_fixes_everything():
    first, again, other = (simulate_devices(random_devices(3), 1, seed)[0] for seed in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first[:100], other[:100])
