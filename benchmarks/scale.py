"""Time and peak memory of `explore` and `predict` on simulated recordings of up to the clustering paper's size.

    python -m benchmarks.scale [--shares 0.01 0.1 1] [--scratch FOLDER]

The whole size is 423,904 tiles, and its file takes 14 GB.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

from sslspec.configs.clustering_paper import PAPER_ROWS
from sslspec.io.tiles import TILE, TileGrid
from sslspec.simulate.waterfall import simulate_waterfall

LAUNCHER = Path(__file__).resolve().parents[1] / "launch.py"


def write_recording(path: Path, rows: int) -> int:
    """Write a simulated band as HDF5, and return its number of tiles."""
    grid = TileGrid(simulate_waterfall(rows, seed=1)[0])
    with h5py.File(path, "w") as file:
        power = file.create_dataset("rss", (rows, grid.recording.segments[0].bins), np.int16)
        for band in grid.bands():
            power[band.start : band.stop] = np.rint(band.segment.read(band.start, band.stop)).astype(np.int16)
    return len(grid)


def measure(*words: str) -> str:
    """Run the launcher, and return its time and peak memory as table cells."""
    started = time.monotonic()
    process = subprocess.Popen([sys.executable, str(LAUNCHER), *words], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the launcher failed")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{time.monotonic() - started:.0f} s | {peak_bytes / 1e9:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shares", type=float, nargs="+", default=[0.01, 0.1, 1])
    parser.add_argument("--scratch", help="where the recordings are written")
    arguments = parser.parse_args()
    print("| Tiles | `explore` | Peak | `predict` | Peak | Report |\n" + "| --- " * 6 + "|")
    for share in arguments.shares:
        with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
            recording, run = Path(scratch, "band.h5"), Path(scratch, "run")
            tiles = write_recording(recording, round(share * PAPER_ROWS / TILE) * TILE)
            explore = measure("--config=explore", f"--config.data.path={recording}", f"--workdir={run}")
            predict = measure("predict", f"--model={run}", f"--input={recording}", f"--workdir={scratch}/predict")
            report = (run / "report.html").stat().st_size / 1e6
            print(f"| {tiles:,} | {explore} | {predict} | {report:.1f} MB |", flush=True)


if __name__ == "__main__":
    main()
