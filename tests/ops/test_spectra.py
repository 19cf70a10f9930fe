import jax
import numpy as np

from sslspec.ops.spectra import mask_time_points, spectrum


def test_two_channels_give_the_spectrum_of_i_plus_jq():
    x = np.random.default_rng(0).normal(size=(3, 2, 50)).astype(np.float32)
    found = np.asarray(jax.jit(spectrum)(x))
    expected = np.fft.fft(x[:, 0] + 1j * x[:, 1], norm="ortho")
    np.testing.assert_allclose(found[..., 0] + 1j * found[..., 1], expected, atol=1e-5)


def test_other_series_give_a_spectrum_for_each_channel():
    x = np.random.default_rng(0).normal(size=(2, 3, 21)).astype(np.float32)
    found = np.asarray(jax.jit(spectrum)(x)).swapaxes(1, 2)
    np.testing.assert_allclose(found[:, :3] + 1j * found[:, 3:], np.fft.fft(x, norm="ortho"), atol=1e-5)


def test_mask_zeroes_its_share_of_time_points_in_all_channels_together():
    masked = np.asarray(jax.jit(mask_time_points)(jax.random.key(0), np.ones((100, 2, 128), np.float32), 0.7))
    assert abs((masked == 0).mean() - 0.7) < 0.02
    assert (masked[:, 0] == masked[:, 1]).all() and (masked[0] != masked[1]).any()
