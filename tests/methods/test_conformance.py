"""What every self-supervised method for signals must do on the one loop."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sslspec import check_method
from sslspec.configs.baseline import PRETRAINED
from sslspec.methods import build_method
from sslspec.methods.method import Method
from sslspec.models import build_encoder
from sslspec.models.encoder import Encoded, Encoder
from sslspec.training import loop, step
from sslspec.training.conformance import SMALL_ENCODER

NAMES = ["sgssc", *PRETRAINED]
SMALLER = {"mae": {"decoder_depth": 1}, "ts_tcc": {"context_depth": 1}, "nnclr": {"queue_size": 64}}


@pytest.fixture
def compiled_steps(monkeypatch, unoptimised):
    """Lets a test's runs share one compiled step and one start: compiling is their cost."""
    steps, starts = [], []

    def train_step(*arguments):
        steps[:] = steps or [step.train_step(*arguments)]
        return steps[0]

    def init_state(*arguments):
        starts[:] = starts or [jax.device_get(step.init_state(*arguments))]
        return loop.sharding.replicate(jax.tree.map(np.array, starts[0]))

    monkeypatch.setattr(loop, "train_step", train_step)
    monkeypatch.setattr(loop, "init_state", init_state)
    return steps


@pytest.mark.parametrize("name", NAMES)
def test_a_method_conforms(name, compiled_steps):
    check_method(build_method({"name": name, **SMALLER.get(name, {})}, build_encoder(SMALL_ENCODER)))
    assert compiled_steps[0]._cache_size() == 1


class Flat(Encoder):
    width: int = 8

    @nn.compact
    def __call__(self, x, *, train):
        pooled = nn.Dense(self.width)(x.reshape(len(x), -1))
        return Encoded(pooled, (pooled[:, None],))


class Faulty(Method):
    fault: str = ""

    @nn.compact
    def __call__(self, batch):
        x = batch["x"]
        target = x + batch["label"][:, None, None] if self.fault == "reads labels" else x
        loss = jnp.mean((nn.DenseGeneral(x.shape[1:])(self.encoder(x, train=True).pooled) - target) ** 2)
        seen = self.variable("count", "seen", jnp.zeros, (), jnp.int32)
        if not self.is_initializing():
            seen.value += 1.0 if self.fault == "compiled 2 times" else 1
        return 0 * loss if self.fault == "does not fall" else loss, {}


@pytest.mark.parametrize("fault", ["reads labels", "compiled 2 times", "does not fall", "collapsed"])
def test_the_check_names_the_rule_that_is_broken(fault, compiled_steps):
    with pytest.raises(AssertionError, match=fault):
        check_method(Faulty(Flat(2 if fault == "collapsed" else 8), fault))
