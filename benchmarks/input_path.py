"""How fast the loop is fed: all of training, with the step replaced by nothing. The examples are held in memory."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.case import TINY, Case, Work

TILES, FRAMES, EPOCHS = (256, 4096, 2) if TINY else (8192, 220_000, 4)


def without_a_step(examples: Any, batch_size: int) -> Work:
    import flax.linen as nn
    import jax

    from sslspec.methods.method import Method
    from sslspec.training.loop import Trainer
    from sslspec.training.settings import TrainSettings

    class Idle(Method):
        @nn.compact
        def __call__(self, batch: Any) -> tuple:
            return self.param("loss", nn.initializers.zeros, ()), {}

    arrived = [None]

    def nothing(state: Any, chunk: Any, position: Any, seed: Any) -> tuple:
        if chunk is not arrived[0]:
            arrived[0] = jax.block_until_ready(chunk)
        return state, {"loss": np.zeros(position.shape)}

    trainer = Trainer(Idle(None), examples, TrainSettings(EPOCHS, batch_size=batch_size), seed=0, folder=None)
    trainer.start(pretrained=None)
    trainer.advance = nothing

    def work() -> None:
        trainer.step, trainer.ending = 0, ""
        trainer.train()

    return work


def tiles(_scratch: Path) -> Work:
    from sslspec.io import codes
    from sslspec.io.examples import ArrayExamples, ExampleView

    stored = codes.encode_tiles(np.random.default_rng(0).random((128, 128, 128), np.float32))
    stored = ArrayExamples(**{name: column.repeat(TILES // 128, axis=0) for name, column in stored.items()})
    return without_a_step(ExampleView(stored, transform=lambda batch: {"x": codes.decode(batch)}, on_device=True), 128)


def frames(_scratch: Path) -> Work:
    from sslspec.io.examples import ArrayExamples, ExampleView
    from sslspec.papers.sgssc.model import scaled

    stored = ArrayExamples(x=np.random.default_rng(0).random((FRAMES, 2, 128), np.float32))
    return without_a_step(ExampleView(stored, transform=lambda batch: {"x": scaled(batch["x"], None)}), 64)


CASES = [
    Case("Input path, batches of 128 tiles", "tiles", TILES * EPOCHS, tiles, {}),
    Case("Input path, batches of 64 frames", "frames", FRAMES * EPOCHS, frames, {}),
]
