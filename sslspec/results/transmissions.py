"""A recording's transmissions as a table of any length, held in parts and stored as `transmissions.parquet`."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sslspec.activity.transmission import Transmission
from sslspec.errors import InputError
from sslspec.io.atomic import open_atomic

TRANSMISSIONS_FILE = "transmissions.parquet"
_PART_ROWS = 1 << 16
_COPIED: dict[str, Any] = {
    **dict.fromkeys(("bin_start", "bin_stop", "packets"), pl.Int32),
    **dict.fromkeys(
        ("time_start", "time_stop", "duration", "place", "centre_hz", "freq_low_hz", "freq_high_hz"), pl.Float64
    ),
    **dict.fromkeys(
        ("core_width", "bandwidth_hz", "peak_db", "mean_db", "snr_db", "on_share", "deviation_hz"), pl.Float32
    ),
    "clipped": pl.Boolean,
}
SCHEMA: dict[str, Any] = {
    "id": pl.Int64,
    "segment": pl.Int32,
    "row_start": pl.Int64,  # within the source
    "row_stop": pl.Int64,
    **_COPIED,
    "pulse_widths_us": pl.String,
    "gap_widths_us": pl.String,
    "modulation": pl.String,
    "symbol_rate_hz": pl.Float32,
    "exemplar": pl.Int32,  # the most similar transmission that the model keeps
    "distance": pl.Float32,  # from it
    "cluster": pl.Int32,
    "emitter": pl.Int32,
}


def frame_of(found: Sequence[Transmission], segments: Sequence[int], first_id: int, **described: Any) -> pl.DataFrame:
    """Rows for transmissions of the segments with those numbers. What is not `described` is empty, or -1."""
    columns: dict[str, Any] = {
        "id": np.arange(first_id, first_id + len(found)),
        "segment": segments,
        "row_start": [one.segment.first_row + one.row_start for one in found],
        "row_stop": [one.segment.first_row + one.row_stop for one in found],
        **{name: [getattr(one, name) for one in found] for name in _COPIED},
        "pulse_widths_us": [_microseconds(one.pulse_widths_s) for one in found],
        "gap_widths_us": [_microseconds(one.gap_widths_s) for one in found],
        "modulation": [""] * len(found),
        **dict.fromkeys(("symbol_rate_hz", "distance"), np.full(len(found), np.nan)),
        **dict.fromkeys(("exemplar", "cluster", "emitter"), np.full(len(found), -1)),
    }
    return pl.DataFrame(columns | described, SCHEMA, strict=False)


def _microseconds(widths_s: tuple[float, ...]) -> str:
    """Not with a slash, of which a spreadsheet would make a date."""
    return " ".join(f"{width * 1e6:.6g}" for width in widths_s)


class TransmissionTable:
    """Memory holds one part at a time. The columns are those of `SCHEMA`."""

    def __init__(self, frames: Iterable[pl.DataFrame] = ()) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._files: list[Path] = []
        self._held: list[pl.DataFrame] = []
        self._rows = self._held_rows = 0
        for frame in frames:
            self.add(frame)

    def __len__(self) -> int:
        return self._rows

    @classmethod
    def read(cls, folder: Path) -> "TransmissionTable":
        table, path = cls(), folder / TRANSMISSIONS_FILE
        try:
            table._files, table._rows = [path], _scan(path).select(pl.len()).collect().item()
        except (OSError, pl.exceptions.PolarsError):
            raise InputError(f"{path} is missing or damaged; repeat the command that made it") from None
        return table

    def write(self, folder: Path) -> None:
        with open_atomic(folder / TRANSMISSIONS_FILE) as file:
            self.lazy().sink_parquet(file, row_group_size=_PART_ROWS)

    def add(self, frame: pl.DataFrame) -> None:
        self._held.append(frame)
        self._rows, self._held_rows = self._rows + len(frame), self._held_rows + len(frame)
        if self._held_rows >= _PART_ROWS:
            self._folder = self._folder or tempfile.TemporaryDirectory(prefix="sslspec-")
            self._files.append(Path(self._folder.name, f"{len(self._files)}.parquet"))
            pl.concat(self._held).write_parquet(self._files[-1], compression="lz4")
            self._held, self._held_rows = [], 0

    def lazy(self) -> pl.LazyFrame:
        return pl.concat([*map(_scan, self._files), self._in_memory().lazy()])

    def parts(self) -> Iterator[pl.DataFrame]:
        """At least one, which may be empty."""
        for path in self._files:
            start = 0
            while len(part := _scan(path).slice(start, 2 * _PART_ROWS).collect()):
                start += len(part)
                yield part
        yield self._in_memory()

    def mapped(self, change: Callable[[pl.DataFrame], pl.DataFrame]) -> "TransmissionTable":
        return TransmissionTable(change(part).select(*SCHEMA).cast(SCHEMA) for part in self.parts())

    def sums(self, keys: Sequence[str | pl.Expr], **summed: pl.Expr) -> pl.DataFrame:
        """Each expression's sum for each value of the `keys`."""
        totals = None
        for part in self.parts():
            own = part.select(*keys, **{name: value.cast(pl.Float64) for name, value in summed.items()})
            totals = (
                pl.concat([own] if totals is None else [totals, own])
                .group_by(own.columns[: len(keys)], maintain_order=True)
                .sum()
            )
        assert totals is not None
        return totals

    def first_of_each(self, key: str, most: int = 200_000) -> Mapping[int, pl.DataFrame]:
        """The first rows for each value of a column: about `most` in all, in equal shares."""
        kept = pl.DataFrame(schema=SCHEMA)
        for part in self.parts():
            kept = pl.concat([kept, part])
            kept = kept.filter(pl.int_range(pl.len()).over(key) < max(most // max(kept[key].n_unique(), 1), 16))
        return {value: rows for (value,), rows in kept.partition_by(key, as_dict=True).items()}

    def _in_memory(self) -> pl.DataFrame:
        if len(self._held) != 1:
            self._held = [pl.concat(self._held, rechunk=True) if self._held else pl.DataFrame(schema=SCHEMA)]
        return self._held[0]


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)
