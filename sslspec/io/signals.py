"""Radio frames or other series, with what is known about each, whatever file they came from."""

import dataclasses
import functools
import hashlib
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sslspec.errors import InputError
from sslspec.io import array_conversion as arrays
from sslspec.io.array_conversion import UNKNOWN, Kind, LazyRows
from sslspec.io.fingerprint import fingerprint
from sslspec.io.labels import as_text, distinct_classes, encode_labels, find_classes
from sslspec.io.wild_rows import wild_rows

if TYPE_CHECKING:
    from sslspec.io.signal_readers.iq_recordings import IqFile

# Where a transmission lies. Times count as in `Recording.times`, and what its file does not say is NaN.
BOX = np.dtype(
    [
        *((name, float) for name in ("time_start", "time_stop", "freq_low_hz", "freq_high_hz", "snr_db")),
        ("samples", np.int64),
        ("dated", bool),
        ("detected", bool),  # if not, it is a whole file or annotation in which nothing stands out
        ("main", bool),  # whether its file was recorded for it; the others are what else was on the air
    ]
)
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Source:
    """A file that rows came from."""

    name: str
    whole: bool = False  # an IQ recording that was cut into frames or transmissions: it gets one prediction
    rate_hz: float | None = None  # of its frames
    file: "IqFile | None" = dataclasses.field(default=None, compare=False, repr=False)


@dataclasses.dataclass(frozen=True, eq=False)
class Signals:
    """N signals of C channels and L samples. `load_signals` and `from_arrays` make them.

    Attributes:
        x: float32 (N, C, L), always finite; radio frames have I and Q as their two channels. Index it in batches, as
            it may be larger than memory.
        label: int64 (N,) into `classes`, -1 where unknown.
        classes: str (K,). A class may have no labelled row.
        snr: float32 (N,) in dB, NaN where unknown; or None.
        group: int64 (N,) from 0: the recording or person, which a split keeps on one side; or None.

    Example:
        >>> import numpy as np, sslspec
        >>> signals = sslspec.Signals.from_arrays(np.ones((3, 50)), ["walk", "", "run"])
        >>> signals.x.shape, signals.subset(signals.labelled).label.tolist()
        ((3, 1, 50), [1, 0])
    """

    x: np.ndarray | LazyRows
    kind: Kind
    label: np.ndarray
    classes: np.ndarray
    snr: np.ndarray | None
    group: np.ndarray | None
    sources: tuple[Source, ...]
    source: np.ndarray  # int32 (N,) into `sources`
    index: np.ndarray  # int64 (N,) row within its source; for a part of a recording, its first sample
    ragged: bool = False  # whether series of unequal lengths were padded, so that L says nothing about the data
    boxes: np.ndarray | None = None  # BOX (N,), of transmissions
    transmissions: "Signals | None" = None  # of the recordings that frames were cut from
    transmission: np.ndarray | None = None  # int (N,) into those: the one that each frame shows

    def __len__(self) -> int:
        return len(self.label)

    @property
    def labelled(self) -> np.ndarray:
        """The rows that have a label."""
        return np.flatnonzero(self.label != UNKNOWN)

    @property
    def of_recordings(self) -> bool:
        """Whether the rows were cut from IQ recordings, each of which gets one prediction."""
        return self.sources[0].whole

    @property
    def main(self) -> np.ndarray:
        """A mask (N,) of the rows that speak for their recording, and take its label."""
        return np.ones(len(self), bool) if self.boxes is None else self.boxes["main"]

    @property
    def stand_out(self) -> bool:
        """Whether these are transmissions, and most of those that count rose above a noise floor at a known rate."""
        if self.boxes is None or not all(source.rate_hz for source in self.sources):
            return False
        return self.boxes["detected"][self.labelled if self.labelled.size else self.main].mean() >= 0.5

    def by_transmission(self) -> tuple["Signals", np.ndarray]:
        """The transmissions that these frames show, with the frames' labels; and each frame's row among them."""
        assert self.transmissions is not None and self.transmission is not None
        shown, row = np.unique(self.transmission, return_inverse=True)
        transmissions, label = self.transmissions.subset(shown), np.full(len(shown), UNKNOWN)
        label[row[self.labelled]] = self.label[self.labelled]
        label[~transmissions.main] = UNKNOWN
        return dataclasses.replace(transmissions, label=label, classes=self.classes), row

    def labels_among(self, classes: Sequence[str]) -> np.ndarray:
        """(N,) each row's label as an index into other `classes`; -1 where it has none of them."""
        return np.array([*find_classes(self.classes.tolist(), classes), UNKNOWN])[self.label]

    def name_of(self, row: int) -> str:
        return f"{self.sources[self.source[row]].name}, index {self.index[row]}"

    @functools.cached_property
    def wild_rows(self) -> np.ndarray:
        """The rows that hold a value far beyond all others, such as a sensor's fill value. They must set no scale.

        Frames that stay on disk or come from a recording are not searched: a radio frame is scaled by itself.
        """
        if self.kind != "series" and (isinstance(self.x, LazyRows) or self.of_recordings):
            return np.empty(0, int)
        return wild_rows(self.x)

    def without_wild(self, rows: np.ndarray) -> np.ndarray:
        return rows[~np.isin(rows, self.wild_rows)]

    @functools.cached_property
    def x_fingerprint(self) -> str:
        """Changes with `x` alone."""
        return fingerprint([self.x.shape, self.x.digest() if isinstance(self.x, LazyRows) else _digest(self.x)])

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes with the signals, their kind, labels and groups."""
        group = None if self.group is None else _digest(self.group)
        return fingerprint([self.x_fingerprint, self.kind, _digest(self.label), self.classes.tolist(), group])

    @classmethod
    def from_arrays(
        cls,
        x: Any,
        label: Any = None,
        *,
        kind: Kind | None = None,
        classes: Any = None,
        snr: Any = None,
        group: Any = None,
        source: str = "array",
    ) -> "Signals":
        """Check and wrap arrays that are laid out as in an .npz file.

        Args:
            x: Complex (N, L) holds radio frames. Without `kind` so does real (N, 2, L), and any other shape holds
                series. A list of signals of unequal length is padded.
            label: (N,) integers, -1 where unknown; or strings, empty where unknown.
            kind: `iq` or `series`.
            classes: The names that integer labels index.
            snr: (N,) in dB.
            group: (N,) the recording or person that each row came from.
            source: Names the array in tables and messages.
        """
        x = x if isinstance(x, LazyRows) else arrays.stacked(x)
        kind = "iq" if x.dtype.kind == "c" else kind or guess_kind(x.shape, x.dtype)
        ragged = False
        if not isinstance(x, LazyRows):
            x = arrays.as_rows(x, kind)
            if missing := x.size - np.count_nonzero(np.isfinite(x)):
                if missing == x.size:
                    raise InputError("every value is NaN or infinite")
                _log.warning("%s: filled in %d missing or infinite values of %d", source, missing, x.size)
                ragged = bool(np.isnan(x[..., -1]).all(-1).any())
                x = arrays.filled(x, kind)
        count = len(x)
        label = np.full(count, UNKNOWN) if label is None else arrays.per_row("label", label, count)
        if snr is not None:
            snr = arrays.per_row("snr", snr, count)
            if snr.dtype.kind not in "iuf":
                raise InputError(f"snr must be numbers in dB, not {snr.dtype}")
            snr = snr.astype(np.float32)
        if group is not None:
            group = arrays.per_row("group", group, count)
            group = np.unique(as_text(group) if group.dtype.kind == "O" else group, return_inverse=True)[1]
        label, classes = encode_labels(label, classes)
        origin = (Source(source),), np.zeros(count, np.int32), np.arange(count)
        return cls(x, kind, label, classes, snr, group, *origin, ragged)

    def subset(self, rows: np.ndarray) -> "Signals":
        """The given rows (indices or a mask), with the same classes and sources. What is on disk stays there."""
        rows = np.arange(len(self))[rows]
        x = self.x
        return dataclasses.replace(
            self,
            x=LazyRows(lambda at: x[rows[at]], (len(rows), *x.shape[1:]), lambda: self.x_fingerprint + _digest(rows))
            if isinstance(x, LazyRows)
            else x[rows],
            **{name: column[rows] for name in _PER_ROW if (column := getattr(self, name)) is not None},
        )

    def with_length(self, length: int) -> "Signals":
        """Crop or pad every signal at its end."""
        x, kind = self.x, self.kind
        if length == x.shape[-1]:
            return self
        if not isinstance(x, LazyRows):
            return dataclasses.replace(self, x=arrays.with_length(x, length, kind))
        shape = (len(x), x.shape[1], length)
        return dataclasses.replace(
            self, x=LazyRows(lambda at: arrays.with_length(x[at], length, kind), shape, x.digest)
        )


_PER_ROW = ("label", "snr", "group", "source", "index", "boxes", "transmission")


def guess_kind(shape: tuple[int, ...], dtype: np.dtype) -> Kind:
    return "iq" if dtype.kind == "c" or (len(shape) == 3 and shape[1] == 2) else "series"


def _digest(values: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(values).data).hexdigest()


def concatenate(parts: Sequence[Signals]) -> Signals:
    """Join sets of one shape, matching classes by name. The groups of different parts stay apart."""
    first = parts[0]
    if len(parts) == 1:
        return first
    ragged = any(part.ragged for part in parts)
    if ragged:
        parts = [part.with_length(max(part.x.shape[-1] for part in parts)) for part in parts]
        first = parts[0]
    for part in parts:
        if (part.kind, part.x.shape[1:]) != (first.kind, first.x.shape[1:]):
            raise InputError(
                f"{first.sources[0].name} holds {first.kind} of shape {first.x.shape[1:]}, but {part.sources[0].name} "
                f"holds {part.kind} of shape {part.x.shape[1:]}; give files of one shape"
            )
    lists = list(dict.fromkeys(tuple(part.classes.tolist()) for part in parts if len(part.classes)))
    names = list(lists[0]) if len(lists) == 1 else distinct_classes(name for names in lists for name in names)
    label = [part.labels_among(names) for part in parts]
    snr = [np.full(len(part), np.nan, np.float32) if part.snr is None else part.snr for part in parts]
    groups = [np.arange(len(part)) if part.group is None else part.group for part in parts]
    return Signals(
        _joined_rows(parts),
        first.kind,
        np.concatenate(label),
        np.array(names, str),
        np.concatenate(snr) if any(part.snr is not None for part in parts) else None,
        _kept_apart(groups, [group.max() + 1 for group in groups]) if any(p.group is not None for p in parts) else None,
        tuple(source for part in parts for source in part.sources),
        _kept_apart([part.source for part in parts], [len(part.sources) for part in parts]).astype(np.int32),
        np.concatenate([part.index for part in parts]),
        ragged,
    )


def _kept_apart(ids: list[np.ndarray], counts: list[int]) -> np.ndarray:
    return np.concatenate([part + offset for part, offset in zip(ids, np.cumsum([0, *counts[:-1]]), strict=True)])


def _joined_rows(parts: Sequence[Signals]) -> np.ndarray | LazyRows:
    if not any(isinstance(part.x, LazyRows) for part in parts):
        return np.concatenate([part.x for part in parts])
    starts = np.cumsum([0, *map(len, parts)])

    def read(rows: np.ndarray) -> np.ndarray:
        owner = np.searchsorted(starts, rows, side="right") - 1
        return np.concatenate([parts[i].x[rows[owner == i] - starts[i]] for i in np.unique(owner)])

    shape = (int(starts[-1]), parts[0].x.shape[1], parts[0].x.shape[2])
    return LazyRows(read, shape, lambda: fingerprint([part.x_fingerprint for part in parts]))
