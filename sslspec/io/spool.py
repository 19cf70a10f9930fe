"""A temporary file for what had to be parsed, unpacked or computed, so that it is done once and memory stays flat."""

import os
import tempfile
import weakref
from typing import IO, Any

import numpy as np

from sslspec.errors import InputError


class Spool:
    """One nameless file. It is made on first use, and goes when its last reader does."""

    def __init__(self) -> None:
        self.size = 0
        self._file: IO[bytes] | None = None

    def append(self, content: np.ndarray | bytes) -> int:
        """Returns the offset in bytes at which `content` starts."""
        offset = self.size
        try:
            file = self._opened()
            file.seek(offset)
            self.size += file.write(content if isinstance(content, bytes) else np.ascontiguousarray(content).data)
            file.flush()
        except OSError as error:
            place = tempfile.gettempdir()
            raise InputError(f"cannot write a temporary file in {place}: {error.strerror}; set TMPDIR") from None
        return offset

    def read(self, offset: int, dtype: Any, count: int) -> np.ndarray:
        """With no file position, which threads and forked workers would share."""
        values = np.empty(count, dtype)
        return values[: os.preadv(self._opened().fileno(), [values], offset) // values.itemsize]

    def _opened(self) -> IO[bytes]:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        return self._file
