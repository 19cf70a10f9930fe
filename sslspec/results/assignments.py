"""`assignments.csv`: a row per tile."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sslspec.io.clock import time_texts
from sslspec.io.tables import write_table
from sslspec.results.catalogue import Catalogue
from sslspec.results.names import Names

ASSIGNMENTS_FILE = "assignments.csv"
_PLACE = ("row_start", "row_stop", "bin_start", "bin_stop", "time_start", "time_stop", "freq_low_hz", "freq_high_hz")
_EXTENT = ("active_row_start", "active_row_stop", "active_bin_start", "active_bin_stop")
_HEADINGS = ("source", *_PLACE, "cluster", "name", "occupied", "level_db", *_EXTENT)
_CHUNK_ROWS = 32_768


@dataclasses.dataclass(frozen=True, eq=False)
class Assignments:
    """The table before names are applied."""

    columns: dict[str, np.ndarray]  # each (tiles,)
    sources: list[str]  # by segment
    dated: list[bool]  # by segment
    timezone: str
    occupancy_per_tile: bool

    @classmethod
    def of(cls, catalogue: Catalogue, occupancy_per_tile: bool) -> "Assignments":
        grid, segments = catalogue.grid, catalogue.grid.recording.segments
        extent = np.array(catalogue.measures.extent(), np.int64)
        origin = np.stack([grid.row_start, grid.row_start, grid.bin_start, grid.bin_start])
        columns = {heading: getattr(grid, heading) for heading in ("segment", *_PLACE)}
        columns |= {"cluster": catalogue.cluster, "detected": catalogue.detected}
        columns |= {"level_db": catalogue.measures.level_db}
        columns |= dict(zip(_EXTENT, np.where(extent[1] > extent[0], origin + extent, -1), strict=True))
        sources, dated = [segment.source for segment in segments], [segment.dated for segment in segments]
        return cls(columns, sources, dated, grid.recording.timezone, occupancy_per_tile)

    def named(self, names: Names) -> dict[str, np.ndarray]:
        """The file's columns and `dated`. Times are seconds, and the active extent is -1 where nothing is active."""
        segment, cluster = self.columns["segment"], self.columns["cluster"]
        return self.columns | {
            "source": np.array(self.sources, object)[segment],
            "dated": np.array(self.dated)[segment],
            "name": names.of_tiles(cluster),
            "occupied": names.tile_occupancy(cluster, self.columns["detected"], self.occupancy_per_tile),
        }

    def write(self, folder: Path, names: Names) -> None:
        write_table(folder / ASSIGNMENTS_FILE, self._chunks(self.named(names)))

    def _chunks(self, table: dict[str, np.ndarray]) -> Iterator[dict[str, np.ndarray]]:
        for start in range(0, len(table["cluster"]), _CHUNK_ROWS):
            rows = slice(start, start + _CHUNK_ROWS)
            chunk = {heading: table[heading][rows] for heading in _HEADINGS}
            for heading in ("time_start", "time_stop"):
                chunk[heading] = time_texts(chunk[heading], table["dated"][rows], self.timezone)
            for heading, decimals in ("freq_low_hz", 3), ("freq_high_hz", 3), ("level_db", 1):
                chunk[heading] = chunk[heading].astype(float).round(decimals)
            for heading in _EXTENT:
                chunk[heading] = np.where(chunk[heading] < 0, np.array(None), chunk[heading])
            yield chunk
