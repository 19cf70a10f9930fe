"""Time one contender in a process of its own, and print the result as JSON: `SUBJECT CASE CONTENDER SCRATCH`."""

import importlib
import json
import statistics
import sys
import time
from pathlib import Path

from benchmarks.case import Work

_ENOUGH = ((5, 2.0), (3, 6.0), (1, 20.0))  # calls and seconds: slow work is repeated less often


def median_seconds(work: Work) -> tuple[float, object]:
    """The median of several calls, after one that warms up and may compile; and the last result."""
    work()
    times: list[float] = []
    while not any(len(times) >= calls and sum(times) >= seconds for calls, seconds in _ENOUGH):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def main(subject: str, case: str, contender: str, scratch: str) -> None:
    if contender == "sslspec":
        from sslspec import tune_process

        tune_process()  # as the launcher does
    set_up = importlib.import_module(f"benchmarks.{subject}").CASES[int(case)].contenders[contender]
    seconds, result = median_seconds(set_up(Path(scratch)))
    print(json.dumps({"seconds": seconds, "note": result if isinstance(result, str) else ""}))


if __name__ == "__main__":
    main(*sys.argv[1:])
