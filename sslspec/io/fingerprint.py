"""Short digests that change whenever a file or a setting does."""

import contextlib
import hashlib
import json
import os
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any

_LARGE_BYTES = 1 << 24
_begun: dict[Path, Future[bytes]] = {}


def fingerprint(settings: Any, files: Iterable[Path] = ()) -> str:
    """Digest JSON-like `settings` and the content of `files`. Sizes and times of change would miss an edit in place."""
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode())
    for path in files:
        digest.update(_begun.pop(path).result() if path in _begun else _digest(path))
    return digest.hexdigest()[:20]


@contextlib.contextmanager
def digesting(name: str) -> Iterator[None]:
    """If it names a large file, begin its digest now, on the core that is idle while libraries load."""
    if os.path.isfile(name) and (path := Path(name)).stat().st_size > _LARGE_BYTES:  # noqa: PTH113
        _begun[path] = digest = Future[bytes]()

        def work() -> None:
            try:
                digest.set_result(_digest(path))
            except OSError as error:
                digest.set_exception(error)

        threading.Thread(target=work, daemon=True).start()  # a pool's thread would delay the exit after a refusal
    try:
        yield
    finally:
        _begun.clear()


def _digest(path: Path) -> bytes:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(_LARGE_BYTES):  # after each block a thread waits its turn in the interpreter
            digest.update(block)
    return digest.digest()
