"""The files inside a SigMF archive: a tar, perhaps compressed, or a zip."""

import contextlib
import io
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from sslspec.errors import InputError
from sslspec.io.text import check_expansion

ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.bz2", ".sigmf.zip")


class Member(NamedTuple):
    content: IO[bytes]
    size: int
    offset: int | None  # in the archive, if it lies there unpacked


@contextlib.contextmanager
def open_member(path: Path, ending: str) -> Iterator[Member]:
    """The one file whose name has this ending."""
    packed_size = path.stat().st_size
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as zipped:
                entry = _only(path, {entry.filename: entry for entry in zipped.infolist()}, ending)
                check_expansion(path, packed_size, entry.file_size)
                yield Member(zipped.open(entry), entry.file_size, None)
            return
        with tarfile.open(path) as archive:
            in_place, files = isinstance(archive.fileobj, io.BufferedReader), {}
            for member in archive:
                if not in_place:
                    check_expansion(path, packed_size, member.offset_data + member.size)
                if member.isfile():
                    files[member.name] = member
            member = _only(path, files, ending)
            yield Member(
                archive.extractfile(member) or io.BytesIO(), member.size, member.offset_data if in_place else None
            )
    except (tarfile.TarError, zipfile.BadZipFile):
        raise InputError(f"{path} is cut off or is not a SigMF archive") from None


def _only(path: Path, members: dict[str, Any], ending: str) -> Any:
    found = [member for name, member in members.items() if name.endswith(ending) and Path(name).name[0] != "."]
    if len(found) != 1:
        raise InputError(f"{path} holds {len(found)} files ending in {ending}, not one; unpack it and give the folder")
    return found[0]
