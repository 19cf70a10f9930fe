import jax
import numpy as np
import pytest
from scipy.special import logsumexp

from sslspec.methods.signature_contrast import SignatureContrast
from sslspec.models.signature_net import SignatureNet


def test_without_variation_the_loss_is_that_of_identical_views():
    signatures = np.random.default_rng(0).dirichlet(np.full(20, 0.2), 6).astype(np.float32)
    batch, encoder = {"parts": signatures[:, None].repeat(4, 1)}, SignatureNet(0.25)
    method = SignatureContrast(encoder, temperature=0.3, neighbourhood=0.0)
    keys = {"params": jax.random.key(0), "views": jax.random.key(1)}
    (loss, _), variables = jax.jit(method.init_with_output)(keys, batch)
    pooled = np.asarray(encoder.apply({"params": variables["params"]["encoder"]}, signatures, train=False).pooled)

    np.testing.assert_allclose(pooled[:, :20], np.sqrt(0.75 * signatures), atol=1e-6)
    views = np.tile(pooled[:, 20:] / np.sqrt(0.25), (2, 1))
    logits = views @ views.T / 0.3
    np.fill_diagonal(logits, -np.inf)
    assert float(loss) == pytest.approx(logsumexp(logits, axis=1).mean() - 1 / 0.3, abs=1e-4)
