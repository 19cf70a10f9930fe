"""Whether the known emitters of a band keep to their habits, and what they show of the receiver's gain."""

from collections.abc import Iterator, Sequence

import numpy as np

from sslspec.activity.units import LOG_PER_DB, format_duration
from sslspec.explore.events import spectra
from sslspec.explore.events.baseline import Band
from sslspec.explore.events.candidates import Change
from sslspec.explore.events.limits import LIMITS
from sslspec.explore.events.looks import Look, Regrid
from sslspec.explore.places import Place

_WAYS = ("louder", "weaker")
_SAME_FLOOR_DB = 1.5
_FADE_STEPS = 4  # looks that one weak transmission is worth


class Emitters:
    def __init__(self, band: Band, places: Sequence[Place]) -> None:
        self._band, self._habits, count = band, band.habits, len(band.habits)
        self._places = [places[number] for number in band.habits.emitter]
        self._limits = np.stack([band.habits.above_db, band.habits.below_db])
        self._width_bins = np.array([place.width for place in self._places]) / band.step
        self._flanks_db = spectra.channel_levels(band.usual_db, band.habits.spans)[1]
        self.row_of = {number: row for row, number in enumerate(band.habits.emitter.tolist())}
        self.state = {
            "gain": np.zeros(2),  # now, and when an emitter last bore it out
            "silent": np.zeros(count),  # seconds
            "gone": np.zeros(count, bool),
            "lit": np.zeros(count, int),  # looks in a row
            "heard": np.full(count, -np.inf),  # the start of its last transmission, by the clock
            "seen": np.full((2, count), np.nan),  # its last change of level, and the floor's at that time
            **{name: np.zeros((2, count)) for name in ("outside", "inside", "told", "since")},  # for each of _WAYS
        }

    @property
    def gain(self) -> float:
        return float(self.state["gain"][0])

    def look(self, look: Look, regrid: Regrid, power_db: np.ndarray, floor_db: float) -> Iterator[Change]:
        """`floor_db` is the floor's change from the usual one."""
        habits, state, hour = self._habits, self.state, self._band.row_of(look.hour)
        contrast, flanks = spectra.channel_levels(power_db, habits.spans)
        # Coarser bins spread a narrow signal over its flanks, and so lower it by an unknown amount.
        blurred = (regrid.blur > 1.3) & (self._width_bins < 3 * regrid.blur)
        lit = contrast > habits.in_use_db
        change = np.where(lit & habits.by_look & ~blurred, spectra.own_level(contrast, flanks), np.nan)
        change -= habits.level_db[:, hour]
        self._follow_gain(change, floor_db)
        # On a floor that has risen, a fade is enough to hide it.
        fade_db = np.clip(flanks - self.gain - self._flanks_db[hour], 0, 2 * LIMITS.level_db)
        over_db = np.nan_to_num(habits.level_db[:, hour] + self.gain - fade_db - flanks, nan=-99)
        expected = np.logaddexp(0, over_db * LOG_PER_DB)
        audible = np.where(
            habits.by_look,
            (expected / LOG_PER_DB > 1.25 * habits.in_use_db) & ~blurred,
            np.isfinite(contrast) & (floor_db - self.gain < LIMITS.floor_db),
        )
        state["lit"][:] = (state["lit"] + 1) * lit
        state["silent"] += look.seconds * (audible & habits.active[:, hour] & (habits.by_look | (state["lit"] < 2)))
        yield from self._heard(lit & habits.by_look & (~state["gone"] | (state["lit"] >= 2)), look.seconds)
        yield from self._judge(change - self.gain, look, regrid.foreign * LIMITS.foreign_db, 0.0)
        for row in np.flatnonzero((state["silent"] > habits.silence) & ~state["gone"] & ~lit):
            state["gone"][row], state["seen"][:, row] = True, np.nan
            yield self._change("gone", row, f"silent for {format_duration(state['silent'][row], 's')}", -look.seconds)

    def transmission(self, row: int, look: Look, start: float, level_db: float, floor_db: float) -> Iterator[Change]:
        """One of the emitter in that `row`, from `start` by the clock. It may be given again while it lasts."""
        habits, state, own = self._habits, self.state, np.arange(len(self._habits)) == row
        ago = look.clock - look.seconds - start
        if habits.by_look[row]:
            return
        yield from self._heard(own, ago)
        if start > state["heard"][row] + look.seconds / 8:
            state["heard"][row] = start
            change = np.where(own, level_db - habits.level_db[:, self._band.row_of(look.hour)], np.nan)
            self._follow_gain(change, floor_db)
            yield from self._judge(change - self.gain, look, 0.0, ago)

    def _follow_gain(self, change: np.ndarray, floor_db: float) -> None:
        gain, seen, known = self.state["gain"], self.state["seen"], np.isfinite(change)
        seen[0, known], seen[1, known] = change[known], floor_db
        witnesses = (np.abs(seen[1] - floor_db) < _SAME_FLOOR_DB) & ~self.state["told"].any(0)
        gain[0] = floor_db
        if count := np.count_nonzero(witnesses):
            tolerance = max(self._limits[:, witnesses].max(0).min() / count**0.5, LIMITS.floor_db - 0.5)
            gain[:] = spectra.gain_between(floor_db, seen[0, witnesses], gain[1], tolerance)

    def _heard(self, heard: np.ndarray, ago: float) -> Iterator[Change]:
        silent, gone = self.state["silent"], self.state["gone"]
        for row in np.flatnonzero(heard & gone):
            yield self._change("back", row, f"after {format_duration(silent[row], 's')} of silence", ago)
        silent[heard], gone[heard] = 0, False

    def _judge(self, change: np.ndarray, look: Look, slack_db: float, ago: float) -> Iterator[Change]:
        """`change` of each emitter's level is NaN where it was not heard."""
        if not (heard := np.isfinite(change)).any():
            return
        outside, inside, told, since = (self.state[name] for name in ("outside", "inside", "told", "since"))
        if look.hour < 0:
            slack_db = slack_db + np.ptp(self._habits.level_db, axis=1)
        past = np.array([change, -change]) / (self._limits + slack_db)
        np.copyto(since, look.clock - look.seconds - ago, where=heard & (outside == 0))
        # A whole transmission that is far louder is as sure as several looks.
        steps = np.where(self._habits.by_look, 1, [[1], [_FADE_STEPS]] + (past > 1.5) * [[LIMITS.stay], [0]])
        np.copyto(outside, (outside + steps) * (past > 1), where=heard)
        np.copyto(inside, (inside + 1) * (past < 0.5), where=heard)
        told[inside >= LIMITS.settled] = 0
        for way, row in np.argwhere((outside >= [[LIMITS.stay], [LIMITS.fade]]) & (told == 0) & heard):
            told[way, row] = 1
            detail = f"{abs(change[row]):.1f} dB {('above', 'below')[way]} its usual level"
            yield self._change(_WAYS[way], row, detail, look.clock - look.seconds - since[way, row])

    def _change(self, event: str, row: int, detail: str, ago: float) -> Change:
        place = self._places[row]
        return Change(event, (place.low + place.high) / 2, place.width, detail, int(self._habits.emitter[row]), ago)
