import jax
import numpy as np
from scipy.ndimage import correlate1d

from sslspec.models.kernel_bank import KernelBank, draw_bank
from sslspec.models.pulse_timing import PulseTiming
from sslspec.models.radio_cnn import RadioCnn
from sslspec.models.strided import patches
from sslspec.ops.radio_statistics import denoise
from sslspec.simulate.assorted import FAMILIES, assorted_frames
from sslspec.simulate.channels import add_noise
from sslspec.simulate.modulators import Linear, psk
from sslspec.training.embedding import Embedder, init_encoder


def as_rows(z):
    return np.stack([z.real, z.imag], axis=1).astype(np.float32)


def qpsk(count, length, snr_db):
    rng = np.random.default_rng(0)
    clean = Linear(psk(4))(rng, count, length)
    return clean, add_noise(rng, clean, np.full(count, snr_db))


def test_patches_are_sliding_windows():
    x = np.arange(2 * 13 * 3).reshape(2, 13, 3)
    expected = np.stack([x[:, start : start + 4].reshape(2, -1) for start in range(0, 10, 2)], axis=1)
    np.testing.assert_array_equal(patches(x, 4, 2), expected)


def test_denoising_gains_on_a_narrow_signal_and_finds_the_noise():
    clean, noisy = qpsk(64, 128, 0.0)
    denoised, noise = jax.jit(denoise)(noisy / np.float32(2**0.5))
    likeness = np.abs((np.asarray(denoised) * clean.conj()).mean(1)) ** 2 / (np.abs(clean) ** 2).mean(1)
    assert likeness.mean() > 0.75  # 0.5 before
    assert 0.4 < float(noise.mean()) < 0.65


def test_radio_encoder_ignores_gain_phase_and_the_tuning_of_long_frames():
    z = qpsk(1, 512, 15.0)[1][0]
    x = as_rows(np.stack([z, 1e-20 * z * np.exp(1j), 1e20 * z * np.exp(2j * np.arange(512)), z.real + 0j, 0 * z]))
    encoder = RadioCnn(width=8, features=8)
    pooled = Embedder(encoder, init_encoder(encoder, x, 0), batch_size=5)(x)
    np.testing.assert_allclose(pooled[1:3], pooled[[0, 0]], atol=5e-3)
    assert np.abs(pooled[3] - pooled[0]).max() > 0.5
    assert np.isfinite(pooled).all()


def test_pulse_timing_finds_the_lengths_of_pulses_and_gaps():
    time = np.arange(2048)
    keyed = np.stack([(time % 320 < 64) * np.exp(1j * turn * time) for turn in (0.3, -2.0)])
    x = as_rows(add_noise(np.random.default_rng(0), keyed, np.full(2, 15.0)))
    pulses, gaps, _ = np.split(Embedder(PulseTiming(), {}, batch_size=2)(x)[:, :-3], 3, axis=1)
    # Three bins an octave, in steps of four samples.
    np.testing.assert_allclose(4 * 2 ** (pulses.argmax(1) / 3), 64, rtol=0.15)
    np.testing.assert_allclose(4 * 2 ** (gaps.argmax(1) / 3), 256, rtol=0.15)


def test_kernel_bank_matches_scipy():
    x = np.random.default_rng(0).normal(size=(4, 2, 20)).astype(np.float32)
    variables = draw_bank(x, np.random.default_rng(1))
    shares = Embedder(KernelBank(), variables, lambda encoded: encoded.tokens[0], batch_size=4)(x).reshape(4, 6, 2, 84)
    bank = variables["bank"]["level"]
    for kernel in (0, 40, 83):
        dilated = np.zeros((2, 17))
        dilated[:, ::2] = bank["kernels"][1, :, kernel].reshape(2, 9)
        response = sum(correlate1d(x[:, channel], dilated[channel], mode="constant") for channel in range(2))
        expected = (response[:, None] > bank["thresholds"][:, 1, kernel, None]).mean(-1)
        np.testing.assert_allclose(shares[:, :, 1, kernel], expected, atol=1e-6)


def test_assorted_frames_are_what_they_say():
    frames, family, settings = assorted_frames(15 * 64 * 3, 128, seed=0)
    np.testing.assert_allclose((np.abs(frames) ** 2).mean(1), 1, atol=1e-3)
    assert np.bincount(family).tolist() == [192] * len(FAMILIES)
    ripple = {name: np.median(np.abs(frames[family == i]).std(1)) for i, name in enumerate(FAMILIES)}
    assert ripple["GFSK"] < ripple["QPSK"] < ripple["QAM64"] < ripple["PAM4"]
    slowness = np.abs((frames[:, 2:] * frames[:, :-2].conj()).mean(1))
    assert np.corrcoef(slowness[family == 3], settings[family == 3, 0])[0, 1] > 0.7
