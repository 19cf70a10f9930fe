"""Training curves: the steps' metrics averaged into about a hundred points, and mirrored to TensorBoard."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.errors import TrainingError

_POINTS = 100


@dataclasses.dataclass
class Curves:
    """All of it is JSON, so that a resumed run draws the curves of an uninterrupted one."""

    points: list[dict[str, float]] = dataclasses.field(default_factory=list)
    sums: dict[str, float] = dataclasses.field(default_factory=dict)
    summed_steps: int = 0


class History:
    def __init__(self, curves: Curves, total_steps: int, steps_per_epoch: int, log_folder: Path | None) -> None:
        self.curves = curves
        self._every, self._steps_per_epoch = max(1, total_steps // _POINTS), steps_per_epoch
        self._writer: Any = None
        if log_folder:
            from sslspec.training.tensorboard import ScalarLog

            first_step = int(curves.points[-1]["step"]) + 1 if curves.points else 0
            self._writer = ScalarLog(log_folder, first_step)

    def add(self, after_step: int, calls: Iterable[Mapping[str, Any]], of_the_epoch: Mapping[str, float]) -> None:
        """Add the metrics of the steps that followed `after_step`. Each of `calls` has those of one step, or (S,)."""
        constant, step = {name: float(value) for name, value in of_the_epoch.items()}, after_step
        for metrics in calls:
            for values in zip(*(np.ravel(column).astype(float).tolist() for column in metrics.values()), strict=True):
                step += 1
                self._add_step(step, constant | dict(zip(metrics, values, strict=True)))

    def _add_step(self, step: int, values: dict[str, float]) -> None:
        if not math.isfinite(values["loss"]):
            raise TrainingError(
                f"the loss became {values['loss']} at step {step}; "
                "check the data for extreme values, or lower --config.train.learning_rate"
            )
        curves = self.curves
        curves.sums = {name: curves.sums.get(name, 0.0) + value for name, value in values.items()}
        curves.summed_steps += 1
        if step % self._every == 0:
            self.end_point(step)

    def end_point(self, step: int) -> None:
        curves = self.curves
        if not curves.summed_steps:
            return
        means = {name: total / curves.summed_steps for name, total in curves.sums.items()}
        curves.points.append({"step": step, "epoch": step / self._steps_per_epoch, **means})
        curves.sums, curves.summed_steps = {}, 0
        if self._writer:
            self._writer.add(step, means)

    def close(self) -> None:
        if self._writer:
            self._writer.close()
