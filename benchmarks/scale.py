"""Time and peak memory on simulated inputs, up to the size of the papers' data.

    python -m benchmarks.scale [recordings] [transmissions] [sweeps] [signals] [--shares 0.01 0.1 1] [--scratch FOLDER]

The whole sizes are 423,904 tiles in a file of 14 GB, 5 million transmissions, a sweep CSV of 1 GB, and
RML2018.01a's 21 GB of frames.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np

from benchmarks.footprint import LAUNCHER, Footprint, footprint
from benchmarks.wide_inputs import sweep_lines
from sslspec.configs.clustering_paper import PAPER_ROWS
from sslspec.io.tiles import TILE
from sslspec.simulate.frames import simulate_signals
from sslspec.simulate.waterfall import simulate_waterfall

RML2018_FRAMES, SWEEP_BYTES = 2_555_904, 10**9
_DISTINCT_FRAMES, _LABELS = 11_000, 660


def write_recording(path: Path, rows: int) -> int:
    """Write a simulated band as HDF5, and return its number of tiles. It repeats after 1% of the whole size."""
    distinct = np.rint(simulate_waterfall(min(rows, PAPER_ROWS // 100), seed=1)[0].power_db).astype(np.int16)
    with h5py.File(path, "w") as file:
        power = file.create_dataset("rss", (rows, distinct.shape[1]), np.int16)
        file["timestamp"] = 1.7e9 + np.arange(rows) * (15 * 86_400 / PAPER_ROWS)
        for start in range(0, rows, len(distinct)):
            power[start : start + len(distinct)] = distinct[: rows - start]
    return rows // TILE * (distinct.shape[1] // TILE)


def write_sweep(path: Path, size: float) -> int:
    """Write about `size` bytes as rtl_power would, and return how many."""
    power = np.asarray(simulate_waterfall(1024, seed=1)[0].power_db) + 100
    with path.open("w") as file:
        file.writelines(sweep_lines(power, round(size / (8 * power.shape[1])), 256))
    return path.stat().st_size


def write_frames(path: Path, count: int) -> int:
    """Write frames in RML2018.01a's layout, with few labels. They repeat, as simulating all would take an hour."""
    frames = simulate_signals(_DISTINCT_FRAMES, seed=1, length=1024)
    with h5py.File(path, "w") as file:
        x, y = file.create_dataset("X", (count, 1024, 2), np.float32), file.create_dataset("Y", (count, 11), np.int8)
        y[:_LABELS] = np.eye(11, dtype=np.int8)[frames.label[:_LABELS]]
        for start in range(0, count, len(frames)):
            x[start : start + len(frames)] = frames.x[: count - start].swapaxes(1, 2)
    return count


def measure(scratch: Path, *words: str) -> Footprint:
    return footprint(scratch, *LAUNCHER, *words)


def recordings(scratch: Path, share: float) -> str:
    tiles = write_recording(scratch / "band.h5", round(share * PAPER_ROWS / TILE) * TILE)
    explore = measure(scratch, "--config=explore", "--config.data.path=band.h5", "--workdir=run")
    predict = measure(scratch, "predict", "--model=run", "--input=band.h5")
    return f"{tiles:,} | {explore} | {predict} | {(scratch / 'run/report.html').stat().st_size / 1e6:.1f} MB"


def transmissions(scratch: Path, share: float) -> str:
    count, program = round(share * 5e6), Path(__file__).with_name("many_transmissions.py")
    return f"{count:,} | {footprint(scratch, sys.executable, program, count)}"


def sweeps(scratch: Path, share: float) -> str:
    size = write_sweep(scratch / "sweep.csv", share * SWEEP_BYTES)
    return f"{size / 1e6:,.0f} MB | {measure(scratch, '--config=explore', '--config.data.path=sweep.csv')}"


def signals(scratch: Path, share: float) -> str:
    write_frames(scratch / "frames.h5", count := round(share * RML2018_FRAMES))
    data = "--config.data.path=frames.h5"
    prepare = measure(scratch, "prepare", "--config=sgssc", data)
    return f"{count:,} | {prepare} | {measure(scratch, '--config=classify', data)}"


SUBJECTS = {
    "recordings": (recordings, "Tiles | `explore` | Peak | `predict` | Peak | Report"),
    "transmissions": (transmissions, "Transmissions | Catalogue, page and export | Peak"),
    "sweeps": (sweeps, "Sweep CSV | `explore` | Peak"),
    "signals": (signals, "Frames | `prepare` for `sgssc` | Peak | `classify` | Peak"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("subjects", nargs="*", default=list(SUBJECTS))
    parser.add_argument("--shares", type=float, nargs="+", default=[0.01, 0.1, 1])
    parser.add_argument("--scratch", help="where the inputs are written")
    arguments = parser.parse_args()
    for row, headings in map(SUBJECTS.__getitem__, arguments.subjects):
        print(f"\n| {headings} |\n" + "| --- " * (headings.count("|") + 1) + "|")
        for share in arguments.shares:
            with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
                print(f"| {row(Path(scratch).resolve(), share)} |", flush=True)


if __name__ == "__main__":
    main()
