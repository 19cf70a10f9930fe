"""The clustering job as a scikit-learn estimator."""

import dataclasses
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils import Tags, TransformerTags
from sklearn.utils.validation import check_array, check_is_fitted

from sslspec import jobs
from sslspec.activity.scan import scan
from sslspec.errors import InputError
from sslspec.estimators.encoder_access import EncoderAccess
from sslspec.estimators.settings import estimator_config, parameters_of_run
from sslspec.io.bucket import local_run
from sslspec.io.recording import Recording
from sslspec.io.recordings import load_recording, reader_arguments
from sslspec.io.saved_model import SavedModel
from sslspec.io.tiles import TileGrid
from sslspec.results.assignments import Assignments
from sslspec.results.boxes import named_transmissions
from sslspec.results.catalogue import Catalogue
from sslspec.results.emitters import Emitter, named_emitters
from sslspec.results.events import EVENT_COLUMNS, named_events
from sslspec.results.names import Names
from sslspec.results.store import load_store
from sslspec.results.transmissions import TRANSMISSIONS_FILE, TransmissionTable
from sslspec.runs.clustering import job
from sslspec.runs.clustering.outputs import emitters_of
from sslspec.runs.clustering.recipe import BoxModel
from sslspec.runs.training_context import TrainingContext

type RecordingLike = Recording | str | os.PathLike[str] | np.ndarray


class SpectrumClusterer(EncoderAccess, ClusterMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Catalogue a recording: its transmissions, their kinds and emitters, and the tiles that they lie on.

    `X` is a `Recording`, a path, or a waterfall in dB of shape (rows, bins). To scikit-learn the samples are its
    tiles of 128 rows by 128 bins, so arrays have a row per tile, in the order of `assignments.csv`.

    Args:
        n_clusters: idle ones included. None keeps the config's own; with `explore`, the data then chooses.
        config: a packaged config or a path, with an optional `:variant`.
        epochs: the length of training; None keeps the config's own.
        random_state: the seed. The launcher gives the same result from it.
        overrides: any other settings by dotted key, such as `{"train.max_minutes": 1}`.

    Attributes:
        emitters_: with `explore`, a polars DataFrame with the columns of `emitters.csv`.
        transmissions_: likewise, with those of `sslspec export`; times are seconds, from 1970 if they are dated.
        labels_: int (tiles,): each tile's cluster.
        tiles_: each tile's place, as the arrays `row_start`, `time_start`, `freq_low_hz` and so on.
        descriptions_: each cluster's frequencies, bandwidth, timing and level.
        names_: str (clusters,): each cluster's name.

    Example:
        A carrier in bins 40 to 49, and five bursts in bins 200 to 203:

        >>> import numpy as np, sslspec
        >>> power_db = np.random.default_rng(0).normal(-90, 1, (512, 256))
        >>> power_db[:, 40:50] += 20
        >>> power_db[np.arange(512) % 100 >= 90, 200:204] += 15
        >>> clusterer = sslspec.SpectrumClusterer().fit(power_db)
        >>> clusterer.emitters_.select("transmissions", "duty_cycle").rows()
        [(1, 1.0), (5, 0.0977)]
        >>> clusterer.labels_.shape
        (8,)
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        config: str = "explore",
        epochs: int | None = None,
        random_state: int = 0,
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.config = config
        self.epochs = epochs
        self.random_state = random_state
        self.overrides = overrides

    @classmethod
    def from_run(cls, folder: str | os.PathLike[str]) -> Self:
        """The model of a finished run, with the names in its `names.csv`."""
        run = local_run(folder)
        cataloguer, parameters = jobs.load_cataloguer(run), parameters_of_run(run)
        (parameters.get("overrides") or {}).pop("cluster.k", None)
        estimator = cls(cataloguer.model.k, **parameters)
        estimator._adopt(cataloguer)
        if (run / TRANSMISSIONS_FILE).exists():
            store = load_store(run)
            estimator.emitters_, estimator.transmissions_ = _tables(
                store.emitters or [], TransmissionTable.read(run), store.assignments, cataloguer.names
            )
        return estimator

    def fit(self, X: RecordingLike, y: None = None) -> Self:
        """Learn the kinds and emitters of `X`, and what is usual there. `y` is ignored."""
        config = estimator_config(self, self.config, "clustering", self.n_clusters)
        recording = _as_recording(X, config.data.to_dict())
        cataloguer, catalogue, _ = job.learn(
            jobs.clustering_recipe(config.recipe), config, recording, TrainingContext.for_config(config)
        )
        return self._learnt(cataloguer, catalogue)

    def _learnt(self, cataloguer: job.Cataloguer, catalogue: Catalogue) -> Self:
        self._adopt(cataloguer)
        self.labels_, self.descriptions_ = catalogue.cluster, catalogue.descriptions
        self.tiles_ = _places(catalogue.grid.recording)
        if catalogue.transmissions is not None:
            self.emitters_, self.transmissions_ = self._tables_of(catalogue)
        return self

    def catalogue(self, X: RecordingLike) -> "Tables":
        """The `emitters` and `transmissions` of a new recording, like `emitters_` and `transmissions_`."""
        check_is_fitted(self)
        return self._tables_of(self.cataloguer_.catalogue(self._recording(X)))

    def events(self, X: RecordingLike) -> pl.DataFrame:
        """How a new recording differs from the one that was learnt, with the columns of `events.csv`."""
        check_is_fitted(self)
        self.cataloguer_.require_baseline()
        recording = self._recording(X)
        events = self.cataloguer_.catalogue(recording).events or []
        return pl.DataFrame(named_events(events, self.cataloguer_.names, recording.timezone), schema=EVENT_COLUMNS)

    def extend(self, X: RecordingLike) -> Self:
        """Learn a further recording too. Every kind and emitter keeps its number and its name."""
        from sslspec.explore import extension

        check_is_fitted(self)
        config = estimator_config(self, self.config, "clustering", self.n_clusters)
        return self._learnt(*extension.extend(self.cataloguer_, config, self._recording(X)))

    def watch(self, path: str | os.PathLike[str], workdir: str | os.PathLike[str], **options: Any) -> Self:
        """Follow a pipe (`-`), a growing file or a folder until it ends, as `sslspec watch` does.

        Args:
            path: what to follow.
            workdir: the folder for the events and the other outputs.
            **options: the command's flags: `on_event`, `mqtt`, `keep_iq_mb`, `end_after_seconds`, and `learn_minutes`
                to fit on the start of the input. `on_event` may be a function, which gets each event as a dict, on
                another thread.
        """
        from sslspec.watch.job import WatchOptions, watch

        if (settings := WatchOptions(**options)).learn_minutes:
            model = estimator_config(self, self.config, "clustering", self.n_clusters)
        else:
            check_is_fitted(self)
            model = self.cataloguer_
        self._adopt(watch(model, os.fspath(path), Path(workdir), self._given(), settings, {}))
        return self

    def predict(self, X: RecordingLike) -> np.ndarray:
        """int (tiles,): each tile's cluster, or -1 for a tile unlike anything seen in `fit`."""
        check_is_fitted(self)
        return self.cataloguer_.catalogue(self._recording(X)).cluster

    def predict_names(self, X: RecordingLike) -> np.ndarray:
        """str (tiles,): each tile's emitter or cluster by name, or `unknown`."""
        check_is_fitted(self)
        catalogue = self.cataloguer_.catalogue(self._recording(X))
        emitter = catalogue.cover.main["emitter"]
        return self.cataloguer_.names.with_emitters({int(emitter.max()): ""}).of_boxes(catalogue.cluster, emitter)

    def transform(self, X: RecordingLike) -> np.ndarray:
        """float32 (tiles, D): each tile's features, in the space in which the clusters were found."""
        check_is_fitted(self)
        model, grid = self.cataloguer_.model, TileGrid(self._recording(X))
        if isinstance(model, BoxModel):
            return model.features[model.catalogue(grid).cover.main["exemplar"]]
        return np.concatenate([model.assign(scanned).features for scanned in scan(grid.bands())])

    def encoder_input(self, X: RecordingLike) -> np.ndarray:
        """float32 (tiles, 128, 128): the tiles scaled as `encoder_` takes them. Only for a paper's model."""
        return np.concatenate(list(self._tile_inputs(X)))

    def embed(self, X: RecordingLike) -> np.ndarray:
        """float32 (tiles, D): the encoder's pooled vectors. Only for a paper's model."""
        pooled = dataclasses.replace(self._tile_model().features, peaks=False)
        return np.concatenate([pooled(tiles) for tiles in self._tile_inputs(X)])

    def _tables_of(self, catalogue: Catalogue) -> "Tables":
        if catalogue.transmissions is None:
            raise InputError("this model names only tiles; predict(X) gives their clusters")
        emitters = emitters_of(catalogue, self.cataloguer_.services) or []
        return _tables(emitters, catalogue.transmissions, Assignments.of(catalogue, True), self.cataloguer_.names)

    def _tile_inputs(self, X: RecordingLike) -> Iterator[np.ndarray]:
        model = self._tile_model()
        return map(model.inputs, scan(TileGrid(_as_recording(X, self.cataloguer_.read_options)).bands()))

    def _tile_model(self) -> Any:
        check_is_fitted(self)
        if self.cataloguer_.recipe != "paper":
            raise InputError("only a paper's model encodes whole tiles; transform(X) gives this model's features")
        return self.cataloguer_.model

    def _saved(self) -> SavedModel:
        check_is_fitted(self)
        return self.cataloguer_.save()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags = TransformerTags(preserves_dtype=["float32"])
        return tags

    def _recording(self, X: RecordingLike) -> Recording:
        return _as_recording(X, self._given() | self.cataloguer_.read_options)

    def _given(self) -> dict[str, Any]:
        overrides = {key: value for key, value in (self.overrides or {}).items() if key.startswith("data.")}
        return {key.removeprefix("data."): value for key, value in overrides.items()}

    def _adopt(self, cataloguer: job.Cataloguer) -> None:
        self.cataloguer_, self.names_ = cataloguer, np.array(cataloguer.names.name)


class Tables(NamedTuple):
    """The `emitters` and the `transmissions` of a recording, as polars DataFrames."""

    emitters: pl.DataFrame
    transmissions: pl.DataFrame


def _tables(emitters: list[Emitter], table: TransmissionTable, tiles: Assignments, names: Names) -> Tables:
    def frame(columns: Mapping[str, Any]) -> pl.DataFrame:
        lists = {
            key: v.tolist() if isinstance(v, np.ndarray) and v.dtype == object else v for key, v in columns.items()
        }
        return pl.DataFrame(lists, strict=False, nan_to_null=True).drop("segment", strict=False)

    names = names.with_emitters({row["emitter"]: row["listed_as"] for row in emitters})
    parts = [frame(boxes) for boxes in named_transmissions(table, names, tiles.sources, tiles.layout)]
    return Tables(
        frame(named_emitters(emitters, names, tiles.timezone)),
        pl.concat([part for part in parts if len(part)] or parts[:1]),
    )


def _as_recording(X: RecordingLike, data: Mapping[str, Any]) -> Recording:
    if isinstance(X, Recording):
        return X
    if isinstance(X, str | os.PathLike):
        return load_recording(X, **reader_arguments(data))
    return Recording.from_array(check_array(X, dtype=np.float32, ensure_all_finite=False))


def _places(recording: Recording) -> dict[str, np.ndarray]:
    grid = TileGrid(recording)
    names = ("row_start", "row_stop", "bin_start", "bin_stop", "time_start", "time_stop", "freq_low_hz", "freq_high_hz")
    sources = np.array([segment.source for segment in recording.segments], object)[grid.segment]
    return {"source": sources} | {name: getattr(grid, name) for name in names}
