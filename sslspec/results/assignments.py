"""`assignments.csv`: a row per tile."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sslspec.io.clock import time_texts
from sslspec.io.tables import write_table
from sslspec.results.catalogue import Catalogue
from sslspec.results.cover import TileCover, TileLayout
from sslspec.results.names import Names
from sslspec.results.transmissions import TransmissionTable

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
        columns = {heading: getattr(grid, heading) for heading in ("segment", *_PLACE)}
        columns |= _drawn(columns, catalogue.cover) | {"cluster": catalogue.cluster}
        sources, dated = [segment.source for segment in segments], [segment.dated for segment in segments]
        return cls(columns, sources, dated, grid.recording.timezone, occupancy_per_tile)

    @property
    def layout(self) -> TileLayout:
        return TileLayout.of(*(self.columns[name] for name in ("segment", "row_start", "bin_start")))

    def as_edited(self, table: TransmissionTable, names: Names) -> "Assignments":
        """Drawn again, so that a tile in which the main transmission is dismissed goes to the next.

        `table` and `names` hold the parts of split emitters.
        """
        columns = self.columns
        if all(names.emitter_occupied) and names.occupied == names.found_occupied and not names.splits:
            return self
        kept = (
            part.filter(~names.dismissed(part["cluster"].to_numpy(), part["emitter"].to_numpy()))
            for part in table.parts()
        )
        cover = TileCover.of(kept, self.layout)
        drawn = _drawn(columns, cover) | {"cluster": cover.main["cluster"]}
        # A tile with nothing else in it keeps the name of what was dismissed.
        drawn |= {key: np.where(cover.occupied, drawn[key], columns[key]) for key in ("cluster", "emitter")}
        return dataclasses.replace(self, columns=columns | drawn)

    def named(self, names: Names) -> dict[str, np.ndarray]:
        """The file's columns and `dated`. Times are seconds, and the active extent is -1 where nothing is active."""
        segment, cluster = self.columns["segment"], self.columns["cluster"]
        emitter = self.columns.get("emitter", np.full(len(cluster), -1))
        return self.columns | {
            "emitter": emitter,
            "source": np.array(self.sources, object)[segment],
            "dated": np.array(self.dated)[segment],
            "name": names.of_boxes(cluster, emitter),
            "occupied": names.tile_occupancy(cluster, self.columns["detected"], self.occupancy_per_tile),
        }

    def write(self, folder: Path, names: Names) -> None:
        write_table(folder / ASSIGNMENTS_FILE, self._chunks(self.named(names)))

    def _chunks(self, table: dict[str, np.ndarray]) -> Iterator[dict[str, np.ndarray]]:
        emitters = ["emitter"] * (table["emitter"].max() >= 0).item()
        for start in range(0, len(table["cluster"]), _CHUNK_ROWS):
            rows = slice(start, start + _CHUNK_ROWS)
            chunk = {heading: table[heading][rows] for heading in (*_HEADINGS, *emitters)}
            for heading in ("time_start", "time_stop"):
                chunk[heading] = time_texts(chunk[heading], table["dated"][rows], self.timezone)
            for heading, decimals in ("freq_low_hz", 3), ("freq_high_hz", 3), ("level_db", 1):
                chunk[heading] = chunk[heading].astype(float).round(decimals)
            for heading in (*_EXTENT, *emitters):
                chunk[heading] = np.where(chunk[heading] < 0, np.array(None), chunk[heading])
            yield chunk


def _drawn(places: dict[str, np.ndarray], cover: TileCover) -> dict[str, np.ndarray]:
    origin = np.stack([places[edge] for edge in ("row_start", "row_start", "bin_start", "bin_start")])
    extent = dict(zip(_EXTENT, np.where(cover.occupied, origin + cover.extent, -1), strict=True))
    return {"detected": cover.occupied, "level_db": cover.level_db, "emitter": cover.main["emitter"]} | extent
