"""The rhythm of a long radio frame, which tells apart devices that share a modulation. Nothing here is learnt."""

import jax
import jax.numpy as jnp
import numpy as np

from sslspec.models.encoder import Encoded, Encoder
from sslspec.ops.radio_statistics import as_complex, carrier, power

_STEP = 4  # samples that are averaged into one
_BINS_AN_OCTAVE = 3


class PulseTiming(Encoder):
    """Frames (B, 2, L) -> how long the pulses, the gaps and the steady tones last, and how far the tones lie apart.

    None of it depends on gain or tuning.
    """

    def __call__(self, x: jax.Array, *, train: bool) -> Encoded:
        z = as_complex(x)
        level = _smoothed(power(z)[:, 1:])
        on = level > 0.4 * _mean_where(level, level > level.mean(-1, keepdims=True))
        turn = _smoothed(z[:, 1:] * z[:, :-1].conj()) * jnp.exp(-1j * carrier(z))
        tone = jnp.angle(turn)
        deviation = _mean_where(jnp.abs(tone), on)
        # Without frequency keying, the tone's sign is only noise.
        keyed = deviation**2 / (deviation**2 + 0.15**2)
        pulses, gaps = _durations(on)
        tones = sum(_durations(on & side)[0] for side in (tone > 0, tone < 0))
        parts = pulses, gaps, keyed * tones / 2, on.mean(-1, keepdims=True), keyed, jnp.sqrt(deviation)
        return Encoded(jnp.concatenate(parts, axis=-1), ())


def _smoothed(values: jax.Array) -> jax.Array:
    steps = values[:, : values.shape[1] // _STEP * _STEP].reshape(len(values), -1, _STEP).mean(-1)
    return steps[:, :-2] + steps[:, 1:-1] + steps[:, 2:]


def _mean_where(values: jax.Array, chosen: jax.Array) -> jax.Array:
    return (values * chosen).sum(-1, keepdims=True) / jnp.maximum(chosen.sum(-1, keepdims=True), 1)


def _durations(on: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Soft histograms (B, bins) of the lengths of the runs of True and of False, on a log scale and of length 1."""
    time = jnp.arange(1, on.shape[1])
    ends = on[:, 1:] != on[:, :-1]
    start = jax.lax.cummax(jnp.pad(jnp.where(ends, time, 0), ((0, 0), (1, 0)))[:, :-1], axis=1)
    length = (time - start).astype(jnp.float32)
    bins = np.arange(int(_BINS_AN_OCTAVE * np.log2(on.shape[1])))
    near = jnp.maximum(1 - jnp.abs(_BINS_AN_OCTAVE * jnp.log2(length)[..., None] - bins) / 1.5, 0)
    # Weighting by length keeps the flicker of noise from outvoting real pulses.
    pulses, gaps = (((ends & kind) * length)[..., None] * near for kind in (on[:, :-1], ~on[:, :-1]))
    return _root_shares(pulses.sum(1)), _root_shares(gaps.sum(1))


def _root_shares(counts: jax.Array) -> jax.Array:
    return jnp.sqrt(counts / (counts.sum(-1, keepdims=True) + 20))
