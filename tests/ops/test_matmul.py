import jax
import numpy as np
import pytest

from sslspec.ops.matmul import matmul


@pytest.mark.parametrize(("precision", "tolerance"), [("highest", 1e-5), ("default", 1e-2)])
def test_product_and_gradients_match_numpy(precision, tolerance):
    rng = np.random.default_rng(0)
    a, b, weights = (rng.normal(size=shape).astype(np.float32) for shape in ((9, 40), (40, 7), (9, 7)))

    def product_and_gradients(a, b):
        product, pull_back = jax.vjp(matmul, a, b)
        return product, *pull_back(weights)

    with jax.default_matmul_precision(precision):
        found = jax.jit(product_and_gradients)(a, b)
    for ours, expected in zip(found, (a @ b, weights @ b.T, a.T @ weights), strict=True):
        assert ours.dtype == np.float32
        assert np.linalg.norm(ours - expected) < tolerance * np.linalg.norm(expected)
