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
    """What a method may look at to plan an epoch."""

    epoch: int
    size: int  # N
    rng: np.random.Generator  # fixed by the seed and the epoch
    embed: Callable[[], Table]  # every example's pooled vector (N, D) under the present weights
    previous_targets: Mapping[str, np.ndarray]
    workers: Workers = ONE_DEVICE  # for ops that go through all rows, so that the run's devices share them


@dataclasses.dataclass(frozen=True)
class EpochPlan:
    order: np.ndarray  # (N,) examples to visit; some may repeat
    targets: Mapping[str, np.ndarray] = dataclasses.field(default_factory=dict)  # each (N, ...), added to the batches
    reinitialise: tuple[str, ...] = ()  # the method's submodules to draw afresh
    metrics: Mapping[str, float] = dataclasses.field(default_factory=dict)
    collapse: str = ""  # why the weights are useless; the loop then stops and keeps those of the epoch before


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
