"""What the TFDS builders share: typed features, shards written in one pass, and a config named after the content."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import tensorflow_datasets as tfds
from numpy.typing import DTypeLike

from sslspec.errors import InputError
from sslspec.io.fingerprint import fingerprint

Columns = Mapping[str, tuple[tuple[int, ...], DTypeLike]]  # the shape and type of each in one example
Batches = Iterable[Mapping[str, np.ndarray]]

_SHARD_BYTES = 128 << 20  # TFDS holds a whole shard in memory while it writes it
_SHARD_RECORDS = 100_000


class Content(NamedTuple):
    fingerprint: str  # changes with whatever the examples depend on
    size: int  # in examples
    columns: Columns
    batches: Callable[[], Batches]  # called only for a build

    @property
    def record(self) -> np.dtype:
        return np.dtype([(column, dtype, tuple(shape)) for column, (shape, dtype) in self.columns.items()])

    @property
    def config_name(self) -> str:
        """TFDS reuses a built dataset whatever has changed, so its config is named after all that it depends on."""
        return fingerprint([self.fingerprint, self.size, self.record.descr])


class _LocalInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """TFDS would look for this dataset in its public bucket, and leave a temporary folder behind each time."""


class ColumnBuilder(tfds.core.ShardBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """One split, `train`, with a tensor for each column. `GeneratorBasedBuilder` would shuffle, through TensorFlow."""

    VERSION = tfds.core.Version("2.0.0")

    def __init__(
        self, content: Content, *, config: str | None = None, file_format: Any = "array_record", **tfds_options: Any
    ) -> None:
        if config not in (None, content.config_name):
            raise InputError(f"{self.name}/{config} has not been built in this data_dir")
        self._content = content
        named = tfds.core.BuilderConfig(name=content.config_name, description="A digest of the sources and settings.")
        super().__init__(config=named, file_format=file_format, **tfds_options)

    def download_and_prepare(self, *, download_config: Any = None, **options: Any) -> None:
        """Never asks TFDS's public bucket, which holds none of these datasets."""
        local = (download_config or tfds.download.DownloadConfig()).replace(try_download_gcs=False)
        super().download_and_prepare(download_config=local, **options)

    def _info(self) -> tfds.core.DatasetInfo:
        # Without an encoding, TFDS stores every integer as int64 and every float as float32, too coarse for a time.
        features = {
            column: tfds.features.Tensor(shape=shape, dtype=np.dtype(dtype).type, encoding="bytes")
            for column, (shape, dtype) in self._content.columns.items()
        }
        return _LocalInfo(builder=self, description=self.__doc__, features=tfds.features.FeaturesDict(features))

    def _shard_iterators_per_split(self, dl_manager: Any) -> dict[str, list[Callable[[], Iterator[Any]]]]:
        # Shards are written one after the other, so they can share one pass over the source.
        examples = enumerate(self._examples())
        per_shard = min(_SHARD_RECORDS, max(1, _SHARD_BYTES // self._content.record.itemsize))
        return {"train": [lambda: itertools.islice(examples, per_shard)] * math.ceil(self._content.size / per_shard)}

    def _examples(self) -> Iterator[dict[str, np.ndarray]]:
        for batch in self._content.batches():
            typed = {column: np.asarray(batch[column], dtype) for column, (_, dtype) in self._content.columns.items()}
            yield from (dict(zip(typed, values, strict=True)) for values in zip(*typed.values(), strict=True))
