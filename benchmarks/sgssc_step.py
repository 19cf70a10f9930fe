"""SGSSC on frames of 128 IQ samples: steps of 64 (mask, FFT target, ViT-1D, loss, gradient, Adam), and embedding."""

import functools
from pathlib import Path

import numpy as np

from benchmarks.case import TINY, Case, Work, torch_settings
from benchmarks.our_step import embedding, method_of, training_steps

BATCH, STEPS = 64, 4 if TINY else 32
EMBEDDED = 256 if TINY else 1024
FRAME_FLOPS = 6 * (8 * (32 * 128 + 8 * (4 * 128 * 128 + 2 * 128 * 1024 + 2 * 8 * 128)) + 1024 * 256)


def frames(count: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((count, 2, 128), np.float32)


def ours(_scratch: Path) -> Work:
    return training_steps(*method_of("sgssc"), {"x": frames((1 if TINY else 16) * STEPS * BATCH)}, BATCH, STEPS)


def with_torch(_scratch: Path, **setting: bool) -> Work:
    from benchmarks.torch_models import DEVICE, TorchSgssc, graphed, repeated, to_device

    captured = DEVICE == "cuda" and setting.get("compiled", False)
    step = TorchSgssc(**setting, captured=captured).train, to_device(frames(BATCH))
    return repeated(STEPS, graphed(*step)) if captured else repeated(STEPS, *step)


def torch_embedding(_scratch: Path, **setting: bool) -> Work:
    from benchmarks.torch_models import TorchSgssc

    return functools.partial(TorchSgssc(**setting).embed, frames(EMBEDDED))


def our_embedding(_scratch: Path) -> Work:
    return embedding("sgssc", frames(EMBEDDED), EMBEDDED, exact=False)


CASES = [
    Case(
        "SGSSC training step", "frames", STEPS * BATCH, ours, *torch_settings(with_torch), STEPS * BATCH * FRAME_FLOPS
    ),
    Case(
        "SGSSC embedding",
        "frames",
        EMBEDDED,
        our_embedding,
        *torch_settings(torch_embedding),
        EMBEDDED * FRAME_FLOPS / 3,
    ),
]
