"""How long and with which optimiser the loop trains: a config's `train` section."""

import dataclasses

from sslspec.errors import InputError


@dataclasses.dataclass(frozen=True)
class TrainSettings:
    epochs: int | None = None  # unset: `steps` steps, or `max_epochs` epochs if that is less
    steps: int = 0
    max_epochs: int = 200
    max_minutes: float | None = None
    batch_size: int = 128
    optimizer: str = "adamw"
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    schedule: str = "constant"
    checkpoint_seconds: float = 120.0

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
