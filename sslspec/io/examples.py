"""What the training loop reads from."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

type Transform = Callable[[dict[str, Any]], dict[str, Any]]


class Examples(Protocol):
    """Rows with random access. The key `x` holds the encoder's input. A row depends on its index alone."""

    def __len__(self) -> int: ...

    def take(self, indices: np.ndarray) -> dict[str, np.ndarray]: ...


class ArrayExamples:
    """Examples held in memory. Each of the `columns` is (N, ...), and a key of the batches."""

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
    transform: Transform = dict
    on_device: bool = False  # the transform also takes JAX's arrays, and so can run within a step

    def __len__(self) -> int:
        return len(self.base if self.rows is None else self.rows)

    def take(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        return self.transform(self.base.take(indices if self.rows is None else self.rows[indices]))


def as_stored(examples: Examples) -> tuple[Examples, tuple[Transform, ...]]:
    """The examples before those of their transforms that can run on a device, and these in their order."""
    if not (isinstance(examples, ExampleView) and (examples.on_device or examples.transform is dict)):
        return examples, ()
    stored, transforms = as_stored(examples.base)
    return ExampleView(stored, examples.rows), (*transforms, examples.transform) if examples.on_device else transforms
