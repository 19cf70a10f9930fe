"""Share work among the cores, and get its results in order."""

import collections
import concurrent.futures as futures
import ctypes
import os
import signal
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

from sslspec.errors import SslspecError

_PR_SET_PDEATHSIG = 1  # from linux/prctl.h
_may_fork = False
_inherited: Callable[[Any], Any]


def allow_forking() -> None:
    global _may_fork
    _may_fork = sys.platform == "linux"  # macOS's system libraries do not survive a fork


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def map_on_cores[Item, Result](work: Callable[[Item], Result], items: Iterable[Item], cores: int) -> Generator[Result]:
    """`map` in processes where forking is allowed, and else in threads, which small NumPy calls hold up.

    Forked workers inherit `work` with its open files, so only items and results are pickled. It must not use polars,
    whose threads are not forked.
    """
    if cores < 2:
        yield from map(work, items)
    elif _may_fork and "jax" not in sys.modules:
        import multiprocessing

        pool = futures.ProcessPoolExecutor(cores, multiprocessing.get_context("fork"), _start, (work,))
        try:
            yield from _in_order(pool, _work, items, 2 * cores)
        except futures.BrokenExecutor:
            raise SslspecError(
                "a worker was killed, perhaps for lack of memory; use fewer cores with taskset"
            ) from None
    else:
        yield from _in_order(futures.ThreadPoolExecutor(cores), work, items, 2 * cores)


def map_ahead[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = 2
) -> Iterator[Result]:
    """`map`, with the next two results worked out in threads while the caller uses this one."""
    return _in_order(futures.ThreadPoolExecutor(threads), work, items, 2)


def _in_order(pool: futures.Executor, work: Callable[[Any], Any], items: Iterable[Any], ahead: int) -> Iterator[Any]:
    pending: collections.deque[futures.Future[Any]] = collections.deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _start(work: Callable[[Any], Any]) -> None:
    global _inherited
    _inherited = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # an orphan would hold the run's lock for ever


def _work(item: Any) -> Any:
    return _inherited(item)
