"""What every self-supervised method must do on the one loop, as a check that a researcher can run on their own."""

import dataclasses
import functools
import itertools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import numpy as np

from sslspec.io.examples import ArrayExamples, Examples, ExampleView
from sslspec.methods import method_registry
from sslspec.methods.method import Method
from sslspec.models import build_encoder
from sslspec.training.embedding import Embedder
from sslspec.training.loop import Trained, train
from sslspec.training.settings import TrainSettings

SMALL_ENCODER = {"name": "vit", "patch": (8,), "width": 16, "depth": 1, "heads": 2, "mlp_width": 32}
_SETTINGS = TrainSettings(epochs=20, batch_size=16, optimizer="adam", learning_rate=3e-3)
_LEAST_SPREAD = 0.01  # of the embeddings' norm, along their third principal axis
_BATCHES_BEFORE_CRASH = 7  # into the second epoch


class _Crash(Exception):
    """Stands for a machine that goes down."""


def check_method(
    method: Method | type[Method] | str, x: np.ndarray | None = None, settings: TrainSettings = _SETTINGS
) -> None:
    """Train `method` briefly, and raise an `AssertionError` that names the first rule it breaks.

    The step compiles once, the loss falls, the embeddings do not collapse, a resumed run equals an uninterrupted one,
    and labels change nothing.

    Args:
        method: An instance with its encoder. A class, or a name as in `method.name`, gets a small transformer.
        x: float32 examples (N, ...) as the encoder takes them. By default 64 chirps of shape (2, 30).
        settings: The length and the optimiser. By default 20 epochs of Adam, in batches of 16.

    Example:
        >>> import sslspec
        >>> sslspec.check_method("sgssc")
    """
    if not isinstance(method, Method):
        method = (method_registry.find(method) if isinstance(method, str) else method)(build_encoder(SMALL_ENCODER))
    x = _chirps() if x is None else x
    labelled, relabelled = (ArrayExamples(x=x, label=np.arange(len(x)) % classes) for classes in (2, 5))
    run = functools.partial(train, method, seed=0)

    whole, traces = _counting_traces(method, functools.partial(run, labelled, settings))
    _require(traces == 1, f"the step compiled {traces} times; carried variables must keep their shape and type")
    losses = [point["loss"] for point in whole.history]
    quarter = max(len(losses) // 4, 1)
    first, last = np.mean(losses[:quarter]), np.mean(losses[-quarter:])
    _require(last < first, f"the loss does not fall: it goes from {first:.3g} to {last:.3g}")

    embeddings = Embedder(method.encoder, whole.encoder_variables, batch_size=len(x))(x)
    spread = np.linalg.svd(embeddings - embeddings.mean(axis=0), compute_uv=False)
    collapsed = len(spread) < 3 or spread[2] <= _LEAST_SPREAD * np.linalg.norm(embeddings)
    _require(not collapsed, "the embeddings have collapsed to fewer than three directions")

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        try:
            run(_crashing(relabelled, folder), dataclasses.replace(settings, checkpoint_seconds=0), folder=folder)
        except _Crash:
            resumed = run(relabelled, settings, folder=folder)
        else:
            raise AssertionError("the run ended before it could be interrupted; give it more steps")
    _require(
        jax.tree.all(jax.tree.map(np.array_equal, resumed.variables, whole.variables)),
        "a resumed run with other labels differs from an uninterrupted one: the method reads labels, keeps state "
        "outside its variables, or draws random numbers from elsewhere than make_rng and EpochContext.rng",
    )


def _require(holds: Any, rule: str) -> None:
    if not holds:
        raise AssertionError(rule)


def _chirps(count: int = 64, length: int = 30) -> np.ndarray:
    """Two channels, of a length that is no multiple of the patch."""
    pitch, phase, offset = np.random.default_rng(0).random((3, count, 1, 1))
    turns = (1 + 3 * pitch) * np.linspace(0, 1, length) ** 2 + phase + np.array([[0], [0.25]])
    return (np.cos(2 * np.pi * turns) + 2 * offset).astype(np.float32)


def _counting_traces(method: Method, run: Callable[[], Trained]) -> tuple[Trained, int]:
    traces, depth = 0, 0

    def count(call: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
        nonlocal traces, depth
        traces += not depth and isinstance(context.module, type(method)) and not context.module.is_initializing()
        depth += 1
        try:
            return call(*args, **kwargs)
        finally:
            depth -= 1

    with nn.intercept_methods(count):
        return run(), traces


def _crashing(examples: Examples, folder: Path) -> Examples:
    reads = itertools.count()

    def read(batch: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        if next(reads) >= _BATCHES_BEFORE_CRASH and any(folder.glob("checkpoints/*")):
            raise _Crash
        return batch

    return ExampleView(examples, transform=read)
