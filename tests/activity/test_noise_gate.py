import numpy as np
import pytest

from sslspec.activity.noise_gate import cfar_threshold_db


@pytest.mark.parametrize("averaged", [1, 8, 500])
@pytest.mark.parametrize("busy_share", [0, 0.8])
def test_one_pixel_of_noise_in_a_thousand_passes_however_busy_the_band(averaged, busy_share):
    noise = np.random.default_rng(0).gamma(averaged, 1 / averaged, 400_000)
    power = noise + 30 * (np.arange(len(noise)) < busy_share * len(noise))
    power[-100:] = np.nan
    assert np.mean(10 * np.log10(noise) > cfar_threshold_db(10 * np.log10(power))) == pytest.approx(1e-3, rel=0.3)


def test_a_recording_without_noise_loses_nothing():
    assert cfar_threshold_db(np.array([0.0, 0.0, 12.0])) == 0
