"""One SGSSC step on 64 frames of 128 IQ samples: mask, FFT target, ViT-1D, loss, gradient and Adam."""

import functools
from pathlib import Path

import numpy as np

from benchmarks.case import Case, Work
from benchmarks.our_step import training_step

BATCH = 64
FRAME_FLOPS = 6 * (8 * (32 * 128 + 8 * (4 * 128 * 128 + 2 * 128 * 1024 + 2 * 8 * 128)) + 1024 * 256)


def frames() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((BATCH, 2, 128), np.float32)


def ours(_scratch: Path) -> Work:
    return training_step("sgssc", {"x": frames()})


def with_torch(_scratch: Path, **setting: bool) -> Work:
    from benchmarks.torch_models import TorchSgssc, to_device

    return functools.partial(TorchSgssc(**setting).train, to_device(frames()))


CASES = [
    Case(
        title="SGSSC training step",
        unit="frames",
        amount=BATCH,
        ours=ours,
        peers={"PyTorch": with_torch},
        tuned_peers={"bfloat16, fused Adam": functools.partial(with_torch, bfloat16=True)},
        compiled_peers={"those, compiled": functools.partial(with_torch, bfloat16=True, compiled=True)},
        flops=BATCH * FRAME_FLOPS,
    )
]
