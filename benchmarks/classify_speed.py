"""Whole runs of `classify`, and Python's `predict` beside the launcher's. Start-up is included.

python -m benchmarks.classify_speed
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from sslspec.simulate.captures import write_example
from sslspec.simulate.frames import simulate_signals

FRAMES, LABELS = 26_400, 132
_LAUNCHER = Path(__file__).resolve().parents[1] / "launch.py"
_PYTHON = """
import sslspec, time
{}
classifier, signals = sslspec.load("frames"), sslspec.load_signals("new.npz")
started = time.perf_counter(), time.process_time()
classifier.predict(signals)
print(f"the call alone: {{time.perf_counter() - started[0]:.1f}} s, {{time.process_time() - started[1]:.1f}} s of CPU")
"""


def timed(title: str, folder: Path, *words: object) -> None:
    environment = os.environ | {"SSLSPEC_CACHE": str(folder / "cache"), "PYTHONPATH": str(_LAUNCHER.parent)}
    started, used = time.perf_counter(), sum(os.times()[2:4])
    command = [sys.executable, *map(str, words)]
    said = subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True, text=True).stdout
    seconds, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - used
    print(f"{title:40} {seconds:5.1f} s, {cpu:5.1f} s of CPU", f"({said.strip()})" if words[0] == "-c" else "")


def main(folder: Path) -> None:
    write_example(folder)
    signals = simulate_signals(FRAMES, "rician", seed=0)
    shown = np.random.default_rng(0).permutation(FRAMES) < LABELS
    np.savez(folder / "frames.npz", iq=signals.x, label=np.where(shown, signals.label, -1), classes=signals.classes)
    np.savez(folder / "new.npz", iq=signals.x)
    for title, path, run in (("6 captures", "captures", "devices"), (f"{FRAMES:,} frames", "frames.npz", "frames")):
        words = "--config=classify", f"--config.data.path={path}", f"--workdir={run}"
        timed(f"classify, {title}", folder, _LAUNCHER, *words)
    timed("predict, launcher", folder, _LAUNCHER, "predict", "--model=frames", "--input=new.npz", "--workdir=new")
    timed("predict, Python after tune_process()", folder, "-c", _PYTHON.format("sslspec.tune_process()"))
    timed("predict, Python without it", folder, "-c", _PYTHON.format(""))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
