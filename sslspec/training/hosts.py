"""The processes of a run, and what they tell each other. One alone needs no JAX.

They talk through the coordinator's store of keys. JAX's `multihost_utils` would use the devices' collectives, which
give up on a slow host, cannot be interrupted, and need as many devices on every host.
"""

import contextlib
import io
import itertools
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

_POLL_SECONDS = 0.5
_FAREWELL_SECONDS = 5
_FAILURES = "sslspec/failures/"
_rounds = itertools.count()
_leaving = threading.Lock()
_logger = logging.getLogger(__name__)


def index() -> int:
    return _state().process_id if _joined() else 0


def count() -> int:
    return _state().num_processes if _joined() else 1


def is_first() -> bool:
    return index() == 0


def devices_in_use() -> list[str]:
    """Those of all hosts, and none in a process that has not needed JAX."""
    jax = sys.modules.get("jax")
    return [f"{device.platform}:{device.device_kind}" for device in jax.devices()] if jax else []


def of_all(values: Any) -> np.ndarray:
    """(hosts, ...) from each host's `values`. It waits for the slowest, however long that takes."""
    return np.stack([arrays[0] for arrays in _exchange([np.asarray(values)])])


def bytes_of_all(content: bytes) -> list[bytes]:
    """Each host's `content`, of any length."""
    return [arrays[0].tobytes() for arrays in _exchange([np.frombuffer(content, np.uint8)])]


def of_first(compute: Callable[[], Sequence[np.ndarray]]) -> Sequence[np.ndarray]:
    """The arrays that the first host computes, on every host."""
    return _exchange(compute() if is_first() else [])[0]


def wait_for_all() -> None:
    _exchange([])


@contextlib.contextmanager
def ended_by_any_failure() -> Iterator[None]:
    """End this process once another calls `abandon`. It takes a thread, as this one may hang in a collective."""
    over = threading.Event()

    def watch() -> None:
        while not over.wait(_POLL_SECONDS):
            try:
                failures = _state().client.key_value_dir_get(_FAILURES)
            except RuntimeError:
                _leave("lost contact with the first host; to resume, run the same command on all", 1)
            if failures:
                code, _, reason = failures[0][1].partition(" ")
                _leave(reason, int(code))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()


def abandon(reason: str, code: int) -> NoReturn:
    """End the process of every host, with this reason and exit code. JAX's own exit would wait 300 s for them."""
    with contextlib.suppress(RuntimeError):  # the coordinator may be what is lost
        _state().client.key_value_set(f"{_FAILURES}{index()}", f"{code} host {index()} ended the run: {reason}")
    _leave(reason, code)


def _leave(reason: str, code: int) -> NoReturn:
    with _leaving:
        _logger.error("sslspec: %s", reason)
        with contextlib.suppress(RuntimeError):
            _state().client.wait_at_barrier("sslspec/leaving", 1000 * _FAREWELL_SECONDS)
        if is_first():  # JAX aborts the others if they outlive the coordinator
            time.sleep(_POLL_SECONDS)
        os._exit(code)


def _exchange(arrays: Sequence[np.ndarray]) -> list[Sequence[np.ndarray]]:
    if count() == 1:
        return [arrays]
    client, number, packed = _state().client, next(_rounds), io.BytesIO()
    np.savez(packed, *arrays)
    client.key_value_set_bytes(f"sslspec/{number}/from/{index()}", packed.getvalue())
    if is_first():
        for host in range(1, count()):
            _wait_for(f"sslspec/{number}/from/{host}")
        client.key_value_delete(f"sslspec/{number - 1}/")
        client.key_value_set_bytes(f"sslspec/{number}/complete", b"yes")
    else:
        _wait_for(f"sslspec/{number}/complete")
    posted = dict(client.key_value_dir_get_bytes(f"sslspec/{number}/from/"))
    return [list(np.load(io.BytesIO(posted[f"sslspec/{number}/from/{host}"])).values()) for host in range(count())]


def _wait_for(key: str) -> None:
    while True:  # in short waits, between which Python handles signals
        try:
            _state().client.blocking_key_value_get_bytes(key, int(1000 * _POLL_SECONDS))
            return
        except RuntimeError as error:
            if "DEADLINE_EXCEEDED" not in str(error):
                raise


def _joined() -> bool:
    return "jax" in sys.modules and sys.modules["jax"].distributed.is_initialized()


def _state() -> Any:
    from jax._src.distributed import global_state  # JAX has no public way to the store; Orbax takes this one too

    return global_state
