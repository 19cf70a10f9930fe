"""A pipe, drained on a thread so that the receiver that writes to it never has to wait."""

import collections
import contextlib
import os
import stat
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from sslspec.errors import InputError
from sslspec.io.live.blocks import Block, Chunk, Gap
from sslspec.io.live.iq import IqDecoder
from sslspec.io.live.sweeps import SweepDecoder
from sslspec.io.recordings import raw_iq
from sslspec.io.recordings.formats import requested_suffix
from sslspec.io.recordings.options import ReadOptions

_READ_BYTES = 1 << 20
_CHUNK_BYTES = 4 << 20
_GATHER_SECONDS = 0.1  # reads are small, and each block costs its consumer something


class Pipe:
    """Standard input, or a named pipe."""

    def __init__(self, path: str, options: ReadOptions, buffer_bytes: int) -> None:
        suffix = requested_suffix(options.format) or Path(path).suffix.lower()
        if options.format and suffix not in (*raw_iq.ENCODINGS, ".csv"):
            raise InputError(f"a pipe holds sweep CSV or raw IQ such as cu8, not {options.format}")
        encoding = raw_iq.ENCODINGS.get(suffix)
        self.decoder = IqDecoder(Path(path), encoding, options) if encoding else SweepDecoder(Path(path), options)
        if encoding and not self.decoder.bytes_per_second:
            raise InputError("IQ from a pipe needs its rate; give --config.data.sample_rate_hz")
        descriptor = os.dup(sys.stdin.fileno()) if path == "-" else os.open(path, os.O_RDONLY)
        can_wait = stat.S_ISREG(os.fstat(descriptor).st_mode)  # as in `< file`
        _widen(descriptor)
        self._drain = _Drain(descriptor, buffer_bytes, 0.0 if can_wait else self.decoder.bytes_per_second)

    def poll(self) -> Iterator[Block | Gap] | None:
        """What the next bytes hold; None if there are none yet. Raises EOFError at the end."""
        if (chunk := self._drain.take()) and not chunk.content:
            raise EOFError
        return self.decoder.feed(chunk) if chunk else None

    def flush(self) -> Iterator[Block | Gap]:
        return self.decoder.flush()

    def wait(self, seconds: float) -> None:
        self._drain.wait(seconds)

    def close(self) -> None:
        self._drain.close()


def _widen(descriptor: int) -> None:
    """Linux's 64 KiB hold 1.6 ms of a HackRF's samples, and a Python thread may wait 5 ms for its turn."""
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _READ_BYTES)


class _Drain:
    """Holds up to `capacity` bytes. Past that, samples that come at their real rate are dropped until half of
    them have been taken, which makes one long gap of what would be many short ones.

    A writer that is ahead of the clock is no receiver but, say, `cat`, and is made to wait instead. So is one whose
    `bytes_per_second` is 0, for not known: a sweep's own clock shows what it misses meanwhile.
    """

    def __init__(self, descriptor: int, capacity: int, bytes_per_second: float) -> None:
        self._descriptor, self._capacity, self._bytes_per_second = descriptor, capacity, bytes_per_second
        self._chunks: collections.deque[Chunk] = collections.deque()
        self._held, self._ended, self._closed = 0, False, False
        self._error: OSError | None = None
        self._changed = threading.Condition()
        threading.Thread(target=self._run, name="pipe", daemon=True).start()

    def wait(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._chunks or self._ended, seconds)

    def take(self) -> Chunk | None:
        """What has come, in one piece; empty at the end of the input, and None if nothing has."""
        with self._changed:
            if not (self._chunks or self._ended):
                return None
            self._changed.wait_for(
                lambda: self._held >= min(_CHUNK_BYTES, self._capacity / 2) or self._ended, _GATHER_SECONDS
            )
            if not self._chunks:
                if self._error:
                    raise self._error
                return Chunk(b"", 0)
            first = last = self._chunks.popleft()
            parts, size = [first.content], len(first.content)
            while self._chunks and size < _CHUNK_BYTES and _adjoins(last, self._chunks[0], first.offset + size):
                parts.append((last := self._chunks.popleft()).content)
                size += len(last.content)
            self._held -= size
            self._changed.notify_all()
        return Chunk(b"".join(parts), first.offset, last.arrival, self._held)

    def close(self) -> None:
        """The thread ends after the read that it is in."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _run(self) -> None:
        offset, began, dropped = 0, 0.0, list[Chunk]()
        try:
            while not self._closed and (content := os.read(self._descriptor, _READ_BYTES)):
                chunk, began = Chunk(content, offset, time.time()), began or time.monotonic()
                offset += len(content)
                due = began + offset / self._bytes_per_second if self._bytes_per_second else None
                with self._changed:
                    if self._changed.wait_for(
                        lambda: self._held < self._capacity / (2 if dropped else 1) or self._closed,
                        due and max(due - time.monotonic(), 0),
                    ):
                        self._hold([chunk])
                        dropped.clear()
                    else:
                        dropped[:] = [chunk]
        except OSError as error:
            self._error = error
        finally:
            os.close(self._descriptor)
            with self._changed:
                self._ended = True
                self._hold(dropped)  # the last of them, which shows the gap before it

    def _hold(self, chunks: list[Chunk]) -> None:
        self._chunks.extend(chunks)
        self._held += sum(len(chunk.content) for chunk in chunks)
        self._changed.notify_all()


def _adjoins(last: Chunk, following: Chunk, offset: int) -> bool:
    return following.offset == offset and (following.arrival or 0.0) - (last.arrival or 0.0) < 1.0
