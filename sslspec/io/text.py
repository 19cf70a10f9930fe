"""Stream a text file, compressed or not, with bounded memory."""

import bz2
import contextlib
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import IO, Any

from sslspec.errors import InputError

MAX_LINE_BYTES = 32 << 20
MAX_EXPANSION = 200  # spectrum as text compresses 3 to 10 times
_ALWAYS_ALLOWED_BYTES = 64 << 20
_BLOCK_BYTES = 4 << 20
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


@contextlib.contextmanager
def file_errors(path: Path) -> Iterator[None]:
    """Turn a failure to read or unpack `path` into one line."""
    try:
        yield
    except EOFError:
        raise InputError(f"{path} is cut off; copy it again, or unpack the part that is left") from None
    except (OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def check_expansion(path: Path, packed: int, unpacked: int) -> None:
    if unpacked > max(_ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed):
        raise InputError(f"{path} unpacks to over {MAX_EXPANSION} times its size, which is the limit; unpack it first")


def read_head(path: Path, size: int = 1 << 16) -> bytes:
    """The first bytes, unpacked."""
    with file_errors(path), path.open("rb") as file, contextlib.closing(_members(file)) as members:
        return next(members, io.BytesIO()).read(size)


def read_blocks(path: Path) -> Iterator[bytes]:
    """A few megabytes of whole lines at a time, unpacked. Only a file's last line may lack its end."""
    with file_errors(path), path.open("rb") as file:
        unpacked = packed = 0
        for member in _members(file):
            rest = b""
            while block := member.read(_BLOCK_BYTES):
                unpacked, packed = unpacked + len(block), max(packed, file.tell())
                check_expansion(path, packed, unpacked)
                end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
                if end:
                    yield b"".join([rest, memoryview(block)[:end]])
                    rest = b""
                rest += block[end:]
                if len(rest) > MAX_LINE_BYTES:
                    raise InputError(f"{path} has a line of more than {MAX_LINE_BYTES >> 20} MiB, which is the limit")
            if rest:
                yield rest


def read_texts(path: Path) -> Iterator[str]:
    """The blocks, decoded."""
    try:
        yield from (block.decode("utf-8-sig") for block in read_blocks(path))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it again as UTF-8 (in Excel, 'CSV UTF-8')") from None


def read_lines(path: Path) -> Iterator[str]:
    """Every line, with its end."""
    for text in read_texts(path):
        yield from io.StringIO(text, newline="")


def _members(file: io.BufferedReader) -> Generator[IO[bytes]]:
    """The file itself, or each file of a zip archive in the order of their names."""
    magic = file.peek(8)
    if not magic.startswith(b"PK\x03\x04"):
        opener = next((opener for start, opener in _OPENERS.items() if magic.startswith(start)), None)
        yield opener(file) if opener else file
        return
    with zipfile.ZipFile(file) as archive:
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            name = Path(member.filename).name.lower()
            if not member.is_dir() and not name.startswith((".", "readme", "licen")):
                yield archive.open(member)
