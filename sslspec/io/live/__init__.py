"""Follow a pipe, a growing file or a folder that fills. The rows are those that `load_recording` gives."""

import contextlib
import math
import time
from collections.abc import Generator
from pathlib import Path

from sslspec.io.live.blocks import Block, Complete, Gap, Position
from sslspec.io.live.files import GrowingFiles
from sslspec.io.live.pipe import Pipe
from sslspec.io.recordings.options import ReadOptions

__all__ = ["Block", "Complete", "Gap", "Position", "follow"]

_POLL_SECONDS = 0.2


def follow(
    path: str,
    options: ReadOptions,
    *,
    position: Position | None = None,
    stall_seconds: float | None = None,
    end_after_seconds: float = math.inf,
    buffer_bytes: int = 256 << 20,
) -> Generator[Block | Gap | Complete]:
    """Blocks of sweep CSV or raw IQ as they arrive, and the gaps between them. A pipe ends when it is closed.

    Args:
        path: `-` for standard input, a named pipe, a file, a folder or a glob.
        options: A pipe of IQ needs `format` and `sample_rate_hz`, unless its name says them.
        position: That of the last block that was dealt with, to go on after it.
        stall_seconds: The silence that is a stall. By default 5 s for IQ, and for sweeps 10 of them, but at least 5 s.
        end_after_seconds: The silence after which the input counts as ended. At 0, files are read as far as they go.
        buffer_bytes: How much of a pipe may wait to be taken.
    """
    is_pipe = path == "-" or Path(path).is_fifo()
    source = Pipe(path, options, buffer_bytes) if is_pipe else GrowingFiles(path, options, position or {})
    try:
        heard, stalled, told = time.monotonic(), False, False
        with contextlib.suppress(EOFError):
            while True:
                if (items := source.poll()) is not None:
                    for item in items:
                        if not (told and isinstance(item, Gap) and item.cause == "paused"):  # one gap is told once
                            yield item
                        told = told and not isinstance(item, Block)
                    heard, stalled = time.monotonic(), False
                    continue
                silence = time.monotonic() - heard
                if silence >= end_after_seconds:
                    break
                if isinstance(source, GrowingFiles):
                    yield from source.completed(silence)
                usual = source.decoder.stall_seconds if source.decoder else math.inf
                if not stalled and silence > (stall_seconds or usual):
                    stalled = told = True
                    yield Gap("stalled", path, time.time() - silence, silence)
                source.wait(_POLL_SECONDS)
        yield from source.flush()
    finally:
        if isinstance(source, Pipe):
            source.close()
