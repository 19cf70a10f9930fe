"""Kill runs with SIGKILL at random moments, resume them, and compare the result with an uninterrupted run's.

    python -m benchmarks.kill_and_resume [--kills 20] [explore deepcluster_rn sgssc]

The runs are short and save after every step, and each starts without its dataset, so that kills fall into builds and
saves too.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LAUNCHER = Path(__file__).resolve().parents[1] / "launch.py"
SHORT_RUNS = {
    "explore": "data.simulated_rows=2048",
    "deepcluster_rn": "data.simulated_rows=384 cluster.k=4 train.batch_size=8 train.epochs=2",
    "sgssc": "data.simulated_frames=1100 train.steps=8 probe.steps=20 protocol.labels=33",
}


def survives_kills(config: str, kills: int, scratch: Path, seed: int = 0) -> tuple[int, int]:
    """How many runs were finished in spite of `kills` kills, and how many of them equal the uninterrupted one."""
    settings = [f"--config.{setting}" for setting in (*SHORT_RUNS[config].split(), "train.checkpoint_seconds=0")]
    folder, cache = scratch / "run", scratch / "cache"
    command = [sys.executable, str(LAUNCHER), f"--config={config}", *settings, f"--workdir={folder}"]

    def finish(seconds: float | None = None) -> bytes | None:
        """The run's table, after which the next run starts from nothing. None if it is killed first."""
        try:
            environment = os.environ | {"SSLSPEC_CACHE": str(cache)}
            done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=seconds)
        except subprocess.TimeoutExpired:
            return None
        if done.returncode:
            raise RuntimeError(done.stderr)
        table = next(path for name in ("assignments.csv", "predictions.csv") for path in folder.glob(name)).read_bytes()
        shutil.rmtree(folder)
        shutil.rmtree(cache / "datasets", ignore_errors=True)
        return table

    expected = finish()
    started = time.monotonic()
    tables = [finish()]  # with its programs compiled, as they will be from here on
    duration, moments = time.monotonic() - started, random.Random(seed)
    while kills:
        table = finish(moments.uniform(0, duration))
        kills -= table is None
        tables += [table] if table else []
    tables.append(finish())
    return len(tables), tables.count(expected)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("configs", nargs="*", default=list(SHORT_RUNS))
    parser.add_argument("--kills", type=int, default=20)
    arguments = parser.parse_args()
    failed = False
    for config in arguments.configs:
        with tempfile.TemporaryDirectory() as scratch:
            finished, equal = survives_kills(config, arguments.kills, Path(scratch))
        print(f"{config}: {arguments.kills} kills, {finished} runs finished, {equal} with the same result", flush=True)
        failed |= equal < finished
    sys.exit(failed)


if __name__ == "__main__":
    main()
