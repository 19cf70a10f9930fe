import jax
import numpy as np
import pytest

from sslspec.methods import build_method
from sslspec.models import build_encoder
from sslspec.runs.config_files import load_config


@pytest.mark.parametrize(
    ("name", "parameters", "digits", "features"),
    [
        ("deepcluster_rn", 11_182_039, 0, 512),
        ("deepcluster_vgg", 114_100_000, -5, 512),
        ("deepcluster_vit", 54_600_000, -5, 1024),
        ("autoencoder_rn", 19_900_000, -5, 256),
    ],
)
def test_the_configs_build_the_papers_models(name, parameters, digits, features):
    config, tiles = load_config(name), np.zeros((2, 128, 128), np.float32)
    encoder = build_encoder(config.model.to_dict())
    method = build_method(config.method.to_dict(), encoder)
    variables = jax.eval_shape(lambda: method.init(jax.random.key(0), {"x": tiles}))
    assert round(sum(leaf.size for leaf in jax.tree.leaves(variables["params"])), digits) == parameters
    encoded, _ = jax.eval_shape(lambda: encoder.init_with_output(jax.random.key(0), tiles, train=False))
    assert encoded.pooled.shape == (2, features)

    published = load_config(f"{name}:paper")
    assert published.model == config.model
    assert (published.train.epochs, published.train.batch_size) == (30 if "vgg" in name else 200, 128)
    assert published.data.max_tiles == 0
