import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sslspec.errors import InputError
from sslspec.models.transformer import Block, VisionTransformer, cut_patches

SMALL = VisionTransformer(width=16, depth=2, heads=2, mlp_width=32)


class PlainBlock(nn.Module):
    @nn.compact
    def __call__(self, x, *, causal):
        qkv = nn.Dense(48, name="qkv")(nn.LayerNorm(name="attention_norm")(x))
        q, k, v = (part.reshape(*x.shape[:2], 2, 8) for part in jnp.split(qkv, 3, axis=-1))
        mask = nn.make_causal_mask(x[..., 0]) if causal else None
        x += nn.Dense(16, name="out")(nn.dot_product_attention(q, k, v, mask=mask).reshape(x.shape))
        return x + nn.Dense(16, name="down")(nn.gelu(nn.Dense(32, name="up")(nn.LayerNorm(name="mlp_norm")(x))))


def shapes_of(module, x, **options):
    return jax.eval_shape(functools.partial(module.init, **options), jax.random.key(0), x)


def random_variables(module, x, **options):
    rng = np.random.default_rng(0)
    return jax.tree.map(lambda leaf: rng.normal(0, 0.4, leaf.shape).astype("f"), shapes_of(module, x, **options))


@pytest.mark.parametrize(("causal", "precision", "tolerance"), [(True, "highest", 1e-4), (False, "default", 3e-2)])
def test_block_matches_plain_flax_in_values_and_gradients(causal, precision, tolerance):
    x, weights = np.random.default_rng(1).normal(size=(2, 3, 5, 16)).astype("f")
    variables = random_variables(PlainBlock(), x, causal=causal)

    def outcome(block):
        y, pull_back = jax.vjp(functools.partial(block.apply, causal=causal), variables, x)
        return jax.tree.leaves((y, pull_back(weights)))

    with jax.default_matmul_precision(precision):
        ours, plain = jax.jit(lambda: (outcome(Block(2, 32)), outcome(PlainBlock())))()
    for found, expected in zip(ours, plain, strict=True):
        assert np.linalg.norm(np.asarray(found) - np.asarray(expected)) < tolerance * np.linalg.norm(expected)


def test_patches_of_signals_span_the_channels_and_those_of_tiles_are_squares():
    x = np.arange(2 * 5.0).reshape(1, 2, 5)
    assert jax.jit(cut_patches, static_argnums=1)(x, (3,)).tolist() == [[[0, 1, 2, 5, 6, 7], [3, 4, 0, 8, 9, 0]]]
    tile = np.arange(16.0).reshape(1, 4, 4)
    assert jax.jit(cut_patches, static_argnums=1)(tile, (2, 2))[0, 1].tolist() == [2, 3, 6, 7]


def test_clustering_papers_size():
    shapes = shapes_of(VisionTransformer((64, 64), 1024, 6, 16, 2048), np.zeros((1, 128, 128), "f"), train=False)
    assert round((sum(leaf.size for leaf in jax.tree.leaves(shapes)) + 1025 * 23) / 1e6, 1) == 54.6


@pytest.mark.parametrize(
    ("options", "read"), [({"causal": True}, slice(2)), ({"keep": np.array([[1, 0]])}, slice(None))]
)
def test_tokens_that_are_hidden_have_no_effect(options, read):
    x = np.random.default_rng(0).normal(size=(1, 3, 40)).astype("f")
    apply = jax.jit(functools.partial(SMALL.apply, train=False, **options))
    variables = random_variables(SMALL, x, train=False)
    before, late, early = (
        np.asarray(apply(variables, x + change).tokens[-1])[:, read]
        for change in (0, np.arange(40) >= 32, np.arange(40) < 8)
    )
    np.testing.assert_array_equal(before, late)
    assert not np.allclose(before, early, atol=1e-2)


def test_too_many_tokens_are_refused():
    with pytest.raises(InputError, match=r"model\.patch"):
        shapes_of(SMALL, np.zeros((1, 1, 100_000), "f"), train=False)
