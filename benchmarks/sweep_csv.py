"""Read a 200 MB rtl_power CSV into a float32 waterfall in memory, with its times and frequencies."""

import datetime as dt
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.case import Case

HOPS, BINS, SWEEPS, STEP_HZ = 8, 512, 6016, 5000
_DISTINCT_LINES = 997  # formatting every value anew would take longer than the benchmark


def prepare(scratch: Path) -> None:
    power = np.random.default_rng(0).normal(-30, 3, (_DISTINCT_LINES, BINS))
    power[::2, 100:120] += 30
    values = [", ".join(f"{value:.2f}" for value in [*line, line[-1]]) for line in power]
    with (scratch / "sweep.csv").open("w") as file:
        for line in range(SWEEPS * HOPS):
            time = dt.datetime(2024, 3, 27) + dt.timedelta(seconds=line // HOPS * 10)
            low = 88_000_000 + line % HOPS * BINS * STEP_HZ
            header = f"{time:%Y-%m-%d, %H:%M:%S}, {low}, {low + BINS * STEP_HZ}, {STEP_HZ}.00, 384"
            file.write(f"{header}, {values[line % _DISTINCT_LINES]}\n")


def ours(scratch: Path) -> Callable[[], object]:
    from sslspec import load_recording

    def read() -> object:
        recording = load_recording(scratch / "sweep.csv")
        return np.asarray(recording.power_db), recording.times, recording.frequencies_hz

    return read


def with_pandas(scratch: Path) -> Callable[[], object]:
    """The shortest way, which takes for granted that no hop is lost, out of order or cut."""
    import pandas as pd

    def read() -> object:
        table = pd.read_csv(scratch / "sweep.csv", header=None)
        power = table.iloc[:, 6:-1].to_numpy(np.float32).reshape(-1, HOPS * BINS)
        times = pd.to_datetime(table[0][::HOPS] + table[1][::HOPS])
        return power, times, (table[2][:HOPS].to_numpy()[:, None] + np.arange(BINS) * STEP_HZ).ravel()

    return read


CASES = [
    Case(
        title="Read a 200 MB sweep CSV",
        unit="MB",
        amount=200,
        ours=ours,
        peers={"pandas": with_pandas},
        prepare=prepare,
    )
]
