import jax
import numpy as np
from scipy.special import log_softmax

from sslspec.ops.losses import cross_entropy, nt_xent


def test_nt_xent_is_simclrs_equation():
    a, b = np.random.default_rng(0).normal(size=(2, 5, 7))
    z = np.concatenate([a, b])
    z /= np.linalg.norm(z, axis=1, keepdims=True)
    odds = np.exp(z @ z.T / 0.2)
    expected = np.mean([-np.log(odds[i, (i + 5) % 10] / (odds[i].sum() - odds[i, i])) for i in range(10)])
    np.testing.assert_allclose(jax.jit(nt_xent)(a, b, 0.2), expected, rtol=1e-5)


def test_nt_xent_has_a_finite_gradient_at_zero():
    zeros = np.zeros((3, 4), np.float32)
    assert np.isfinite(jax.jit(jax.grad(nt_xent))(zeros, zeros, 0.1)).all()


def test_cross_entropy():
    logits, labels = np.random.default_rng(0).normal(size=(4, 3)), np.array([0, 2, 1, 2])
    expected = -log_softmax(logits, axis=1)[np.arange(4), labels]
    np.testing.assert_allclose(jax.jit(cross_entropy)(logits, labels), expected, rtol=1e-5)
