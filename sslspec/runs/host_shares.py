"""Under `--distributed`, each host does its share of some work on its own cores, and all get every result."""

import dataclasses
import io
import itertools
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from sslspec.io.workers import map_on_cores
from sslspec.training import hosts

_PLAIN = {"builtins.slice", "numpy.dtype", "numpy.ndarray", "numpy._core.numeric._frombuffer"} | {
    f"numpy._core.multiarray.{name}" for name in ("_reconstruct", "scalar")
}


def map_on_hosts[Item, Result](work: Callable[[Item], Result], items: Iterable[Item], cores: int) -> Iterator[Result]:
    """`map_on_cores`, for items that are the same on every host and results that hold only arrays and records."""
    own = map_on_cores(work, itertools.islice(items, hosts.index(), None, hosts.count()), cores)
    if hosts.count() == 1:
        yield from own
        return
    while any(sent := hosts.bytes_of_all(b"".join(map(pickle.dumps, itertools.islice(own, 1))))):
        yield from (_RecordsOnly(io.BytesIO(result)).load() for result in sent if result)


class _RecordsOnly(pickle.Unpickler):
    """The coordinator takes anyone's word, so nothing that comes from it may name code to run."""

    def find_class(self, module: str, name: str) -> Any:
        found = getattr(sys.modules.get(module), name, None)
        is_record = isinstance(found, type) and (dataclasses.is_dataclass(found) or issubclass(found, tuple))
        if f"{module}.{name}" in _PLAIN or (is_record and found.__module__.startswith("sslspec.")):
            return found
        raise pickle.UnpicklingError(f"another host sent a {module}.{name}")
