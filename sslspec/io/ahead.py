"""Work ahead of a consumer, in threads and in bounded memory. NumPy and polars let other threads run meanwhile."""

import collections
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

_AHEAD = 2


def map_ahead[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int = _AHEAD
) -> Iterator[Result]:
    """`map`, with the next few results worked out while the caller uses this one."""
    pending: collections.deque[Future[Result]] = collections.deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > _AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
