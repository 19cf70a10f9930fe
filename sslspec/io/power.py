"""Rows of a waterfall as linear power, in which everything is summed. Going through dB costs more than the FFT."""

import dataclasses
import functools
import math

import numpy as np

LOG_PER_DB = math.log(10) / 10  # a power ratio is exp(LOG_PER_DB * dB), which is quicker than a power of 10
_REFERENCE_STEP_DB = 300  # float32 holds ±380 dB


@dataclasses.dataclass(frozen=True, eq=False)
class Power:
    values: np.ndarray  # float32 (rows, bins), NaN where missing
    reference_db: float  # the level of a value of 1: 0, unless float32 cannot hold that. NaN if all is missing

    @classmethod
    def of(cls, power_db: "Power | np.ndarray") -> "Power":
        if isinstance(power_db, Power):
            return power_db
        lowest, highest = float(power_db.min(initial=np.inf)), float(power_db.max(initial=-np.inf))
        if abs(lowest) < _REFERENCE_STEP_DB / 2 > abs(highest):
            reference_db, values = 0.0, power_db * np.float32(LOG_PER_DB)
        else:
            power_db = np.where(np.isinf(power_db), np.float32(np.nan), power_db)
            reference_db = reference_for(np.fmax.reduce(power_db, axis=1))
            values = np.clip(power_db - reference_db, -_REFERENCE_STEP_DB, _REFERENCE_STEP_DB) * LOG_PER_DB
        power = cls(np.exp(values, out=values).astype(np.float32, copy=False), reference_db)
        vars(power)["db"] = power_db
        return power

    @functools.cached_property
    def db(self) -> np.ndarray:
        with np.errstate(divide="ignore"):
            power_db = np.log(self.values)
        power_db *= np.float32(1 / LOG_PER_DB)
        return power_db + np.float32(self.reference_db) if self.reference_db else power_db

    def over(self, reference_db: float) -> np.ndarray:
        """The values, with 1 at that level."""
        shift_db = np.clip(np.nan_to_num(self.reference_db - reference_db), -_REFERENCE_STEP_DB, _REFERENCE_STEP_DB)
        with np.errstate(over="ignore"):
            return self.values * np.float32(10 ** (shift_db / 10)) if shift_db else self.values

    def means(self, starts: np.ndarray) -> tuple["Power", np.ndarray]:
        """Over the rows from each of `starts` (n,) to the next, and how many values each is of: (n, 1 or bins)."""
        counts = np.diff(starts, append=len(self.values))[:, None]
        if len(starts) == len(self.values):
            return self, counts
        if np.isnan(sums := _sums(self.values, starts)).any():
            known = ~np.isnan(self.values)
            sums, counts = _sums(np.where(known, self.values, 0), starts), _sums(known, starts)
        with np.errstate(invalid="ignore"):
            return Power(sums / counts.astype(np.float32), self.reference_db), counts


def reference_for(peaks_db: np.ndarray) -> float:
    """From the highest level of each row."""
    known = peaks_db[np.isfinite(peaks_db)]
    return _REFERENCE_STEP_DB * round(float(np.median(known)) / _REFERENCE_STEP_DB) if len(known) else np.nan


def _sums(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    # Matrix products, as np.add.reduceat takes fifty times as long.
    size = len(values) // len(starts)
    if size * len(starts) == len(values) and (np.diff(starts) == size).all():
        return np.ones(size, np.float32) @ values.reshape(len(starts), size, -1)
    return np.array([np.ones(len(part), np.float32) @ part for part in np.split(values, starts[1:])])
