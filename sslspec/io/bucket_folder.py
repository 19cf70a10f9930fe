"""A run's folder in a bucket: the run works in a local copy, whose changes are uploaded as it goes and when it ends.

Checkpoints go the same way. Orbax's own `gs://` would write past the lease, keep nothing when an upload fails, and
find its files through etils, which changes to TensorFlow's client and credentials wherever that is installed.
"""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from sslspec.errors import InputError, SslspecError
from sslspec.io import bucket
from sslspec.io.bucket_lease import LEASE, Lease, at_each_beat

_FIRST, _LAST = "config.json", "metrics.json"  # the one marks a folder as a run, the other as a finished one
_UNFINISHED = (".partial", ".lock", ".orbax-checkpoint-tmp")


@contextlib.contextmanager
def working_copy(url: str, *, writes: bool) -> Iterator[Path]:
    """A local folder with the content of `url`. Unless it `writes`, the bucket is left as it is."""
    with tempfile.TemporaryDirectory(prefix="sslspec-") as scratch, contextlib.ExitStack() as stack:
        local = Path(scratch, "run")
        with bucket.errors(url):
            names = {name.partition("/")[0] for name in bucket.list_objects(url) if _is_whole(name)}
            if not names & {_FIRST, "cells"} and any(not name.startswith(".") for name in names):
                raise InputError(f"{url} holds other files; choose a new or empty --workdir")
            lease = stack.enter_context(Lease(url).held()) if writes else None
            objects = bucket.list_objects(url)  # the lease's last holder may have written more
            wanted = [name for name in objects if not (_LAST in objects and "checkpoints/" in name)]
            bucket.download({name: objects[name] for name in wanted if name != LEASE and _is_whole(name)}, local)
        if lease:
            stack.enter_context(_Uploader(local, url, lease).running())
        yield local


def _is_whole(name: str) -> bool:
    return not any(part.endswith(_UNFINISHED) for part in name.split("/"))


class _Uploader:
    """fsspec's `rsync` takes a file of the same size as unchanged, and keeps no order."""

    def __init__(self, local: Path, url: str, lease: Lease) -> None:
        self._local, self._url, self._lease = local, url, lease
        self._uploaded = self._versions()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        try:
            with at_each_beat(self._upload):
                yield
        finally:
            try:
                with bucket.errors(self._url):
                    self._lease.stop_interrupting()
                    self._upload()
            except (SslspecError, KeyboardInterrupt) as error:
                kept = Path(tempfile.mkdtemp(prefix="sslspec-"), "run")
                self._local.mkdir(exist_ok=True)
                shutil.move(self._local, kept)
                raise SslspecError(
                    f"{str(error) or 'stopped'}; what could not be uploaded is kept in {kept}"
                ) from error

    def _versions(self) -> dict[str, tuple[int, ...]]:
        files = {str(path.relative_to(self._local)): path for path in self._local.rglob("*") if path.is_file()}
        stats = {name: path.stat() for name, path in files.items() if _is_whole(name)}
        return {name: (stat.st_ino, stat.st_mtime_ns, stat.st_size) for name, stat in stats.items()}

    def _upload(self) -> None:
        """What is gone is deleted last, so that the bucket always has a whole checkpoint."""
        # A listing takes time. Only if two agree is nothing missing that was written before something that is there.
        while (versions := self._versions()) != self._versions():
            pass
        if versions == self._uploaded and not self._lease.lost:
            return
        self._lease.check()
        for name in sorted(versions, key=lambda name: (name.endswith(_LAST), not name.endswith(_FIRST), name)):
            if versions[name] != self._uploaded.get(name):
                bucket.filesystem().put_file(str(self._local / name), f"{self._url}/{name}")
                self._uploaded[name] = versions[name]
        for name in self._uploaded.keys() - versions.keys():
            with contextlib.suppress(FileNotFoundError):
                bucket.filesystem().rm_file(f"{self._url}/{name}")
            del self._uploaded[name]
