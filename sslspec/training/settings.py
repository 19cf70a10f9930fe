"""How long and with which optimiser the loop trains: a config's `train` section."""

import dataclasses

from sslspec.errors import InputError


@dataclasses.dataclass(frozen=True)
class TrainSettings:
    """The fields are a config's `train.` keys."""

    epochs: int | None = None  # the length of training; unset: `steps` steps, or `max_epochs` epochs if that is less
    steps: int = 0  # the length of training, unless `epochs` is set
    max_epochs: int = 200  # bounds `steps` on a small dataset
    max_minutes: float | None = None  # a time budget, counted across resumes; the run still writes all its outputs
    batch_size: int = 128  # examples in a step, over all devices
    optimizer: str = "adamw"  # adam, adamw or sgd
    learning_rate: float = 1e-3  # its peak, under a schedule
    weight_decay: float = 0.0  # the optimiser's
    schedule: str = "constant"  # of the learning rate: constant or cosine
    checkpoint_seconds: float = 120.0  # the time between checkpoints

    def __post_init__(self) -> None:
        for name, choices in {"optimizer": ("adam", "adamw", "sgd"), "schedule": ("constant", "cosine")}.items():
            if getattr(self, name) not in choices:
                raise InputError(f"train.{name} is {getattr(self, name)!r}; choose from {', '.join(choices)}")
        for name in ("epochs", "steps", "max_epochs", "max_minutes", "learning_rate", "weight_decay"):
            if (getattr(self, name) or 0) < 0:
                raise InputError(f"train.{name} is {getattr(self, name)}, and cannot be negative")
        if self.batch_size < 1:
            raise InputError(f"train.batch_size is {self.batch_size}, and must be at least 1")

    def total_steps(self, steps_per_epoch: int) -> int:
        if self.epochs is not None:
            return self.epochs * steps_per_epoch
        return min(self.steps, self.max_epochs * steps_per_epoch)
