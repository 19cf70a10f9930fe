"""All that `explore` and `export` do after tracking, for as many transmissions as its argument says.

Tracking millions would take hours, and holds none of them. So one block is tracked, and its rows are repeated.
"""

import dataclasses
import sys
from pathlib import Path

import numpy as np
import polars as pl

import sslspec
from sslspec.explore import recipe
from sslspec.io.tiles import TileGrid
from sslspec.results.services import Services
from sslspec.results.transmissions import frame_of
from sslspec.runs.clustering import job
from sslspec.runs.clustering.export import export
from sslspec.runs.clustering.survey import blank_survey
from sslspec.runs.config_files import load_config

_ROWS, _CHANNELS = 1024, 50


def main(count: int, folder: Path) -> None:
    sslspec.tune_process()
    rng = np.random.default_rng(0)
    block = rng.normal(-100, 1, (_ROWS, 20 * _CHANNELS)).astype(np.float32)
    for left in range(6, block.shape[1], 20):
        width, level = rng.integers(3, 8), rng.uniform(12, 30)
        for top in np.arange(0, _ROWS, 32) + rng.integers(1, 12, _ROWS // 32):
            block[top : top + rng.integers(2, 5), left : left + width] += level + rng.normal()
    short = sslspec.Recording.from_array(block)
    found = list(sslspec.find_transmissions(short))
    copies, config = -(-count // len(found)), load_config("explore", {})
    segment = dataclasses.replace(
        short.segments[0], rows=copies * _ROWS, read=lambda start, stop: block[np.arange(start, stop) % _ROWS]
    )
    recording = dataclasses.replace(short, segments=(segment,))
    learner, surveyed = recipe.Learner(config, [segment], "UTC", None), blank_survey(TileGrid(recording))
    learner.baseline.take(segment, learner.baseline.summarise(segment, 0, segment.read_power(0, _ROWS)))
    surveyed.waterfall.add(rng.normal(-100, 1, surveyed.waterfall.power_db.size))
    frame = frame_of(found, [0] * len(found), 0, **learner.examine(found, learner.describer.describe(found)))
    for copy in range(copies):
        moved = pl.col("row_start", "row_stop") + copy * _ROWS
        surveyed.table.add(frame.with_columns(moved, pl.col("id") + copy * len(found)))
    cataloguer, catalogue, fitted = job.cataloguer_of(recipe, config, recording, learner.fitted(surveyed), Services())
    folder.mkdir()
    print(job.write(folder, cataloguer, catalogue, None, "many", fitted).lines[0], *export(folder, folder / "all.csv"))


if __name__ == "__main__":
    main(int(sys.argv[1]), Path("many"))
