"""Fixed dilated kernels in the manner of MiniRocket (Dempster et al. 2021), with thresholds from unlabelled rows."""

import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from sslspec.models.encoder import Encoded, Encoder

_TAPS = 9
_DILATIONS = 6
_MOST_POSITIONS = 512
_THRESHOLDS = {"level": 6, "slope": 3}  # for each kernel, on the series and on its differences


class KernelBank(Encoder):
    """Series (B, C, L) -> as `tokens`, three blocks (B, T, kernels).

    They are the share of the time that each kernel exceeds each of its thresholds, on the series and on its
    differences, and the logarithm of its mean magnitude on the differences. `draw_bank` gives the variables.
    """

    def __call__(self, x: jax.Array, *, train: bool) -> Encoded:
        (level, _), (slope, size) = (
            _pooled(_taps(jnp, x, name), **self.variables["bank"][name]) for name in _THRESHOLDS
        )
        blocks = tuple(
            jnp.moveaxis(block, -2, 0).reshape(len(x), -1, block.shape[-1])
            for block in (level, slope, jnp.log(size + 1e-3))
        )
        return Encoded(jnp.concatenate([block.reshape(len(x), -1) for block in blocks], axis=-1), blocks)


def _pooled(taps: jax.Array, kernels: jax.Array, thresholds: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The shares (thresholds, dilations, B, kernels), and the mean magnitudes (dilations, B, kernels)."""

    # A position at a time keeps the responses in the cache, and is six times as fast on a CPU as all at once.
    def add(sums: tuple[jax.Array, jax.Array], here: jax.Array) -> tuple[tuple[jax.Array, jax.Array], None]:
        response = jnp.matmul(here, kernels, precision="highest")
        return (sums[0] + (response > thresholds[:, :, None]), sums[1] + jnp.abs(response)), None

    shape = (len(kernels), len(taps), kernels.shape[-1])
    (above, size), _ = jax.lax.scan(
        add, (jnp.zeros((len(thresholds), *shape)), jnp.zeros(shape)), taps.transpose(2, 1, 0, 3)
    )
    return above / taps.shape[2], size / taps.shape[2]


def draw_bank(x: np.ndarray, rng: np.random.Generator) -> dict[str, Any]:
    """Give each kernel some channels, and take its thresholds from its responses to the rows `x` at random times."""
    shapes = np.array([np.isin(range(_TAPS), high) * 3 - 1 for high in itertools.combinations(range(_TAPS), 3)])
    bank = {}
    for name, count in _THRESHOLDS.items():
        taps = _taps(np, x, name)
        size = (taps.shape[1], len(shapes))
        used = rng.random((*size, x.shape[1])) < 0.7 * rng.random((*size, 1))
        used |= np.arange(x.shape[1]) == rng.integers(x.shape[1], size=(*size, 1))
        kernels = (used[..., None] * shapes[:, None]).reshape(*size, -1).astype(np.float32)
        row, time = (rng.integers(taps.shape[axis], size=(count, *size)) for axis in (0, 2))
        thresholds = (taps[row, np.arange(size[0])[:, None], time] * kernels).sum(-1)
        # Off the very response, so that on flat stretches rounding does not decide which side they fall on.
        bank[name] = {"kernels": kernels.swapaxes(1, 2), "thresholds": thresholds + np.float32(1e-4)}
    return {"bank": bank}


def _taps(xp: Any, x: Any, name: str) -> Any:
    """(B, dilations, positions, C * taps), in the array library `xp`. Zero padding lets the kernels see the level."""
    if name == "slope":
        x = xp.diff(x, axis=-1, prepend=x[..., :1])
    length, stride = x.shape[-1], -(-x.shape[-1] // _MOST_POSITIONS)
    dilations = np.unique(np.geomspace(1, max((length - 1) / (_TAPS - 1), 1), _DILATIONS).astype(int))
    reach = _TAPS // 2 * dilations[-1]
    padded = xp.pad(x, ((0, 0), (0, 0), (reach, reach)))
    at = reach + np.arange(0, length, stride)[:, None] + dilations[:, None, None] * (np.arange(_TAPS) - _TAPS // 2)
    return xp.moveaxis(padded[:, :, at], 1, 3).reshape(len(x), *at.shape[:2], -1)
