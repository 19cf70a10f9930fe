"""The models and training steps of the packaged configs, exactly as the loop runs them."""

import atexit
import dataclasses
from typing import Any

import numpy as np

from benchmarks.case import TINY, Work

_TINY_MODELS = {
    "deepcluster_rn": {"model.widths": (8,), "model.blocks": 1},
    "sgssc": {"model.depth": 1, "model.width": 16, "model.mlp_width": 16},
}


def method_of(config_name: str, spec: dict[str, Any] | None = None) -> tuple:
    """The config's method, or that of `spec` on its encoder, and its `TrainSettings`."""
    from sslspec.methods import build_method
    from sslspec.models import build_encoder
    from sslspec.runs.config_files import load_config
    from sslspec.training.settings import TrainSettings

    config = load_config(config_name, _TINY_MODELS[config_name] if TINY else {})
    method = build_method(spec or config.method.to_dict(), build_encoder(config.model.to_dict()))
    return method, TrainSettings(**config.train)


def training_steps(method: Any, settings: Any, columns: dict[str, np.ndarray], batch_size: int, steps: int) -> Work:
    """Work that takes the next `steps` steps of the real loop, with its input path and its plans."""
    import jax

    from sslspec.io.examples import ArrayExamples
    from sslspec.training.loop import Trainer

    settings = dataclasses.replace(settings, batch_size=batch_size, epochs=100_000)
    trainer = Trainer(method, ArrayExamples(**columns), settings, seed=0, folder=None)
    trainer.start(pretrained=None)
    launched = trainer.launch_steps()
    atexit.register(launched.close)  # while its reader's thread can still be joined

    def work() -> None:
        last = trainer.step + steps
        while trainer.step < last:
            next(launched)
        jax.block_until_ready(trainer.state)

    return work


def embedding(config_name: str, x: np.ndarray, batch_size: int, *, exact: bool) -> Work:
    from sslspec.training.embedding import Embedder, init_encoder

    encoder = method_of(config_name)[0].encoder
    embedder = Embedder(encoder, init_encoder(encoder, x, 0), batch_size=batch_size, exact=exact)
    return lambda: embedder(x)
