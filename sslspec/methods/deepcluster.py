"""DeepCluster (Caron et al. 2018), as the clustering paper's algorithm 1 has it: a plan plus a cross-entropy."""

from typing import ClassVar

import flax.linen as nn
import jax
import numpy as np

from sslspec.methods.method import Batch, EpochContext, EpochPlan, Method, Metrics
from sslspec.ops.feature_clusters import cluster_features, degeneracy
from sslspec.ops.losses import cross_entropy

_COLLAPSED_SHARE = 0.95
_HEAD_INIT = nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform")  # that of PyTorch, which the authors use


class DeepCluster(Method):
    """Each epoch learns to predict the clusters of the features that the epoch before left.

    The defaults follow the clustering paper; the original has `uniform_sampling` and `reset_head`.
    """

    k: int = 23  # clusters
    components: int = 20  # that PCA keeps before k-means
    uniform_sampling: bool = False  # draw as many tiles from each cluster
    reset_head: bool = False  # draw the classifier's weights afresh each epoch
    clusters: ClassVar[bool] = True

    @nn.compact
    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        logits = nn.Dense(self.k, kernel_init=_HEAD_INIT, name="head")(self.encoder(batch["x"], train=True).pooled)
        # Weights are drawn before the first plan, so that batch has no clusters.
        pseudo_labels = logits.argmax(-1) if self.is_initializing() else batch["cluster"]
        accuracy = (logits.argmax(-1) == pseudo_labels).mean()
        return cross_entropy(logits, pseudo_labels).mean(), {"pseudo_label_accuracy": accuracy}

    @nn.nowrap
    def plan_epoch(self, context: EpochContext) -> EpochPlan:
        features, previous = context.embed(), context.previous_targets.get("cluster")
        order = context.rng.permutation(context.size)
        if collapse := degeneracy(features):
            return EpochPlan(order, {"cluster": np.zeros(context.size, np.int32)}, collapse=collapse)

        key = jax.random.key(context.rng.integers(2**31))
        k = min(self.k, context.size)
        pseudo_labels = cluster_features(
            key, features, k, self.components, whiten=True, restarts=1, workers=context.workers
        ).labels
        largest = _largest_share(pseudo_labels)
        if previous is not None and largest >= _COLLAPSED_SHARE > _largest_share(previous):
            collapse = f"{largest:.0%} of the tiles fell into one cluster"
        if self.uniform_sampling:
            sizes = np.bincount(pseudo_labels)
            order = context.rng.choice(context.size, context.size, p=1 / (len(sizes) * sizes[pseudo_labels]))
        reinitialise = ("head",) if self.reset_head and context.epoch else ()
        return EpochPlan(order, {"cluster": pseudo_labels}, reinitialise, {"largest_cluster_share": largest}, collapse)


def _largest_share(pseudo_labels: np.ndarray) -> float:
    return float(np.bincount(pseudo_labels).max() / len(pseudo_labels))
