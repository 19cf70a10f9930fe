"""ResNet18 on tiles of 128×128 in batches of 128: a training step with AdamW, embedding, and a DeepCluster epoch."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.case import ACCELERATOR_VARIABLE, TINY, Case, Work, torch_settings
from benchmarks.our_step import embedding, method_of, training_steps

K, COMPONENTS = 23, 20
BATCH = 16 if TINY else 128
STEPS = 8 if ACCELERATOR_VARIABLE in os.environ and not TINY else 1  # in one timed call
EPOCH_TILES = 2 * STEPS * BATCH
FORWARD_FLOPS, STEM_FLOPS = 1.133e9, 0.026e9  # a tile's, as direct convolutions
TRAINING_FLOPS = 3 * FORWARD_FLOPS - STEM_FLOPS


def tiles(count: int) -> np.ndarray:
    return np.random.default_rng(0).random((count, 128, 128), np.float32)


def our_training(_scratch: Path) -> Work:
    columns = {"x": tiles(8 * BATCH), "label": np.arange(8 * BATCH, dtype=np.int32) % K}
    return training_steps(*method_of("deepcluster_rn", {"name": "supervised", "classes": K}), columns, BATCH, STEPS)


def our_embedding(_scratch: Path) -> Work:
    return embedding("deepcluster_rn", tiles(STEPS * BATCH), BATCH, exact=True)


def our_epoch(_scratch: Path) -> Work:
    return training_steps(*method_of("deepcluster_rn"), {"x": tiles(EPOCH_TILES)}, BATCH, EPOCH_TILES // BATCH)


def torch_training(_scratch: Path, **setting: bool) -> Work:
    from benchmarks.torch_models import TorchResNet, repeated, to_device

    return repeated(STEPS, TorchResNet(K, **setting).train, to_device(tiles(BATCH)), to_device(np.arange(BATCH) % K))


def torch_embedding(_scratch: Path, **setting: bool) -> Work:
    from benchmarks.torch_models import TorchResNet, to_device

    network, batches = TorchResNet(K, **setting), tiles(STEPS * BATCH).reshape(STEPS, BATCH, 128, 128)
    return lambda: network.embed(map(to_device, batches)).cpu()


def torch_epoch(_scratch: Path, **setting: bool) -> Work:
    from benchmarks.torch_models import TorchResNet, kmeans, to_device, wait, whitened

    network, x, rng = TorchResNet(K, **setting), tiles(EPOCH_TILES), np.random.default_rng(0)
    on_device = to_device(x)

    def work() -> None:
        labels, _ = kmeans(whitened(network.embed(on_device.split(BATCH)), COMPONENTS), K, iterations=20)
        for rows in to_device(rng.permutation(len(x)).reshape(-1, BATCH)):
            network.train(on_device[rows], labels[rows])
        wait()

    return work


def _case(title: str, count: int, ours: Any, torch: Callable[..., Work], flops: float) -> Case:
    return Case(title, "tiles", count, ours, *torch_settings(torch), count * flops)


CASES = [
    _case("ResNet18 training step", STEPS * BATCH, our_training, torch_training, TRAINING_FLOPS),
    _case("ResNet18 embedding", STEPS * BATCH, our_embedding, torch_embedding, FORWARD_FLOPS),
    _case(
        f"DeepCluster epoch of {EPOCH_TILES:,} tiles",
        EPOCH_TILES,
        our_epoch,
        torch_epoch,
        FORWARD_FLOPS + TRAINING_FLOPS,
    ),
]
