"""What a learning method is to the training loop."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import flax.linen as nn
import jax
import numpy as np

from sslspec.ops.blocks import ONE_DEVICE, Table, Workers

Batch = Mapping[str, jax.Array]
Metrics = dict[str, jax.Array]


@dataclasses.dataclass(frozen=True)
class EpochContext:
    """What a method may look at to plan an epoch.

    Attributes:
        epoch: Its number, from 0.
        size: N, the number of examples.
        rng: Fixed by the seed and the epoch.
        embed: Gives every example's pooled vector (N, D) under the present weights. The table may be on disk: slice it.
        previous_targets: Those of the plan before.
        workers: For ops that go through all rows, so that the run's devices share them.
    """

    epoch: int
    size: int
    rng: np.random.Generator
    embed: Callable[[], Table]
    previous_targets: Mapping[str, np.ndarray]
    workers: Workers = ONE_DEVICE


@dataclasses.dataclass(frozen=True)
class EpochPlan:
    """What `Method.plan_epoch` decides.

    Attributes:
        order: (N,) examples to visit; some may repeat.
        targets: Each (N, ...), added to the batches.
        reinitialise: The method's submodules to draw afresh.
        metrics: For the training curves.
        collapse: Why the weights are useless. The loop then stops, and keeps those of the epoch before.
    """

    order: np.ndarray
    targets: Mapping[str, np.ndarray] = dataclasses.field(default_factory=dict)
    reinitialise: tuple[str, ...] = ()
    metrics: Mapping[str, float] = dataclasses.field(default_factory=dict)
    collapse: str = ""


class Method(nn.Module):
    """A call from a batch to `(loss, metrics)`. It draws its views and masks from `self.make_rng("views")`.

    Any variable collection besides `params` (batch statistics, a queue) is carried from step to step.
    """

    encoder: Any  # an `Encoder`, whose call takes further arguments by its `abilities`
    needs: ClassVar[frozenset[str]] = frozenset()  # of the encoder's `abilities`
    clusters: ClassVar[bool] = False  # if so, the job sets its fields `k` and `components`

    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        raise TypeError(f"{type(self).__name__} defines no loss")

    @nn.nowrap
    def plan_epoch(self, context: EpochContext) -> EpochPlan:
        """Runs on the host before each epoch."""
        return EpochPlan(context.rng.permutation(context.size))
