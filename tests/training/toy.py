"""A small method that uses every part of the method interface. As a program, it trains and saves its weights."""

import contextlib
import os
import signal
import sys
from pathlib import Path

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax._src.clusters import ClusterEnv

from sslspec.errors import SslspecError
from sslspec.io.examples import ArrayExamples, ExampleView
from sslspec.methods.method import EpochPlan, Method
from sslspec.models.encoder import Encoded, Encoder
from sslspec.ops.blocks import map_rows
from sslspec.training.cluster import joined
from sslspec.training.loop import train
from sslspec.training.settings import TrainSettings

SETTINGS = TrainSettings(epochs=3, batch_size=8, optimizer="sgd", learning_rate=0.05, schedule="cosine")
EXAMPLES = ArrayExamples(x=np.random.default_rng(0).normal(size=(30, 5)).astype(np.float32))


class ToyEncoder(Encoder):
    @nn.compact
    def __call__(self, x, *, train):
        hidden = nn.tanh(nn.BatchNorm(use_running_average=not train, momentum=0.9)(nn.Dense(4)(x)))
        return Encoded(hidden, (hidden[:, None],))


def first_column(rows):
    return rows[:, 0]


class Toy(Method):
    collapse_at: int = -1

    @nn.compact
    def __call__(self, batch):
        x = batch["x"] + 0.1 * jax.random.normal(self.make_rng("views"), batch["x"].shape)
        guess = nn.Dense(1, name="head")(self.encoder(x, train=True).pooled)[:, 0]
        return jnp.mean((guess - batch.get("target", 0.0)) ** 2), {"spread": guess.std()}

    @nn.nowrap
    def plan_epoch(self, context):
        targets = {"target": map_rows(first_column, context.embed(), workers=context.workers)}
        collapse = "all alike" if context.epoch == self.collapse_at else ""
        return EpochPlan(context.rng.permutation(context.size), targets, ("head",), collapse=collapse)


def signalling_after(reads, number=signal.SIGTERM):
    """The examples, with a signal sent to this process at their `reads`-th read."""
    count = iter(range(1, 10_000))

    def transform(batch):
        if next(count) == reads:
            os.kill(os.getpid(), number)
        return batch

    return ExampleView(EXAMPLES, transform=transform)


def weights(trained):
    return np.concatenate([leaf.ravel() for leaf in jax.tree.leaves(trained.variables)])


if __name__ == "__main__":
    folder, reads, *cluster = sys.argv[1:]
    ClusterEnv._cluster_types.clear()  # detection may ask a cloud's metadata server
    try:
        with joined(cluster[0], int(cluster[1]), int(cluster[2])) if cluster else contextlib.nullcontext():
            trained = train(Toy(ToyEncoder()), signalling_after(int(reads)), SETTINGS, seed=1, folder=Path(folder))
    except SslspecError as error:
        print(error)
    else:
        print("devices", jax.device_count())
        np.save(Path(folder) / f"weights{jax.process_index()}.npy", weights(trained))
