"""k-means at the clustering paper's size, labels included, to the same inertia.

The target is within 0.5% of what scikit-learn reaches with its defaults. Each library is timed at the least of its
efforts that gets there. Inertias are medians over five seeds, and the timed calls go through the same seeds.
"""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.case import TINY, Case, Work

COUNT, WIDTH, K, SEEDS, SLACK = 1024 if TINY else 423_904, 20, 23, range(5), 1.005
Cluster = Callable[..., float]  # (points, seed, **effort) -> inertia


def prepare(scratch: Path) -> None:
    """Like DeepCluster's features: unit vectors in overlapping groups of unequal size, more groups than k."""
    rng = np.random.default_rng(0)
    groups = rng.choice(40, COUNT, p=rng.dirichlet(np.full(40, 2.0)))
    points = rng.normal(size=(40, WIDTH))[groups] + 0.8 * rng.normal(size=(COUNT, WIDTH))
    points = (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)
    np.savez(scratch / "kmeans.npz", points=points, inertia=np.median([_scikit_learn(points, seed) for seed in SEEDS]))


def _ours(points: np.ndarray, seed: int, **effort: int) -> float:
    import jax

    from sslspec.ops.kmeans import kmeans

    return kmeans(jax.random.key(seed), points, K, **effort).inertia


def _scikit_learn(points: np.ndarray, seed: int, **effort: int) -> float:
    from sklearn.cluster import KMeans

    return KMeans(K, random_state=seed, **effort).fit(points).inertia_


def _faiss(points: np.ndarray, seed: int, **effort: int) -> float:
    import faiss

    model = faiss.Kmeans(WIDTH, K, seed=seed, gpu=faiss.get_num_gpus() > 0, **effort)
    model.train(points)
    return model.assign(points)[0].sum()


def _torch(points: np.ndarray, seed: int, **effort: int) -> float:
    import torch

    from benchmarks import torch_models

    torch.manual_seed(seed)
    on_device = torch_models.to_device(points)
    return min(torch_models.kmeans(on_device, K, iterations=20)[1] for _ in range(effort["restarts"]))


def _least_effort(cluster: Cluster, name: str, efforts: Sequence[int]) -> Callable[[Path], Work]:
    def set_up(scratch: Path) -> Work:
        with np.load(scratch / "kmeans.npz") as file:
            points, reference = file["points"], file["inertia"]
        for effort in efforts:
            reached = np.median([cluster(points, seed, **{name: effort}) for seed in SEEDS]) / reference
            if reached <= SLACK:
                break
        seeds = itertools.cycle(SEEDS)

        def work() -> str:
            cluster(points, next(seeds), **{name: effort})
            return f"{name}={effort}, inertia {reached:.3f}"

        return work

    return set_up


CASES = [
    Case(
        title=f"k-means, {COUNT:,} × {WIDTH}, k = {K}",
        unit="runs",
        amount=1,
        ours=_least_effort(_ours, "restarts", (1, 2, 4, 8)),
        peers={
            "PyTorch": _least_effort(_torch, "restarts", (1, 2, 4, 8)),
            "scikit-learn": _least_effort(_scikit_learn, "max_iter", (5, 10, 20, 300)),
            "faiss": _least_effort(_faiss, "nredo", (1, 2, 4, 8, 16, 32)),
        },
        tuned_peers={"faiss, to a worse inertia": _least_effort(_faiss, "nredo", (1,))},
        prepare=prepare,
    )
]
