"""What a live input gives out."""

import dataclasses
from typing import Literal, NamedTuple

from sslspec.io.recording import Segment

# By file: the bytes and the rows that have been given out, its inode, and a checksum of its first bytes. Plain JSON.
Position = dict[str, list[int]]


@dataclasses.dataclass(frozen=True, eq=False)
class Block:
    """The next rows, as a segment in memory. Its `first_row` and `samples.first_sample` count within its source."""

    segment: Segment
    continues: bool  # whether it follows the block before without a pause, in one source and on one frequency axis
    end: int  # in bytes of its source
    position: Position | None = None  # from which to go on after this block; None for a pipe
    behind: bool = False  # so many further samples have come already that the next block needs no waiting for


class Gap(NamedTuple):
    """Input that is missing.

    It has `stalled` if nothing has come for `seconds` and still is not coming. It was `dropped` if it came faster than
    it was taken, and `paused` if a sweep's own clock jumps.
    """

    cause: Literal["stalled", "dropped", "paused"]
    source: str
    time: float  # UNIX seconds at its start
    seconds: float


class Complete(NamedTuple):
    """A capture in a folder has stopped growing, so what it ends with need not wait for the next."""

    source: str


class Chunk(NamedTuple):
    """Bytes as they arrived."""

    content: bytes
    offset: int  # in the source, whose dropped bytes count too
    arrival: float | None = None  # UNIX seconds, for a pipe
    waiting: int = 0  # the bytes that have come after these
