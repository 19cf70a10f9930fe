"""Learn a further recording into a model. Every kind and emitter keeps its number, and so its name and its colour."""

import dataclasses
import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from ml_collections import ConfigDict

from sslspec.errors import InputError
from sslspec.explore import recipe
from sslspec.explore.events.learning import BaselineLearner
from sslspec.explore.events.looks import Pace
from sslspec.explore.model import ExploreModel
from sslspec.explore.prediction import predict
from sslspec.io.fingerprint import fingerprint
from sslspec.io.recording import Recording
from sslspec.io.tiles import TileGrid
from sslspec.results.catalogue import Catalogue
from sslspec.results.names import Names
from sslspec.runs.clustering import job, outputs
from sslspec.runs.clustering.collector import catalogue_of_boxes
from sslspec.runs.clustering.recipe import MAX_CLUSTERS, Fitted
from sslspec.runs.config_files import load_config
from sslspec.runs.lifecycle import Outcome, Run
from sslspec.runs.training_context import TrainingContext


def run(earlier: job.Cataloguer, input_path: str, workdir: Path, read_options: Mapping[str, Any]) -> list[str]:
    this_run, data = Run(workdir), {**earlier.read_options, **read_options, "path": input_path}
    config = load_config("explore", {f"data.{key}": value for key, value in data.items()})
    recording, boxes = job.load_data(config)

    def work(context: TrainingContext, folder: Path) -> Outcome:
        cataloguer, catalogue = extend(earlier, config, recording)
        cataloguer.save().write(folder / "model")
        metrics, lines = job.write(folder, cataloguer, catalogue, boxes, Path(input_path).name)
        kinds, emitters = (
            len(vars(cataloguer.names)[key]) - len(vars(earlier.names)[key]) for key in ("name", "emitter_name")
        )
        return Outcome(
            metrics, [f"New kinds: {kinds}. New emitters: {emitters}. All others keep their numbers and names.", *lines]
        )

    return this_run.train(config, fingerprint([recording.fingerprint, earlier.names.model]), work, outputs.redraw)


def extend(earlier: job.Cataloguer, config: ConfigDict, recording: Recording) -> tuple[job.Cataloguer, Catalogue]:
    if not isinstance(earlier.model, ExploreModel):
        raise InputError("this model names only tiles, and cannot be extended; train one with --config=explore")
    services = job.services_of(earlier.services, config.data)
    later, catalogue, _ = job.cataloguer_of(
        recipe, config, recording, _fitted(earlier.model, recording, config.seed), services
    )
    names = _joined(earlier.names, later.names)
    return dataclasses.replace(later, names=names, resolution=earlier.resolution), catalogue


def _fitted(model: ExploreModel, recording: Recording, seed: int) -> Fitted:
    pace, bands = (model.baseline.pace, model.baseline.bands) if model.baseline else (Pace.of(recording.segments), ())
    learner = BaselineLearner(pace, recording.timezone, bands)
    found = predict(model, TileGrid(recording), with_events=False, onlooker=learner)
    # Known channels may have taken all of a new kind's transmissions.
    used = np.union1d(np.arange(model.k), [place.cluster for place in found.places]).astype(int)
    if len(used) > MAX_CLUSTERS:
        raise InputError(f"that would make {len(used):,} kinds, and the limit is {MAX_CLUSTERS:,}; train a new model")
    kept = np.isin(found.kinds, used)
    clusters = np.append(model.clusters, np.searchsorted(used, found.kinds[kept])).astype(int)
    parts = [points for points in (model.exemplars, found.strangers[kept]) if len(points)]
    places = tuple(dataclasses.replace(one, cluster=int(np.searchsorted(used, one.cluster))) for one in found.places)
    first_exemplar = np.array([np.argmax(np.append(clusters, kind) == kind) for kind in range(len(used))])

    def renumbered(part: pl.DataFrame) -> pl.DataFrame:
        cluster = np.searchsorted(used, part["cluster"].to_numpy())
        exemplar = np.where(cluster < model.k, part["exemplar"].to_numpy(), first_exemplar[cluster])
        return part.with_columns(cluster=cluster, exemplar=exemplar)

    table = found.surveyed.table.mapped(renumbered)
    exemplars = np.concatenate(parts or [model.exemplars])
    model = ExploreModel(model.describer, exemplars, clusters, places, learner.baseline(table, places))
    return Fitted(
        model, [], {}, catalogue_of_boxes(found.surveyed._replace(table=table), model.k, model.features, seed)
    )


def _joined(earlier: Names, later: Names) -> Names:
    """The `later` names count only for what is new."""
    names, old = list(earlier.name), len(earlier.name)
    for name in later.name[old:]:
        spellings = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
        names.append(next(spelling for spelling in spellings if spelling not in names))
    return dataclasses.replace(
        earlier,
        name=tuple(names),
        occupied=earlier.occupied + later.occupied[old:],
        found_occupied=earlier.found_occupied + later.found_occupied[old:],
        model="m" + fingerprint([earlier.model, later.model])[:10],
    ).with_emitters(dict(list(enumerate(later.emitter_name))[len(earlier.emitter_name) :]))
