"""The network, written once for NumPy and JAX: training differentiates it, and every other use needs no JAX."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sslspec.features.encoder.clock import CLOCK_EDGES
from sslspec.features.encoder.modulations import MODULATIONS
from sslspec.ops.vectors import unit_length

_SHAPE_FEATURES = 24

# (name, x (N, inputs), outputs) -> (N, outputs): the affine map of that name
type Dense = Callable[[str, Any, int], Any]


class Outputs(NamedTuple):
    embedding: Any  # (B, D) of length 1: alike for two transmissions of one protocol
    modulation: Any  # (B, len(MODULATIONS)) logits
    clock: Any  # (B, len(CLOCK_EDGES) - 1) logits of the symbol rate


def forward(dense: Dense, scales: Any, shape: Any, rhythm: Any, width: int, channels: int) -> Outputs:
    """From `shape_statistics` (B, S) and `rhythm_profile` (B, BINS, CHANNELS). `scales` (2, S) standardise the first.

    The modulation never sees seconds or hertz. The rhythm passes only through convolutions along its axis, so what
    is learnt of protocols at one speed holds at every other.
    """
    xp = shape.__array_namespace__()

    def relu(x: Any) -> Any:
        return xp.maximum(x, 0)

    def convolution(name: str, x: Any, size: int, stride: int, outputs: int) -> Any:
        margin = xp.zeros_like(x[:, : (size - stride) // 2])
        padded = xp.concatenate([margin, x, margin], axis=1).reshape(len(x), -1, stride * x.shape[2])
        steps = x.shape[1] // stride
        patches = xp.concatenate([padded[:, part : part + steps] for part in range(size // stride)], axis=-1)
        return dense(name, patches.reshape(len(x) * steps, -1), outputs).reshape(len(x), steps, outputs)

    hidden = relu(dense("shape_0", xp.clip((shape - scales[0]) / scales[1], -5, 5), width))
    for layer in (1, 2):
        hidden = hidden + dense(f"narrow_{layer}", relu(dense(f"shape_{layer}", hidden, width)), width) / 2
    hidden = relu(hidden)
    context = dense("context", hidden, channels)[:, None]
    first = relu(convolution("rhythm_0", rhythm, 6, 2, channels) + context)
    second = first + relu(convolution("rhythm_1", first, 3, 1, channels))
    # Scales that the samples do not reach say nothing.
    timing = convolution("rhythm_2", second, 3, 1, 3) * rhythm[:, ::2, -1:]
    embedding = xp.concatenate([timing.reshape(len(shape), -1), dense("summary", hidden, _SHAPE_FEATURES)], axis=-1)
    return Outputs(
        unit_length(embedding),
        dense("modulation", hidden, len(MODULATIONS)),
        dense("clock", hidden, len(CLOCK_EDGES) - 1),
    )
