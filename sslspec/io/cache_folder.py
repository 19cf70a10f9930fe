"""Where built datasets and compiled programs are kept. Anything in it can be deleted."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("SSLSPEC_CACHE") or platformdirs.user_cache_dir("sslspec")).absolute()


def cache_bytes() -> int:
    return sum(path.stat().st_size for path in cache_folder().rglob("*") if path.is_file())
