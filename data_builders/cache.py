"""Build a TFDS dataset in the cache once for each fingerprint, and read it back with random access."""

import contextlib
import io
import logging
import shutil
from collections.abc import Iterator
from typing import Any

import filelock
import numpy as np

from sslspec.data_builders.builder import ColumnBuilder, Content
from sslspec.errors import SslspecError
from sslspec.io.cache_folder import cache_folder, check_space
from sslspec.io.examples import ArrayExamples, Examples

_IN_MEMORY_BYTES = 512 << 20
_READ_RECORDS = 1024
_logger = logging.getLogger(__name__)


def built_examples(builder: type[ColumnBuilder], content: Content) -> Examples:
    """The examples of `content`, built unless the cache has them. A small dataset is decoded into memory once."""
    count, record = content.size, content.record
    if not count:
        return ArrayExamples(**_split(np.zeros(0, record)))
    examples = _Records(_built(builder, content), record)
    if count * record.itemsize > _IN_MEMORY_BYTES:
        return examples
    records = np.empty(count, record)
    for start in range(0, count, _READ_RECORDS):
        records[start : start + _READ_RECORDS] = examples.read(np.arange(start, min(start + _READ_RECORDS, count)))
    return ArrayExamples(**_split(records))


class _Records:
    def __init__(self, source: Any, record: np.dtype) -> None:
        self._source, self._record = source, record

    def __len__(self) -> int:
        return len(self._source)

    def read(self, indices: np.ndarray) -> np.ndarray:
        records = np.empty(len(indices), self._record)
        for index, example in enumerate(self._source.__getitems__(indices.tolist())):
            records[index] = tuple(example[column] for column in self._record.names)
        return records

    def take(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        return _split(self.read(indices))


def _built(builder_class: type[ColumnBuilder], content: Content) -> Any:
    datasets = cache_folder() / "datasets"
    datasets.mkdir(parents=True, exist_ok=True)
    name = f"{builder_class.name}/{content.config_name}"
    with filelock.FileLock(datasets / f"{name.replace('/', '_')}.lock"), _quiet():
        builder = builder_class(content=content, data_dir=datasets)
        if not _is_whole(builder, content.size):
            shutil.rmtree(builder.data_path.parent, ignore_errors=True)
            size = check_space(content.size * content.record.itemsize, "the dataset")
            _logger.info("Building the dataset %s, of up to %s, in %s.", name, size, datasets)
            builder = builder_class(content=content, data_dir=datasets)
            builder.download_and_prepare()
            if not _is_whole(builder, content.size):
                raise SslspecError(
                    f"the dataset in {builder.data_path} came out short; did the input change meanwhile?"
                )
        else:
            _logger.info("Reading the dataset %s in %s.", name, datasets)
    return builder.as_data_source("train")


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """TFDS warns of every custom dataset, and announces a download that does not take place."""
    logger = logging.getLogger("absl")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logger.setLevel(level)


def _is_whole(builder: ColumnBuilder, count: int) -> bool:
    if not builder.is_prepared() or "train" not in builder.info.splits:
        return False
    split = builder.info.splits["train"]
    size = sum(path.stat().length for path in split.filepaths if path.exists())
    return split.num_examples == count and size == split.num_bytes


def _split(records: np.ndarray) -> dict[str, np.ndarray]:
    return {column: records[column] for column in records.dtype.names or ()}
