"""`predict` and `explore` beside rtl_433 and a bare FFT, start-up included.

    python -m benchmarks.radio BAND CAPTURES [--files 2000]

BAND is a busy `.cu8` of 1 MS/s, whose name gives its centre and rate, and CAPTURES a folder of short ones.
"""

import argparse
import itertools
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import fft

from benchmarks.footprint import LAUNCHER, footprint
from sslspec.simulate.devices import random_devices, simulate_devices

_RATE_HZ, _FFT_SIZE, _QUIET_SECONDS = 1_000_000, 512, 25
_MOST_TURNS, _ROW_SECONDS = 5, 60


def repeated(content: bytes, times: int, path: Path) -> Path:
    with path.open("wb") as file:
        file.writelines([content] * times)
    return path


def quiet_air() -> bytes:
    """Noise, with one transmission."""
    air = np.random.default_rng(0).standard_normal(2 * _QUIET_SECONDS * _RATE_HZ, np.float32).view(np.complex64)
    sent = simulate_devices(random_devices(1, 0), 1, 0)[0][: _RATE_HZ // 2]
    air[10 * _RATE_HZ :][: len(sent)] += 5 * sent / np.abs(sent).max()
    return np.clip(air.view(np.float32) * 6 + 128, 0, 255).astype(np.uint8).tobytes()


def bare_fft_rate(content: bytes) -> float:
    """Samples a second of a windowed FFT on one core."""
    window, stored = np.hanning(_FFT_SIZE).astype(np.float32), np.frombuffer(content, np.uint8)
    blocks, started = stored[: len(stored) >> 18 << 18].reshape(-1, 1 << 18), time.perf_counter()
    for block in blocks:
        fft.fft((block - np.float32(127.5)).view(np.complex64).reshape(-1, _FFT_SIZE) * window)
    return blocks.size / 2 / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("band", type=Path)
    parser.add_argument("captures", type=Path)
    parser.add_argument("--files", type=int, default=2000)
    arguments = parser.parse_args()
    band, captures = arguments.band.resolve(), sorted(arguments.captures.resolve().glob("*.cu8"))
    content = band.read_bytes()
    print(f"The bare FFT does {(bare := bare_fft_rate(content)) / 1e6:.0f} MS/s on one core.\n")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)

        def seconds(*command: object) -> float:
            return footprint(scratch, *command, every_s=None).seconds

        def explore(path: Path, run: str) -> list[object]:
            return [*LAUNCHER, "--config=explore", f"--config.data.path={path}", f"--workdir={run}"]

        (many := scratch / "many").mkdir()
        for number, capture in zip(range(arguments.files), itertools.cycle(captures)):
            shutil.copy(capture, many / f"{number}{capture.name}")
        once = footprint(scratch, *explore(band, "band"))
        tenfold = footprint(scratch, *explore(repeated(content, 10, scratch / f"ten{band.name}"), "ten"))
        seconds(*explore(captures[0].parent, "captures"))
        print("| `predict` on | Seconds | rtl_433 | Ratio | MS/s | Share of the bare FFT |" + "\n" + "| --- " * 6 + "|")
        for title, model, path in [
            ("a busy band, eight times over", "band", repeated(content, 8, scratch / f"eight{band.name}")),
            ("noise with a transmission every 25 s", "band", repeated(quiet_air(), 13, scratch / f"quiet{band.name}")),
            (f"{arguments.files:,} short captures", "captures", many),
        ]:
            files = sorted(path.iterdir()) if path.is_dir() else [path]
            commands = (
                [*LAUNCHER, "predict", f"--model={model}", f"--input={path}"],
                ["rtl_433", "-F", "null", *(word for file in files for word in ("-r", file))],
            )
            turns: list[list[float]] = []  # in turn, as a shared machine's speed drifts
            while len(turns) < _MOST_TURNS and np.sum(turns) < _ROW_SECONDS:
                turns.append([seconds(*command) for command in commands])
            ours, peer = np.median(turns, axis=0)
            rate = sum(file.stat().st_size for file in files) / 2 / ours
            print(f"| {title} | {ours:.1f} | {peer:.1f} | {peer / ours:.2f}× | {rate / 1e6:.1f} | {rate / bare:.1%} |")
        print(f"\n`explore` on the band: {once}; on ten times its samples: {tenfold}")
        small = [seconds(*explore(captures[0], f"small{turn}")) for turn in range(_MOST_TURNS)]
        again = [seconds(*LAUNCHER, "predict", "--model=small0", f"--input={captures[1]}") for _ in range(_MOST_TURNS)]
        print(f"On one capture, `explore` takes {np.median(small):.2f} s and `predict` {np.median(again):.2f} s.")


if __name__ == "__main__":
    main()
