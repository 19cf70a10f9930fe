import flax.linen as nn
import jax
import numpy as np
import pytest

from sslspec.models.image_layers import ConvNorm
from sslspec.ops import convolution
from sslspec.ops.pooling import max_pool


def plain_pool(x, size):
    return nn.max_pool(x, (size, size), (2, 2), [(size - 2, size - 2)] * 2)


def plain_layers(layer, params, statistics, x, train):
    conv = nn.Conv(layer.features, (layer.size, layer.size), layer.stride, layer.size // 2, use_bias=False)
    y, changed = nn.BatchNorm(not train, momentum=0.9).apply(
        {"params": {name: params[name] for name in ("scale", "bias")}, "batch_stats": statistics},
        conv.apply({"params": {"kernel": params["kernel"]}}, x),
        mutable="batch_stats",
    )
    return plain_pool(y, layer.pool) if layer.pool else y, changed


def fast_layer(layer, params, statistics, x, train):
    return layer.apply({"params": params, "batch_stats": statistics}, x, train=train, mutable="batch_stats")


@pytest.mark.parametrize(
    ("layer", "shape", "train", "backend"),
    [
        (ConvNorm(5, size=7, stride=2, pool=3), (4, 20, 24, 1), True, "cpu"),
        (ConvNorm(5, pool=2), (4, 14, 10, 3), True, "cpu"),
        (ConvNorm(5, pool=2), (2, 7, 7, 3), False, "cpu"),
        (ConvNorm(5), (6, 8, 8, 3), True, "cpu"),
        (ConvNorm(5, stride=2), (3, 9, 8, 3), True, "cpu"),
        (ConvNorm(5, size=1, stride=2), (2, 8, 8, 3), False, "cpu"),
        (ConvNorm(5, stride=2, pool=3), (2, 8, 8, 3), True, "gpu"),
    ],
)
def test_conv_norm_equals_flaxs_layers_in_values_statistics_and_gradients(layer, shape, train, backend, monkeypatch):
    monkeypatch.setattr(convolution, "_CHUNK_VALUES", 700)
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    rng = np.random.default_rng(0)
    x = rng.normal(size=shape).astype(np.float32)
    shapes = jax.eval_shape(lambda: layer.init(jax.random.key(0), x, train=False))
    params = jax.tree.map(lambda leaf: rng.normal(size=leaf.shape).astype(np.float32), shapes["params"])
    params["scale"][:2] = [-0.7, 0.7]
    statistics = jax.tree.map(lambda leaf: rng.uniform(0.5, 2, leaf.shape).astype(np.float32), shapes["batch_stats"])

    def results(forward):
        def loss(params, x):
            y, changed = forward(layer, params, statistics, x, train)
            return (y * np.cos(np.arange(y.size)).reshape(y.shape)).sum(), (y, changed)

        with jax.default_matmul_precision("highest"):
            return jax.tree.leaves(jax.jit(jax.grad(loss, (0, 1), has_aux=True))(params, x))

    for ours, theirs in zip(results(fast_layer), results(plain_layers), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4 * np.abs(theirs).max())


def test_an_accelerator_convolves_in_bfloat16_both_ways(monkeypatch):
    x, kernel = (
        np.random.default_rng(0).normal(size=shape).astype(np.float32) for shape in ((2, 8, 8, 4), (3, 3, 4, 5))
    )
    gradients = jax.grad(lambda x, kernel: (convolution.convolution(kernel)(x) ** 2).sum(), (0, 1))
    exact = jax.jit(lambda *operands: gradients(*operands))(x, kernel)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr("sslspec.ops.matmul._has_bfloat16", lambda: True)
    steps = [step for step in jax.make_jaxpr(gradients)(x, kernel).eqns if "conv_general" in step.primitive.name]
    assert [{str(operand.aval.dtype) for operand in step.invars} for step in steps] == [{"bfloat16"}] * 3
    for ours, theirs in zip(jax.jit(gradients)(x, kernel), exact, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=0.02 * np.abs(theirs).max())


@pytest.mark.parametrize("size", [2, 3])
def test_a_tie_in_a_window_sends_the_gradient_to_one_pixel_as_in_flax(size):
    x = np.random.default_rng(0).integers(2, size=(2, 6, 8, 3)).astype(np.float32)
    ours, theirs = (jax.jit(jax.grad(lambda x, pool=pool: pool(x, size).sum()))(x) for pool in (max_pool, plain_pool))
    np.testing.assert_array_equal(ours, theirs)
