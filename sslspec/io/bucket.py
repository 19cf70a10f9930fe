"""Files on Google Cloud Storage, through fsspec. Readers seek and map their files, so they get local copies.

fsspec's own caches name a copy by a hash, and readers go by a file's name and its neighbours.
"""

import contextlib
import fnmatch
import glob
import itertools
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import Any

import filelock

from sslspec.errors import InputError, SslspecError
from sslspec.io.cache_folder import cache_folder, check_space

type Objects = Mapping[str, Mapping[str, Any]]  # fsspec's details of each, by its name within a folder

SCHEME = "gs://"
_TRANSFERS_AT_ONCE = 8

_logger = logging.getLogger(__name__)


def in_bucket(location: str | os.PathLike[str]) -> bool:
    text = os.fspath(location)
    if "://" in text and not text.startswith(SCHEME):
        raise InputError(f"{text} is neither a local path nor on {SCHEME}; copy it here, or mount its storage")
    return text.startswith(SCHEME)


def local_input(location: str | os.PathLike[str]) -> Path:
    """A file, a folder or a glob as a local one. What lies in a bucket is first brought up to date in the cache."""
    if not in_bucket(location):
        return Path(location).expanduser()
    url = os.fspath(location)
    key = _key(url)
    fixed = PurePosixPath(*itertools.takewhile(lambda part: not glob.has_magic(part), key.parts))
    with errors(url):
        if fixed != key:  # fnmatch's * crosses folders, so this may copy more than the glob takes, but never less
            pattern = str(key.relative_to(fixed)).replace("**/", "*") + "*"
            found = _refresh(fixed, lambda name: fnmatch.fnmatchcase(name, pattern))
        elif filesystem().isdir(url):
            found = _refresh(key, lambda name: True)
        else:  # SigMF keeps a recording in two files of one stem
            stem = f"{key.stem}." if key.suffix.startswith(".sigmf-") else None
            found = _refresh(key.parent, lambda name: name.startswith(stem) if stem else name == key.name, key.stem)
    if not found:
        raise InputError(f"{url} does not exist, or these credentials may not list it")
    return _copies() / key


def local_run(location: str | os.PathLike[str]) -> Path:
    """A run's folder or its `model/` as a local one. Of a run in a bucket, only what `predict` needs is copied."""
    if not in_bucket(location):
        return Path(location).expanduser()
    key = _key(os.fspath(location))
    with errors(os.fspath(location)):
        key = key.parent if filesystem().exists(f"{key}/model.npz") else key
        _refresh(key, lambda name: name.startswith("model/") or name == "config.json" or name.endswith("names.csv"))
    return _copies() / key


def with_urls(text: str) -> str:
    """`text` with the path of each copy in the cache turned back into the URL of its original."""
    return text.replace(f"{_copies()}/", SCHEME)


def filesystem() -> Any:
    import fsspec

    return fsspec.filesystem("gs", use_listings_cache=False)  # other machines change a bucket


def list_objects(url: str, prefix: str = "") -> Objects:
    """The objects below the folder `url` whose names start with `prefix`."""
    folder = f"{_key(url)}/"
    found = filesystem().find(folder, detail=True, prefix=prefix)
    named = {path.removeprefix(folder): details for path, details in found.items() if path.startswith(folder)}
    # An object may have any name. One that ends in / stands for a folder, and ".." must not lead out of the local one.
    return {name: details for name, details in named.items() if not {"", ".", ".."} & set(name.split("/"))}


def download(objects: Objects, local: Path) -> None:
    """Copy each whole or not at all. A copy gets its object's time, by which it is known to be up to date."""

    def copy(name: str) -> None:
        details, path = objects[name], local / name
        partial = path.with_name(f".{path.name}.partial")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            # In one stream: ranges would end at the stored size, and an object with gzip encoding arrives larger.
            filesystem().get_file(details["name"], str(partial), concurrency=1)
            os.utime(partial, ns=(_written_ns(details),) * 2)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    with ThreadPoolExecutor(_TRANSFERS_AT_ONCE) as pool:
        list(pool.map(copy, objects))


@contextlib.contextmanager
def errors(url: str) -> Iterator[None]:
    """Turn any error into one line about `url`."""
    try:
        yield
    except SslspecError:
        raise
    except Exception as error:  # the clients for storage, credentials and HTTP each have errors of their own
        cause = (str(error).splitlines() or [""])[0][:200]
        raise SslspecError(f"cannot use {url}: {type(error).__name__}: {cause}") from error


def _key(url: str) -> PurePosixPath:
    key = PurePosixPath(url.removeprefix(SCHEME))
    if ".." in key.parts or not key.parts or key.is_absolute():
        raise InputError(f"{url} is no place in a bucket; write it as {SCHEME}bucket/folder")
    return key


def _copies() -> Path:
    return cache_folder() / "buckets"


def _written_ns(details: Mapping[str, Any]) -> int:
    return round(details["mtime"].timestamp() * 1000) * 10**6  # the service counts milliseconds


def _refresh(key: PurePosixPath, wanted: Callable[[str], bool], prefix: str = "") -> int:
    """Make the wanted files in the cache equal those of the bucket's folder `key`, and count them."""
    url, local = f"{SCHEME}{key}", _copies() / key
    _copies().mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(_copies() / ".lock"):
        objects = {name: details for name, details in list_objects(url, prefix).items() if wanted(name)}
        held = {str(path.relative_to(local)): path.stat().st_mtime_ns for path in local.rglob("*") if path.is_file()}
        for name in filter(wanted, held.keys() - objects.keys()):
            (local / name).unlink()
        if changed := {name: details for name, details in objects.items() if held.get(name) != _written_ns(details)}:
            size = check_space(sum(details["size"] for details in changed.values()), f"a copy of {url}")
            _logger.info("Copying %s from %s into %s.", size, url, cache_folder())
            download(changed, local)
    return len(objects)
