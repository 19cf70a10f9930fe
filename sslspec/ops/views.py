"""Random views of signals. Each maps `(key, x)` with `x` (B, C, L) of about unit RMS to the same shape.

Every row gets its own draw, and its channels move together, so that I and Q stay one signal.
"""

import jax
import jax.numpy as jnp


def jitter(key: jax.Array, x: jax.Array, spread: float = 0.1) -> jax.Array:
    return x + spread * jax.random.normal(key, x.shape)


def scale(key: jax.Array, x: jax.Array, spread: float = 0.2) -> jax.Array:
    return x * jnp.exp(spread * jax.random.normal(key, (len(x), 1, 1)))


def permute(key: jax.Array, x: jax.Array, pieces: int = 5) -> jax.Array:
    """Cut each row at random into at most `pieces` pieces, and shuffle them."""
    cuts, ranks = jax.random.uniform(key, (2, len(x), pieces))
    piece = jnp.sum(_sample_times(x)[:, None] > cuts[:, None, 1:], axis=-1)
    order = jnp.argsort(jnp.take_along_axis(ranks, piece, axis=1), stable=True)
    return jnp.take_along_axis(x, order[:, None], axis=2)


def time_warp(key: jax.Array, x: jax.Array, pieces: int = 4, spread: float = 0.4) -> jax.Array:
    """Play each of `pieces` equal stretches at a random speed."""
    speeds = jnp.exp(spread * jax.random.normal(key, (len(x), pieces)))
    played = jnp.clip(pieces * _sample_times(x) - jnp.arange(pieces)[:, None], 0, 1)
    return _sample_at(x, jnp.sum(speeds[..., None] * played, axis=1) / speeds.sum(axis=1, keepdims=True))


def window_warp(key: jax.Array, x: jax.Array, share: float = 0.3) -> jax.Array:
    """Play one window, which fills `share` of the view, at half or twice the speed of the rest."""
    place, coin = jax.random.uniform(key, (2, len(x), 1))
    extra = jnp.where(coin < 0.5, -0.5, 1.0)
    return _sample_at(
        x, (_sample_times(x) + extra * jnp.clip(_sample_times(x) - place * (1 - share), 0, share)) / (1 + extra * share)
    )


def window_slice(key: jax.Array, x: jax.Array, least: float = 0.5) -> jax.Array:
    """Stretch a window of at least `least` of the row to the whole length: a random resized crop."""
    size, place = jax.random.uniform(key, (2, len(x), 1))
    size = least + (1 - least) * size
    return _sample_at(x, place * (1 - size) + size * _sample_times(x))


def cutout(key: jax.Array, x: jax.Array, share: float = 0.1) -> jax.Array:
    return jnp.where(_window(key, x, share), 0, x)


def subsequence(key: jax.Array, x: jax.Array, share: float = 0.5) -> jax.Array:
    return jnp.where(_window(key, x, share), x, 0)


def frequency_mix(key: jax.Array, x: jax.Array, share: float = 0.2) -> jax.Array:
    """Take about `share` of the frequencies from the row before."""
    spectrum = jnp.fft.rfft(x)
    taken = jax.random.bernoulli(key, share, (len(x), 1, spectrum.shape[-1]))
    return jnp.fft.irfft(jnp.where(taken, jnp.roll(spectrum, 1, axis=0), spectrum), x.shape[-1])


def two_views(key: jax.Array, x: jax.Array) -> jax.Array:
    """(2B, C, L): each row twice, cropped, scaled and with noise, as images get crops, colour changes and blur."""
    keys = jax.random.split(key, 3)
    return jitter(keys[0], scale(keys[1], window_slice(keys[2], jnp.concatenate([x, x]))))


def _sample_times(x: jax.Array) -> jax.Array:
    return jnp.linspace(0, 1, x.shape[-1])


def _window(key: jax.Array, x: jax.Array, share: float) -> jax.Array:
    since_start = _sample_times(x) - (1 - share) * jax.random.uniform(key, (len(x), 1, 1))
    return (since_start >= 0) & (since_start < share)


def _sample_at(x: jax.Array, times: jax.Array) -> jax.Array:
    """Interpolate linearly at `times` (B, L), which run from 0 at the first sample to 1 at the last."""
    position = times[:, None] * (x.shape[-1] - 1)
    before = position.astype(int)
    left, right = (jnp.take_along_axis(x, at, axis=2, mode="clip") for at in (before, before + 1))
    return left + (position - before) * (right - left)
