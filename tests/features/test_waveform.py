"""The encoder's arithmetic, against plain references."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from sslspec.features.encoder.inputs import network_inputs
from sslspec.features.encoder.waveform import angle, clean, moving_mean, pooled, runs, spectrum_and_autocorrelation
from sslspec.simulate.channels import complex_noise

VALUES = np.random.default_rng(0).standard_normal(200)


@pytest.mark.parametrize("length", [1, 2, 16, 128])
def test_the_moving_mean_is_scipys(length):
    np.testing.assert_allclose(moving_mean(VALUES, length), ndimage.uniform_filter1d(VALUES, length, mode="wrap"))


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_the_angle_is_numpys(scale):
    z = (scale * np.append(VALUES.view(complex), [0, 1, 1j, -1, -1j, 1 + 1j])).astype(np.complex64)
    np.testing.assert_allclose(angle(z), np.angle(z), atol=2e-5)


def test_the_autocorrelation_is_numpys():
    expected = np.correlate(VALUES, VALUES, "full")[199:]
    np.testing.assert_allclose(spectrum_and_autocorrelation(VALUES)[1], expected / expected[0], atol=1e-9)


def test_pooling_gives_each_bins_mean_and_greatest_and_nothing_beyond_the_end():
    mean, greatest = pooled(VALUES, np.array([0.5, 3.5, 50.5, 300, 400]))
    parts = VALUES[1:4], VALUES[4:51], VALUES[51:]
    np.testing.assert_allclose(mean, [*map(np.mean, parts), 0])
    np.testing.assert_allclose(greatest, [*map(np.max, parts), 0])


def test_pooling_shares_a_value_between_the_bins_that_cut_it():
    edges = np.sort(np.random.default_rng(1).choice(2000, 150, replace=False))
    expected = [part.mean() for part in np.split(VALUES.repeat(10), edges)[1:-1]]
    np.testing.assert_allclose(pooled(VALUES, edges / 10 - 0.5)[0], expected)


def test_runs_leave_out_the_silence_at_either_end():
    marks, spaces = runs(np.array([0, 1, 1, 0, 0, 0, 1, 0], bool))
    assert (marks.tolist(), spaces.tolist()) == ([2, 1], [3])


def test_cleaning_recovers_faint_pulses_that_are_tuned_off():
    on = np.arange(20_000) // 100 % 3 == 0
    heard = on * np.exp(0.9j * np.arange(len(on))) + complex_noise(np.random.default_rng(0), (1, len(on)))[0]
    assert np.mean((np.abs(heard) > 0.5) == on) < 0.6
    assert np.mean((clean(heard, 1.0).envelope > 0.5) == on) > 0.95


@settings(max_examples=40)
@given(
    st.integers(0, 600),
    st.sampled_from([0.0, 1e-20, 1.0, 1e15]),
    st.sampled_from([0.0, 1.0]),
    st.sampled_from([0.0, 1e-3, 1e9]),
    st.floats(1, 1e9),
)
def test_any_samples_give_finite_inputs(count, scale, noisiness, noise_power, rate_hz):
    samples = scale * (1 + noisiness * complex_noise(np.random.default_rng(count), (1, count))[0])
    inputs = network_inputs(samples, rate_hz, noise_power)
    assert np.isfinite(inputs.shape).all() and np.isfinite(inputs.rhythm).all()
