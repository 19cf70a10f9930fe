"""The time and the peak memory of a program with all its workers."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

LAUNCHER = [sys.executable, str(Path(__file__).resolve().parents[1] / "launch.py")]


class Footprint(NamedTuple):
    seconds: float
    peak_bytes: int  # the sum of proportional set sizes, in which shared pages count once; Linux only

    def __str__(self) -> str:
        return f"{self.seconds:.0f} s | {self.peak_bytes / 1e9:.2f} GB"


def footprint(scratch: Path, *command: object, every_s: float | None = 0.25) -> Footprint:
    """Looking at memory takes time too, so `every_s=None` only times."""
    environment, started, peak = os.environ | {"SSLSPEC_CACHE": str(scratch / "cache")}, time.monotonic(), 0
    with (scratch / "log").open("w") as log:
        process = psutil.Popen(list(map(str, command)), stdout=log, stderr=log, cwd=scratch, env=environment)
        while True:
            try:
                process.communicate(timeout=every_s)
                break
            except subprocess.TimeoutExpired:
                with contextlib.suppress(psutil.Error):
                    peak = max(peak, sum(one.memory_full_info().pss for one in [process, *process.children(True)]))
    if process.returncode:
        sys.exit((scratch / "log").read_text()[-2000:])
    return Footprint(time.monotonic() - started, peak)
