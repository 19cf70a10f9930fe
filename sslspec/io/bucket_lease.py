"""A bucket has no locks. The run that writes holds a lease instead: an object that it keeps rewriting."""

import _thread
import contextlib
import itertools
import logging
import signal
import threading
import time
import uuid
from collections.abc import Callable, Iterator

from sslspec.errors import SslspecError
from sslspec.io import bucket

LEASE = ".lease"
BEAT_SECONDS = 5.0  # between renewals of the lease, and between uploads
_SILENT_BEATS = 6  # after which a lease's holder counts as dead

_logger = logging.getLogger(__name__)


@contextlib.contextmanager
def at_each_beat(action: Callable[[], None]) -> Iterator[None]:
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(BEAT_SECONDS):
            with contextlib.suppress(Exception):  # the next beat tries again, and the last upload reports what lasts
                action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


class Lease:
    """If another run takes it over, as after a long outage, this one is stopped as by SIGTERM."""

    def __init__(self, folder: str) -> None:
        self.lost = False
        self._folder, self._holder, self._renewals = folder, uuid.uuid4().hex, itertools.count()
        self._interrupts = True

    @contextlib.contextmanager
    def held(self) -> Iterator["Lease"]:
        self._acquire()
        try:
            with at_each_beat(self._renew):
                yield self
        finally:
            with contextlib.suppress(Exception):  # a lease that stays behind lapses by itself
                self.check()
                bucket.filesystem().rm_file(f"{self._folder}/{LEASE}")

    def check(self) -> None:
        self.lost = self.lost or not self._read().startswith(self._holder)
        if self.lost:
            raise SslspecError(f"another run has taken over {self._folder}")

    def stop_interrupting(self) -> None:
        """For a run that is ending anyway."""
        self._interrupts = False

    def _acquire(self) -> None:
        taken = SslspecError(f"another run is at work in {self._folder}; wait for it, or choose another --workdir")
        if not (found := self._read()):
            try:
                return self._write("create")
            except FileExistsError:
                raise taken from None
        _logger.info("Waiting to see whether another run is still at work in %s.", self._folder)
        for _ in range(_SILENT_BEATS):  # watching for a renewal needs no two clocks to agree
            time.sleep(BEAT_SECONDS)
            if self._read() not in (found, ""):
                raise taken
        self._write("overwrite")
        time.sleep(BEAT_SECONDS / 4)  # of two runs that take over together, the later writer wins
        if not self._read().startswith(self._holder):
            raise taken

    def _renew(self) -> None:
        try:
            self.check()
        except SslspecError:
            if self._interrupts:
                self._interrupts = False
                _thread.interrupt_main(signal.SIGTERM)
        else:
            self._write("overwrite")

    def _read(self) -> str:
        try:
            return bucket.filesystem().cat_file(f"{self._folder}/{LEASE}").decode()
        except FileNotFoundError:
            return ""

    def _write(self, mode: str) -> None:
        content = f"{self._holder} {next(self._renewals)}".encode()
        bucket.filesystem().pipe_file(f"{self._folder}/{LEASE}", content, mode=mode)
