"""ResNet18 on tiles of 128×128 in batches of 128: a training step with AdamW, embedding, and a DeepCluster epoch."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.case import Case, Work
from benchmarks.our_step import method_of, training_step

BATCH, K, COMPONENTS, EPOCH_TILES = 128, 23, 20, 256
FORWARD_FLOPS, STEM_FLOPS = 1.133e9, 0.026e9  # a tile's, as direct convolutions
TRAINING_FLOPS = 3 * FORWARD_FLOPS - STEM_FLOPS


def tiles(count: int) -> np.ndarray:
    return np.random.default_rng(0).random((count, 128, 128), np.float32)


def our_training(_scratch: Path) -> Work:
    return training_step("deepcluster_rn", {"x": tiles(BATCH), "cluster": np.arange(BATCH, dtype=np.int32) % K})


def our_embedding(_scratch: Path) -> Work:
    from sslspec.training.embedding import Embedder, init_encoder

    encoder, x = method_of("deepcluster_rn")[0].encoder, tiles(BATCH)
    return functools.partial(Embedder(encoder, init_encoder(encoder, x, 0), batch_size=BATCH), x)


def our_epoch(_scratch: Path) -> Work:
    """What the loop does in an epoch, without its compiling, logging and checkpoints."""
    import jax

    from sslspec.methods.method import EpochContext
    from sslspec.training import sharding
    from sslspec.training.embedding import Embedder
    from sslspec.training.step import init_state, make_optimizer, train_step

    (method, settings), x, rng = method_of("deepcluster_rn"), tiles(EPOCH_TILES), np.random.default_rng(0)
    optimizer, seed = make_optimizer(settings, settings.steps), sharding.replicate(np.uint32(0))
    state, step = init_state(method, optimizer, {"x": x[:BATCH]}, 0), train_step(method, optimizer)

    def work() -> None:
        nonlocal state
        variables = {
            name: collection["encoder"] for name, collection in jax.tree.map(np.array, state.variables).items()
        }
        embed = functools.partial(Embedder(method.encoder, variables, batch_size=BATCH), x)
        plan = method.plan_epoch(EpochContext(0, len(x), rng, embed, {}))
        assert not plan.collapse, plan.collapse
        for rows in plan.order.reshape(-1, BATCH):
            batch = sharding.load_sharded(lambda rows: {"x": x[rows], "cluster": plan.targets["cluster"][rows]}, rows)
            state, _ = jax.block_until_ready(step(state, batch, seed))

    return work


def torch_training(_scratch: Path, **setting: bool) -> Work:
    from benchmarks.torch_models import TorchResNet, to_device

    return functools.partial(TorchResNet(K, **setting).train, to_device(tiles(BATCH)), to_device(np.arange(BATCH) % K))


def torch_embedding(_scratch: Path, **setting: bool) -> Work:
    from benchmarks.torch_models import TorchResNet

    return functools.partial(TorchResNet(K, **setting).embed, tiles(BATCH))


def torch_epoch(_scratch: Path, **setting: bool) -> Work:
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import normalize

    from benchmarks.torch_models import TorchResNet, to_device

    network, x, rng = TorchResNet(K, **setting), tiles(EPOCH_TILES), np.random.default_rng(0)

    def work() -> None:
        features = np.concatenate([network.embed(batch) for batch in x.reshape(-1, BATCH, 128, 128)])
        labels = KMeans(K).fit_predict(normalize(PCA(COMPONENTS, whiten=True).fit_transform(features)))
        for rows in rng.permutation(len(x)).reshape(-1, BATCH):
            network.train(to_device(x[rows]), to_device(labels[rows].astype(np.int64)))

    return work


def _case(title: str, count: int, ours: Any, torch: Callable[..., Work], flops: float, peer: str = "PyTorch") -> Case:
    tuned = {"channels last, bfloat16": functools.partial(torch, channels_last=True, bfloat16=True)}
    compiled = {"those, compiled": functools.partial(torch, channels_last=True, bfloat16=True, compiled=True)}
    if torch is not torch_epoch:
        tuned = {"channels last": functools.partial(torch, channels_last=True), **tuned}
    return Case(title, "tiles", count, ours, {peer: torch}, tuned, compiled, count * flops)


CASES = [
    _case("ResNet18 training step", BATCH, our_training, torch_training, TRAINING_FLOPS),
    _case("ResNet18 embedding", BATCH, our_embedding, torch_embedding, FORWARD_FLOPS),
    _case(
        f"DeepCluster epoch of {EPOCH_TILES} tiles",
        EPOCH_TILES,
        our_epoch,
        torch_epoch,
        FORWARD_FLOPS + TRAINING_FLOPS,
        "PyTorch with scikit-learn",
    ),
]
