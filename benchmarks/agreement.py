"""Whether a device computes what the CPU does. As a program, it saves this device's results in the file given."""

import dataclasses
import sys
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from benchmarks.case import TINY
from benchmarks.our_step import embedding, method_of

_KINDS = 8
_TILES, _TILE_BATCH, _FRAMES, _POINTS = (32, 16, 256, 1024) if TINY else (256, 16, 2048, 16_384)


class Check(NamedTuple):
    title: str
    difference: float
    limit: float


def results() -> dict[str, np.ndarray]:
    """From seeded inputs, through the loop, the embedder and k-means as a run uses them."""
    import jax

    from sslspec.ops.kmeans import kmeans

    rng = np.random.default_rng(0)
    kind = np.arange(_TILES, dtype=np.int32) % _KINDS
    tiles = 0.3 * rng.random((_TILES, 128, 128), np.float32) + 0.5 * (np.arange(128) % 16 <= kind[:, None, None])
    turns = rng.uniform(0, 0.5, (_FRAMES, 1, 1)) * np.arange(128) + np.array([[0], [0.25]])
    frames = np.cos(2 * np.pi * turns).astype(np.float32)
    points = 20 * np.eye(_KINDS, 20)[np.arange(_POINTS) % _KINDS] + rng.normal(100, 1, (_POINTS, 20))
    tiles, few = tiles.astype(np.float32), slice(4 * _TILE_BATCH)
    # Pseudo-labels would send two devices different ways at the first tie, so ResNet18 learns from fixed ones.
    supervised = method_of("deepcluster_rn", {"name": "supervised", "classes": _KINDS})
    return {
        "backend": np.array(jax.default_backend()),
        "devices": np.array(f"{jax.device_count()} × {jax.devices()[0].device_kind}, under JAX {jax.__version__}"),
        "resnet_losses": _losses(*supervised, _TILE_BATCH, x=tiles[few], label=kind[few]),
        "sgssc_losses": _losses(*method_of("sgssc"), 64, x=frames),
        "tile_features": embedding("deepcluster_rn", tiles, _TILE_BATCH, exact=True)(),
        "frame_features": embedding("sgssc", frames, 256, exact=False)(),
        "distances": np.sqrt(kmeans(jax.random.key(0), points, _KINDS).inertia),
    }


def compare(found: Mapping[str, np.ndarray], expected: Mapping[str, np.ndarray]) -> Iterator[Check]:
    """The wide limits allow for bfloat16, whose values are 0.4% apart; the narrow ones for the order of sums."""
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import Normalizer

    for name, title, limit in (
        ("resnet_losses", "ResNet18's losses", 0.05),
        ("sgssc_losses", "SGSSC's losses", 0.02),
        ("tile_features", "ResNet18's embedding", 1e-4),
        ("frame_features", "SGSSC's embedding", 0.02),
        ("distances", "k-means' distances", 1e-4),
    ):
        yield Check(title, np.linalg.norm(found[name] - expected[name]) / np.linalg.norm(expected[name]), limit)
    features = expected["tile_features"]
    whitening = PCA(min(20, features.shape[1]), whiten=True, svd_solver="full")
    clusters = make_pipeline(whitening, Normalizer(), KMeans(23, random_state=0)).fit(features)
    moved = clusters.predict(found["tile_features"]) != clusters.predict(features)
    yield Check("Tiles that change their cluster", moved.mean(), 0.005)


def _losses(method: object, settings: object, batch_size: int, **columns: np.ndarray) -> np.ndarray:
    from sslspec.io.examples import ArrayExamples
    from sslspec.training.loop import train

    settings = dataclasses.replace(settings, epochs=2, batch_size=batch_size)
    return np.array([point["loss"] for point in train(method, ArrayExamples(**columns), settings, seed=0).history])


if __name__ == "__main__":
    import sslspec

    sslspec.tune_process()
    np.savez(sys.argv[1], **results())
