"""When the loop stops to look at its metrics, the clock and signals. In between, the devices never wait for it."""

import time
from typing import NamedTuple

import numpy as np

from sslspec.training import hosts
from sslspec.training.settings import TrainSettings

_REVIEW_SECONDS = 0.25


class Verdict(NamedTuple):
    interrupted: bool
    out_of_time: bool
    checkpoint_due: bool


class Pace:
    """Clocks and signals differ between hosts, and their decisions must not: all review at the same steps."""

    def __init__(self, settings: TrainSettings, seconds: float) -> None:
        """`seconds` were spent on training before this process."""
        self.seconds = seconds
        self._budget = np.inf if settings.max_minutes is None else 60 * settings.max_minutes
        self._checkpoint_seconds = settings.checkpoint_seconds
        self._reviewed_at = self._saved_at = time.monotonic()
        self._started_at = self._saved_at - seconds
        self._steps_between_reviews = 1

    def review_is_due(self, steps: int, interrupted: bool) -> bool:
        return steps >= self._steps_between_reviews or (interrupted and hosts.count() == 1)

    def review(self, steps: int, interrupted: bool) -> Verdict:
        """Call it once the `steps` since the last review have ended."""
        now = time.monotonic()
        self.seconds = now - self._started_at
        flags = interrupted, self.seconds >= self._budget, now - self._saved_at >= self._checkpoint_seconds
        elapsed, *agreed = hosts.of_all([now - self._reviewed_at, *flags]).max(axis=0)
        fitting = steps * _REVIEW_SECONDS / max(elapsed, 1e-6)
        self._steps_between_reviews = int(np.clip(fitting, 1, 2 * max(steps, self._steps_between_reviews)))
        self._reviewed_at = now
        return Verdict(*map(bool, agreed))

    def note_checkpoint(self) -> None:
        self._saved_at = time.monotonic()
