"""Time one contender in a process of its own, and print the result as JSON: `SUBJECT CASE CONTENDER SCRATCH`."""

import importlib
import json
import os
import statistics
import sys
import time
from pathlib import Path

from benchmarks.case import CPU_TIME_VARIABLE, TINY, Work

_clock = time.process_time if CPU_TIME_VARIABLE in os.environ else time.perf_counter
# Calls and seconds: slow work is repeated less often.
_ENOUGH = ((1, 0.0),) if TINY else ((5, 2.0), (3, 6.0), (1, 20.0))


def median_seconds(work: Work) -> tuple[float, object]:
    """The median of several calls, after one that warms up and may compile; and the last result."""
    work()
    times: list[float] = []
    while not any(len(times) >= calls and sum(times) >= seconds for calls, seconds in _ENOUGH):
        start = _clock()
        result = work()
        times.append(_clock() - start)
    return statistics.median(times), result


def timed(work: Work) -> dict[str, object]:
    seconds, result = median_seconds(work)
    return {"seconds": seconds, "note": result if isinstance(result, str) else ""}


def main(subject: str, case: str, contender: str, scratch: str) -> None:
    if contender == "sslspec":
        from sslspec import tune_process

        tune_process()  # as the launcher does
    set_up = importlib.import_module(f"benchmarks.{subject}").CASES[int(case)].contenders[contender]
    print(json.dumps(timed(set_up(Path(scratch)))))


if __name__ == "__main__":
    main(*sys.argv[1:])
