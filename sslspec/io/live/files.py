"""A file that grows, or a folder that fills."""

import contextlib
import dataclasses
import itertools
import logging
import os
import time
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from sslspec.errors import InputError
from sslspec.io.live.blocks import Block, Chunk, Complete, Gap, Position
from sslspec.io.live.iq import IqDecoder
from sslspec.io.live.sweeps import SweepDecoder
from sslspec.io.recordings import raw_iq, sigmf
from sslspec.io.recordings.formats import RAW_IQ, SWEEP_CSV, format_of, suffixes_of, why_not_a_recording
from sslspec.io.recordings.listing import list_files
from sslspec.io.recordings.options import ReadOptions
from sslspec.io.text import read_head

_CHUNK_BYTES = 4 << 20
_HEAD_BYTES = 256
_ENOUGH_TO_TELL = 1 << 16
_COMPLETE_SECONDS = 0.5

_log = logging.getLogger(__name__)


class GrowingFiles:
    """Reads one file for as long as it has more, and then the first other one that has.

    A file that is replaced or truncated is read from its start, and one that is renamed is not read again.
    """

    def __init__(self, path: str, options: ReadOptions, position: Position) -> None:
        self.decoder: IqDecoder | SweepDecoder | None = None
        self._path, self._options, self._position = path, options, dict(position)
        self._alone = list_files(path) == [Path(path)]
        self._file, self._offset, self._waiting = Path(), 0, 0
        self._may_be_complete = False
        self._identity: list[int] = []
        self._listing: Iterator[Path] = iter(())
        self._listing_seconds = 0.0
        self._seen: dict[Path, tuple[int, int]] = {}  # the inode and size up to which each has been dealt with

    def poll(self) -> Iterator[Block | Gap] | None:
        """What the next bytes hold; None if there are none yet."""
        if self.decoder and (content := self._read()):
            chunk, self._offset = Chunk(content, self._offset, waiting=self._waiting), self._offset + len(content)
            return self._placed(self.decoder.feed(chunk))
        return self._switch()

    def completed(self, silence: float) -> Iterator[Complete]:
        """Only once for each file: one that goes on after that is no capture, but has a slow writer."""
        if self._may_be_complete and silence > _COMPLETE_SECONDS:
            self._may_be_complete = False
            yield Complete(str(self._file))

    def flush(self) -> Iterator[Block | Gap]:
        return self._placed(self.decoder.flush() if self.decoder else ())

    def wait(self, seconds: float) -> None:
        time.sleep(max(seconds, 10 * self._listing_seconds))  # a large folder must not take a whole core

    def _read(self) -> bytes:
        with contextlib.suppress(FileNotFoundError), self._file.open("rb") as file:
            if self._offset and _identity(self._file, self._offset) != self._identity:
                self._seen.pop(self._file, None)
                return b""
            file.seek(self._offset)
            content = file.read(_CHUNK_BYTES)
            self._waiting = os.fstat(file.fileno()).st_size - file.tell()
            self._identity = _identity(self._file, file.tell())
            self._seen[self._file] = self._identity[0], file.tell()
            return content
        return b""

    def _switch(self) -> Iterator[Block | Gap] | None:
        """Go on through the last listing, and then through a new one."""
        for file in itertools.chain(self._listing, self._listed_anew()):
            with contextlib.suppress(FileNotFoundError):
                status = file.stat()
                is_current = file == self._file and self._seen.get(file, (0,))[0] == status.st_ino
                if not is_current and status.st_size and self._seen.get(file) != (status.st_ino, status.st_size):
                    self._seen[file] = status.st_ino, status.st_size
                    offset, row = self._resume(file, status)
                    if offset < status.st_size and (decoder := self._decoder_of(file, offset, row)):
                        last = list(self.flush())
                        self.decoder, self._file, self._offset = decoder, file, offset
                        self._identity = _identity(file, offset)
                        self._may_be_complete = not self._alone and isinstance(decoder, IqDecoder)
                        return iter(last)
        return None

    def _listed_anew(self) -> Iterator[Path]:
        """Files that are gone are forgotten, but only at its end, when those that were renamed have been found."""
        began = time.monotonic()
        try:
            files = list_files(self._path)
        except InputError:  # gone for now, as while a log is rotated
            return
        self._listing = iter(files)
        yield from self._listing
        present = set(files)
        self._seen = {file: seen for file, seen in self._seen.items() if file in present}
        self._position = {name: mark for name, mark in self._position.items() if Path(name) in present}
        self._listing_seconds = time.monotonic() - began

    def _resume(self, file: Path, status: os.stat_result) -> tuple[int, int]:
        """The offset and row of a file that has been read before, under this name or another."""
        renamed = (mark for mark in self._position.values() if mark[2] == status.st_ino)
        for mark in filter(None, [self._position.get(str(file)), *renamed]):
            if mark[0] <= status.st_size and _identity(file, mark[0])[1] == mark[3]:
                self._position[str(file)] = mark
                return mark[0], mark[1]
        return 0, 0

    def _decoder_of(self, file: Path, offset: int, row: int) -> IqDecoder | SweepDecoder | None:
        suffix = suffixes_of([file], self._options.format, mixed=not self._alone)[file]
        kind = None if suffix == sigmf.DATA and not self._alone else format_of(file, suffix)
        if kind and kind.name == RAW_IQ:
            return IqDecoder(file, raw_iq.ENCODINGS[suffix], self._options, offset)
        with file.open("rb") as stored:
            is_packed = kind is SWEEP_CSV and stored.read(8) != read_head(file, 8)
        if kind is SWEEP_CSV and not is_packed:
            return SweepDecoder(file, self._options, offset, row)
        cause = f"{file} cannot be followed: only raw IQ and uncompressed sweep CSV can; use predict on it"
        if self._alone and (kind or file.stat().st_size > _ENOUGH_TO_TELL):
            raise InputError(cause) if kind else why_not_a_recording(file)
        if kind:
            _log.warning(cause)
        return None

    def _placed(self, items: Iterable[Block | Gap]) -> Iterator[Block | Gap]:
        for item in items:
            if isinstance(item, Block):
                with contextlib.suppress(FileNotFoundError):
                    same = self._file.stat().st_ino == self._identity[0]
                    identity = _identity(self._file, item.end) if same and item.end < _HEAD_BYTES else self._identity
                    rows = item.segment.first_row + item.segment.rows
                    self._position[str(self._file)] = [item.end, rows, *identity]
                item = dataclasses.replace(item, position=dict(self._position))
            yield item


def _identity(path: Path, offset: int) -> list[int]:
    """Its inode, and a checksum of its first bytes up to `offset`, or -1 if it has become shorter than that."""
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        return [status.st_ino, zlib.crc32(file.read(min(offset, _HEAD_BYTES))) if status.st_size >= offset else -1]
