"""Learn each emitter's level and its silences from the times at which it was heard."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sslspec.explore.events.baseline import Habits
from sslspec.explore.events.limits import LIMITS
from sslspec.explore.events.spectra import own_level, quantile
from sslspec.explore.places import Place

STEADY_DUTY = 0.9
_DAY = 86_400
_LEAST_STEADY_SECONDS = 2.0  # a shorter capture may be filled by one packet
_FEW = 5


class Watched(NamedTuple):
    """The looks (n,) of one band."""

    clock: np.ndarray
    seconds: np.ndarray
    row: np.ndarray  # in the arrays over hours
    day: np.ndarray
    rows: int


class Heard(NamedTuple):
    """One emitter's hearings (n,), in order of time."""

    first: np.ndarray  # looks
    last: np.ndarray
    level_db: np.ndarray


def channel_spans(
    places: Sequence[Place], centres: np.ndarray, step: float, busy_db: np.ndarray, reach: int
) -> np.ndarray:
    """(places, 3, 2) bins: the middle half of each, and on either side the nearby bins that are quietest."""
    spans, bins = np.zeros((len(places), 3, 2), int), len(centres)
    for span, place in zip(spans, places, strict=True):
        width = max(round(place.width / step), 1)
        low, high = np.searchsorted(centres + step / 2, [place.low, place.high]).clip(0, bins - 1)
        size, half = max(width // 4, 2), max(width // 4, reach // 2)
        span[:] = max(low - half, 0), min(high + half + 1, bins)
        near, far = width // 2 + reach // 2 + 1, 2 * width + reach + 2 * size
        sides = [np.arange(low - far, low - near - size + 1), np.arange(high + near + 1, high + far - size + 2)]
        starts = [side[(side >= 0) & (side <= bins - size)] for side in sides]
        best = [side[busy_db[side[:, None] + np.arange(size)].mean(1).argmin()] for side in starts if len(side)]
        if best:
            span[1:] = np.array([best[0], best[-1]])[:, None] + [0, size]
    return spans


def heard_in_looks(
    contrast_db: np.ndarray, flanks_db: np.ndarray, duty: float, noise_db: float
) -> tuple[float, Heard, bool]:
    """The contrast from which a channel is in use, its hearings, and whether they are clear enough to be missed."""
    steady = duty >= STEADY_DUTY
    off = 0.0 if steady else float(quantile(contrast_db, (1 - duty) / 2))
    on = float(quantile(contrast_db, 1 - duty / 2))
    clear = on - off >= LIMITS.contrast_db + 2 * noise_db
    needed = max(LIMITS.contrast_db, 4 * noise_db)
    in_use_db = off + (min(needed, (on - off) / 2) if clear else needed)
    looks = np.flatnonzero(contrast_db > (in_use_db if clear or not steady else -np.inf))
    return in_use_db, Heard(looks, looks, own_level(contrast_db[looks], flanks_db[looks])), clear


def usual_level(heard: Heard, watched: Watched) -> tuple[np.ndarray, float, float]:
    """Its level by hour, and how far it may go above and below that. Few hearings say little of the spread."""
    known = np.isfinite(heard.level_db)
    level, row = heard.level_db[known], watched.row[heard.first[known]]
    if not len(level):
        return np.full(watched.rows, np.nan), np.inf, np.inf
    usual = np.full(watched.rows, np.median(level))
    for hour in np.flatnonzero(np.bincount(row, minlength=watched.rows) >= 4 * _FEW):
        usual[hour] = np.median(level[row == hour])
    off = level - usual[row]
    spread = 1.48 * float(np.median(np.abs(off)))
    least = max(LIMITS.level_db, 4 * spread * (1 + 2 / len(level) ** 0.5)) + LIMITS.level_db / len(level)
    lowest, highest = np.quantile(off, [0.005, 0.995])
    return usual, max(least, highest + 2), max(least, 2 - lowest)


def active_hours(heard: Heard, watched: Watched) -> np.ndarray:
    """The hours in which it was heard on most days, if it keeps to them; else all."""
    always = np.ones(watched.rows, bool)
    if watched.rows == 1 or not len(heard.first):
        return always
    lit = _lit(heard, len(watched.row))
    days, days_heard = (
        np.bincount(np.unique(watched.day[looks] * 24 + watched.row[looks]) % 24, minlength=24)
        for looks in (slice(None), lit)
    )
    usual = 2 * days_heard > days
    if usual[watched.row[lit]].mean() < 0.8:
        return always
    # It may start late in its first hour, and stop early in its last.
    return np.append(usual & np.roll(usual, 1) & np.roll(usual, -1), usual.all())


def allowed_silence(heard: Heard, watched: Watched, active: np.ndarray, look_seconds: float) -> float:
    """The silence, in seconds of its active hours, that its habits make too unlikely."""
    counted = active[watched.row]
    lit, seconds = _lit(heard, len(counted))[counted], watched.seconds[counted]
    total = float(seconds.sum())
    if not lit.any() or total < max(LIMITS.long_stay * look_seconds, _LEAST_STEADY_SECONDS):
        return np.inf
    gaps = np.bincount(np.cumsum(lit)[~lit], seconds[~lit])
    gaps = gaps[gaps > 0]
    longest = float(gaps.max(initial=0))
    if gaps.sum() <= (1 - STEADY_DUTY) * total:
        return 5 * longest
    if len(gaps) >= _FEW and np.quantile(np.abs(gaps[1:-1] / np.median(gaps) - 1), 0.8) < 0.2:  # it keeps time
        return max(5 * float(np.median(gaps)), 3 * longest)
    # Gaps at an unknown rate pass t with the probability (1 + t / their sum) ** -count, which is Lomax's law.
    count = np.count_nonzero(np.diff(lit.astype(int)) > 0)
    if count < 2:
        return np.inf
    chance = min(LIMITS.false_gone_a_day * total / count / _DAY, 1e-3)
    return max(3 * longest, float(gaps.sum()) * (chance ** (-1 / count) - 1))


def _lit(heard: Heard, looks: int) -> np.ndarray:
    edges = np.bincount(heard.first, minlength=looks + 1) - np.bincount(heard.last + 1, minlength=looks + 1)
    return np.cumsum(edges)[:-1] > 0


def widened(earlier: Habits, later: Habits, seconds: float) -> Habits:
    """Habits that allow what either recording showed. The `later` one lasted so long, and begins with the same rows."""
    old = slice(len(earlier))
    fields = {
        name: np.concatenate([getattr(earlier, name), values[len(earlier) :]]) for name, values in vars(later).items()
    }
    moved = later.level_db[old, -1] - earlier.level_db[:, -1]
    fields["above_db"][old] = np.fmax(earlier.above_db, later.above_db[old] + moved)
    fields["below_db"][old] = np.fmax(earlier.below_db, later.below_db[old] - moved)
    fields["silence"][old] = np.maximum(earlier.silence, np.where(seconds > earlier.silence, later.silence[old], 0))
    return Habits(**fields)
