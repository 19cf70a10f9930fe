"""Learn a baseline. Looks wait in a temporary file during the one pass, until the emitters are known."""

import dataclasses
from array import array
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from scipy import ndimage

from sslspec.explore.events import habits, spectra
from sslspec.explore.events.baseline import Band, Baseline, Habits, band_of
from sslspec.explore.events.limits import LIMITS
from sslspec.explore.events.looks import Look, Looks, Pace, Regrid, Spectra, axis_of
from sslspec.explore.places import Place
from sslspec.io.power import Power
from sslspec.io.recording import Segment
from sslspec.io.spool import Spool
from sslspec.results.transmissions import TransmissionTable

_MOST_BANDS, _MOST_EMITTERS = 32, 1024
_BLOCKS, _BLOCK_BINS = 64, 8
_CHUNK_VALUES, _SAMPLED_VALUES = 1 << 19, 1 << 23
_HOURLY_SECONDS = 1.5 * 3600  # of every hour of the day, which takes two days
_NARROWEST_FLOOR_HZ = 1e6
_LATE_SECONDS = 2.0  # by which the tracker may give out a transmission after its end
_MOST_HEARINGS = 1 << 20


class _Tape:
    """The looks of one band."""

    def __init__(self, centres: np.ndarray, step: float, earlier: Band | None = None) -> None:
        self.centres, self.step, self.earlier = centres, step, earlier
        self._spool, self._facts = Spool(), array("d")

    def __len__(self) -> int:
        return len(self._facts) // 4

    def add(self, look: Look, power_db: np.ndarray) -> None:
        self._spool.append(power_db)
        self._facts.extend((look.clock, look.seconds, look.hour, look.time))

    def watched(self) -> habits.Watched:
        clock, seconds, hour, time = np.array(self._facts).reshape(-1, 4).T
        hour, day = hour.astype(int), np.nan_to_num(time / 3600 - hour + 0.5).astype(int) // 24
        hourly = hour.min() >= 0 and np.bincount(hour, seconds, 24).min() >= _HOURLY_SECONDS
        rows = len(self.earlier.usual_db) if self.earlier else 25 if hourly else 1
        return habits.Watched(clock, seconds, hour % rows, day, rows)

    def chunks(self) -> Iterator[tuple[slice, np.ndarray]]:
        bins = len(self.centres)
        for start in range(0, len(self), size := max(_CHUNK_VALUES // bins, 1)):
            yield (
                slice(start, start + size),
                self._spool.read(4 * start * bins, np.float32, size * bins).reshape(-1, bins),
            )

    def sample(self, looks: np.ndarray, values: int) -> tuple[np.ndarray, np.ndarray]:
        """Some of these looks, evenly spread, and their spectra."""
        bins = len(self.centres)
        looks = looks[:: -(-len(looks) // int(np.clip(values // bins, 16, 1024)))]
        return looks, np.stack([self._spool.read(4 * look * bins, np.float32, bins) for look in looks.tolist()])


class BaselineLearner:
    """With `earlier` bands, the result allows all that those did, and what the recording shows besides."""

    def __init__(self, pace: Pace, timezone: str, earlier: Sequence[Band] = ()) -> None:
        self._pace, self._looks, self._earlier = pace, Looks(pace, timezone), earlier
        self._segments: list[Segment] = []
        self._tapes = [_Tape(band.centres, band.step, band) for band in self._earlier]
        self._tape_of: dict[tuple[int, float, float], tuple[_Tape, Regrid] | None] = {}

    def summarise(self, segment: Segment, start: int, power: Power) -> Spectra:
        return self._looks.summarise(segment, start, power)

    def take(self, segment: Segment, summary: Spectra) -> None:
        """Take the next rows of a segment, or the first of the next."""
        self._segments += [segment] * (segment not in self._segments[-1:])
        self._keep(self._looks.take(segment, summary))

    def catch_up(self) -> None:
        """Nothing is learnt before the end."""

    def baseline(self, table: TransmissionTable, places: Sequence[Place]) -> Baseline:
        self._keep(self._looks.flush())
        columns = table.lazy().select("segment", "row_start", "row_stop", "emitter", "peak_db")
        rows = columns.head(_MOST_HEARINGS).collect()
        began, pace, first = (
            np.array(values)[rows["segment"].to_numpy()]
            for values in zip(
                *(
                    (self._looks.clock_at(s, 0), s.row_seconds or self._pace.row_seconds, s.first_row)
                    for s in self._segments
                ),
                strict=True,
            )
        )
        rows = rows.with_columns(
            **{end: began + (rows[f"row_{end}"].to_numpy() - first) * pace for end in ("start", "stop")}
        ).sort("start")
        bands = []
        for tape in self._tapes:
            own = [n for n, segment in enumerate(self._segments) if (found := self._tape(segment)) and found[0] is tape]
            sent = rows.filter(pl.col("segment").is_in(own))
            bands.append(_learn(tape, sent, places, self._pace, len(table) > len(rows)) if len(tape) else tape.earlier)
        return Baseline(self._pace, tuple(band for band in bands if band))

    def _keep(self, looks: list[Look]) -> None:
        for look in looks:
            if found := self._tape(look.segment):
                found[0].add(look, found[1](look.power_db))

    def _tape(self, segment: Segment) -> tuple[_Tape, Regrid] | None:
        centres, step = axis_of(segment)
        if (key := (len(centres), float(centres[0]), step)) not in self._tape_of:
            self._tape_of[key] = None
            if found := band_of(segment, self._earlier, least=0.9):
                self._tape_of[key] = self._tapes[found[0]], found[1]
            elif len(self._tapes) < _MOST_BANDS:
                self._tapes.append(_Tape(centres, step))
                self._tape_of[key] = self._tapes[-1], Regrid(segment, centres, step)
        return self._tape_of[key]


def _learn(tape: _Tape, sent: pl.DataFrame, places: Sequence[Place], pace: Pace, cut: bool) -> Band | None:
    """`sent` are the band's transmissions with their `start` and `stop` by the clock: only the first ones if `cut`."""
    watched, earlier, everything = tape.watched(), tape.earlier, np.arange(len(tape))
    sample = tape.sample(everything, _SAMPLED_VALUES)[1]
    if not np.isfinite(sample).any():
        return earlier
    rough = earlier.usual_db[-1] if earlier else _filled(spectra.quantile(sample.T))
    busy = np.fmax(spectra.quantile(sample.T, 0.98), rough)
    floor_bins = earlier.floor_bins if earlier else _floor_bins(busy)
    learnt, gain = _emitters(tape, watched, sent, places, pace, cut, rough, busy, floor_bins)
    widest = max((places[number].width for number in learnt.emitter), default=0.0)
    band_width, blocks = len(rough) * tape.step, len(floor_bins)
    floor_share = np.clip(max(4 * widest, _NARROWEST_FLOOR_HZ) / band_width, 1 / 16, 1 / 3)
    if earlier:
        band = dataclasses.replace(earlier, habits=habits.widened(earlier.habits, learnt, watched.seconds.sum()))
    else:
        usual = []
        for looks in [everything[watched.row == row] for row in range(watched.rows - 1)] + [everything]:
            looks, power_db = tape.sample(looks, _SAMPLED_VALUES)
            usual.append(_filled(spectra.quantile((power_db - gain[looks, None]).T), rough))
        none = np.zeros(())
        band = Band(
            tape.centres,
            tape.step,
            np.array(usual, np.float32),
            floor_bins,
            none,
            int(floor_share * blocks),
            none,
            0,
            learnt,
        )
    return _with_limits(band, tape, watched, gain, places)


def _filled(spectrum: np.ndarray, other: np.ndarray | None = None) -> np.ndarray:
    """A bin that was never measured is taken to be as high as the highest, and so raises no event."""
    return np.where(np.isfinite(spectrum), spectrum, np.nanmax(spectrum) if other is None else other)


def _floor_bins(busy_db: np.ndarray) -> np.ndarray:
    """The quieter half of each block. Noise alone must not choose them, or they would all rise by chance."""
    blocks = np.array_split(np.arange(len(busy_db)), int(np.clip(len(busy_db) // _BLOCK_BINS, 1, _BLOCKS)))
    calm, size = ndimage.uniform_filter1d(busy_db, 5), max(len(blocks[-1]) // 2, 1)
    return np.array([np.sort(block[np.argsort(calm[block])[:size]])[:: -(-size // 64)] for block in blocks])


def _emitters(
    tape: _Tape,
    watched: habits.Watched,
    sent: pl.DataFrame,
    places: Sequence[Place],
    pace: Pace,
    cut: bool,
    rough: np.ndarray,
    busy: np.ndarray,
    floor_bins: np.ndarray,
) -> tuple[Habits, np.ndarray]:
    """The habits of the band's emitters, and each look's gain."""
    of_emitter = {number: rows for (number,), rows in sent.partition_by("emitter", as_dict=True).items()}
    total = watched.seconds[watched.clock <= sent["stop"].max()].sum() if cut and len(sent) else watched.seconds.sum()
    duty = {number: min((rows["stop"] - rows["start"]).sum() / total, 1.0) for number, rows in of_emitter.items()}
    old = tape.earlier.habits if tape.earlier else None
    numbers = _judged(duty, places, tape.step, pace.slow, old.emitter.tolist() if old else [])
    duties = np.array([duty.get(number, 0.0) for number in numbers])
    reach = spectra.reach_bins(tape.centres, tape.step, 1.0)
    spans = habits.channel_spans([places[number] for number in numbers], tape.centres, tape.step, busy, reach)
    moves = np.array([places[number].moves for number in numbers], bool)
    by_look = ~moves & (pace.slow | (duties >= habits.STEADY_DUTY))
    if old:
        spans[: len(old)], by_look[: len(old)] = old.spans, old.by_look

    floor, (contrast, flanks) = np.zeros(len(tape)), np.zeros((2, len(tape), len(numbers)), np.float32)
    for looks, power_db in tape.chunks():
        floor[looks] = spectra.floor_changes(power_db - rough, floor_bins)[1]
        contrast[looks], flanks[looks] = spectra.channel_levels(power_db, spans)
    usual_contrast, usual_flanks = spectra.channel_levels(rough, spans)
    stations = (duties >= habits.STEADY_DUTY) & (usual_contrast > 2 * LIMITS.contrast_db)
    gain = floor
    if stations.any():
        change = spectra.own_level(contrast, flanks) - spectra.own_level(usual_contrast, usual_flanks)
        gain = spectra.gain_between(floor, change[:, stations], 0.0, LIMITS.floor_db)
    gain = np.nan_to_num(gain).astype(np.float32)

    in_use, above, below, silence = np.full((4, len(numbers)), np.inf)
    level, active = np.zeros((len(numbers), watched.rows)), np.ones((len(numbers), watched.rows), bool)
    for row, number in enumerate(numbers):
        steps = np.abs(np.diff(flanks[:, row] - floor))
        noise_db = float(np.nan_to_num(spectra.quantile(steps))) if len(steps) else 0.0
        in_use[row], heard, clear = habits.heard_in_looks(
            contrast[:, row], flanks[:, row] - gain, duties[row], noise_db
        )
        if not by_look[row]:
            own = of_emitter.get(number, sent[:0])
            ends = (own["start"].to_numpy() + 1e-9, own["stop"].to_numpy() - 1e-9)
            first, last = np.searchsorted(watched.clock, ends).clip(0, len(tape) - 1)
            heard, clear = habits.Heard(first, last, own["peak_db"].to_numpy() - gain[first]), not cut
        level[row], above[row], below[row] = habits.usual_level(heard, watched)
        active[row] = habits.active_hours(heard, watched)
        if clear:
            may_fade_out = by_look[row] and usual_contrast[row] < in_use[row] + 2 * LIMITS.level_db
            least = (LIMITS.fade if may_fade_out else LIMITS.long_stay) * pace.look_seconds
            late = (not by_look[row]) * _LATE_SECONDS
            silence[row] = late + max(least, habits.allowed_silence(heard, watched, active[row], pace.look_seconds))
    in_use[moves] = np.inf
    return Habits(np.array(numbers, int), spans, in_use, by_look, level, above, below, active, silence), gain


def _judged(duty: dict[int, float], places: Sequence[Place], step: float, slow: bool, kept: list[int]) -> list[int]:
    """The busiest emitters. In slow sweeps only those with a channel of their own can be told apart."""
    numbers = list(kept)
    for number in sorted(duty.keys() - kept, key=lambda number: (-duty[number], number))[: _MOST_EMITTERS - len(kept)]:
        place = places[number]
        hosts = (places[other] for other in numbers if duty.get(other, 1) >= duty[number])
        if not slow or not (place.moves or any(host.holds((place.low + place.high) / 2, step) for host in hosts)):
            numbers.append(number)
    return numbers


def _with_limits(band: Band, tape: _Tape, watched: habits.Watched, gain: np.ndarray, places: Sequence[Place]) -> Band:
    """Each limit lies above the highest value that was seen, by a few times the spread at that frequency."""
    bins, spans = len(band.centres), np.array(LIMITS.spans)[:, None]
    averages, top, squares = np.zeros((3, 2, len(spans), bins), np.float32)
    floors, noise = np.zeros((2, len(tape), len(band.floor_bins))), np.zeros(len(tape))
    for looks, power_db in tape.chunks():
        change = power_db - gain[looks, None] - band.usual_db[watched.row[looks]]
        blocks = spectra.floor_changes(change, band.floor_bins)[0]
        floors[:, looks] = spectra.lasting_over(np.stack([blocks, -blocks]), band.floor_blocks)
        contrasts = spectra.contrasts(change, spectra.floor_lift(floors[0, looks], bins))
        noise[looks] = spectra.quantile(np.abs(contrasts[:, 0, :: -(-bins // 256)]))
        for contrast in contrasts:
            spectra.average_in(averages, contrast)
            np.maximum(top, averages, out=top)
            squares += np.square(np.maximum(averages, 0))
    # Noise alone sets the least: its share that an average leaves, and the error of the usual level itself.
    spread, noise_db = np.sqrt(2 * squares / len(tape)), float(np.median(noise))
    by_chance = 1.48 * noise_db * np.sqrt(1 / spans + 1.6 / min(len(tape) / watched.rows, 1024))
    least = np.maximum(np.array([LIMITS.narrow_db, LIMITS.wide_db])[..., None], LIMITS.sigmas * by_chance)
    rise = np.maximum(least, top + LIMITS.sigmas / 2 * spread)
    fixed = np.zeros(bins, bool)
    for first, stop in band.habits.spans[band.habits.by_look, 0]:
        fixed[max(2 * first - stop, 0) : 2 * stop - first] = True
    for place in (place for place in places if place.moves):  # it may be anywhere in its range as strong as it was
        slack = place.width + (place.high - place.low) / 4
        inside = np.abs(band.centres - (place.low + place.high) / 2) <= (place.high - place.low) / 2 + slack
        rise[..., inside] = np.maximum(rise[..., inside], rise[..., inside & ~fixed].max(-1, keepdims=True, initial=0))
    lasting = ndimage.minimum_filter1d(floors, LIMITS.long_stay, axis=1)
    floor_db = np.maximum(lasting.max(1) + LIMITS.floor_db / 2, LIMITS.floor_db)
    rise, floor_db = np.maximum(rise, band.rise_db).astype(np.float32), np.maximum(floor_db, band.floor_db)
    return dataclasses.replace(band, rise_db=rise, floor_db=floor_db, noise_db=band.noise_db or noise_db)
