"""What the training loop reads from."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np


class Examples(Protocol):
    """Rows with random access. The key `x` holds the encoder's input."""

    def __len__(self) -> int: ...

    def take(self, indices: np.ndarray) -> dict[str, np.ndarray]: ...


class ArrayExamples:
    """Examples held in memory."""

    def __init__(self, **columns: np.ndarray) -> None:
        self.columns: Mapping[str, np.ndarray] = columns

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def take(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        return {name: column[indices] for name, column in self.columns.items()}


@dataclasses.dataclass(frozen=True, eq=False)
class ExampleView:
    """Some `rows` of other examples, with `transform` applied to each batch."""

    base: Examples
    rows: np.ndarray | None = None
    transform: Callable[[dict[str, np.ndarray]], dict[str, np.ndarray]] = dict

    def __len__(self) -> int:
        return len(self.base if self.rows is None else self.rows)

    def take(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        return self.transform(self.base.take(indices if self.rows is None else self.rows[indices]))
