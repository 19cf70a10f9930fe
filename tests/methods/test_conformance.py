"""What every self-supervised method for signals must do on the one loop."""

import functools
import signal

import jax
import numpy as np
import pytest

from sslspec.configs.baseline import PRETRAINED
from sslspec.errors import Interrupted
from sslspec.io.examples import ArrayExamples, ExampleView
from sslspec.methods import build_method
from sslspec.models import build_encoder
from sslspec.training import loop, step
from sslspec.training.embedding import Embedder

NAMES = ["sgssc", *PRETRAINED]
SMALLER = {"mae": {"decoder_depth": 1}, "ts_tcc": {"context_depth": 1}, "nnclr": {"queue_size": 64}}
ENCODER = build_encoder({"name": "vit", "patch": (8,), "width": 16, "depth": 1, "heads": 2, "mlp_width": 32})
SETTINGS = loop.TrainSettings(epochs=20, batch_size=16, optimizer="adam", learning_rate=3e-3)


def chirps(count=64, length=30):
    """Two channels, of a length that is no multiple of the patch."""
    pitch, phase, offset = np.random.default_rng(0).random((3, count, 1, 1))
    turns = (1 + 3 * pitch) * np.linspace(0, 1, length) ** 2 + phase + np.array([[0], [0.25]])
    return (np.cos(2 * np.pi * turns) + 2 * offset).astype(np.float32)


@pytest.fixture
def compiled_steps(monkeypatch):
    """Lets a test's runs share one compiled step and one start, and skips XLA's optimiser: compiling is their cost."""
    steps, starts = [], []

    def train_step(*arguments):
        steps[:] = steps or [step.train_step(*arguments)]
        return steps[0]

    def init_state(*arguments):
        starts[:] = starts or [jax.device_get(step.init_state(*arguments))]
        return loop.sharding.replicate(jax.tree.map(np.array, starts[0]))

    monkeypatch.setattr(loop, "train_step", train_step)
    monkeypatch.setattr(loop, "init_state", init_state)
    jax.config.update("jax_disable_most_optimizations", True)
    yield steps
    jax.config.update("jax_disable_most_optimizations", False)


def stopping_after(batches, examples):
    countdown = iter(range(batches, -1, -1))

    def count(batch):
        if next(countdown, None) == 0:
            signal.raise_signal(signal.SIGTERM)
        return batch

    return ExampleView(examples, transform=count)


@pytest.mark.parametrize("name", NAMES)
def test_a_method_conforms(name, compiled_steps, tmp_path):
    x = chirps()
    labelled, relabelled = (ArrayExamples(x=x, label=np.arange(len(x)) % classes) for classes in (2, 5))
    method = build_method({"name": name, **SMALLER.get(name, {})}, ENCODER)
    train = functools.partial(loop.train, method, settings=SETTINGS, seed=0)

    whole = train(labelled)
    losses = [point["loss"] for point in whole.history]
    quarter = len(losses) // 4
    assert np.mean(losses[-quarter:]) < np.mean(losses[:quarter]), "the loss does not fall"

    embeddings = Embedder(ENCODER, whole.encoder_variables, batch_size=len(x))(x)
    spread = np.linalg.svd(embeddings - embeddings.mean(axis=0), compute_uv=False) / np.linalg.norm(embeddings)
    assert spread[2] > 0.01, "the embeddings have collapsed to fewer than three directions"

    with pytest.raises(Interrupted):
        train(stopping_after(7, relabelled), folder=tmp_path)
    resumed = train(relabelled, folder=tmp_path)
    jax.tree.map(np.testing.assert_array_equal, resumed.variables, whole.variables)

    assert compiled_steps[0]._cache_size() == 1, "the step compiled more than once"
