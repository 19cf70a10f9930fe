"""The clustering job: from a recording to a model, a table of tiles and a report."""

import dataclasses
import hashlib
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

from ml_collections import ConfigDict

from sslspec.errors import InputError
from sslspec.io.box_files import load_boxes
from sslspec.io.boxes import Boxes
from sslspec.io.fingerprint import fingerprint
from sslspec.io.recording import Recording
from sslspec.io.recordings import load_recording, reader_arguments
from sslspec.io.saved_model import SavedModel
from sslspec.io.tiles import TileGrid
from sslspec.results.catalogue import Catalogue
from sslspec.results.live import LIVE_FILE, load_live
from sslspec.results.names import Names, names_in
from sslspec.results.services import Services
from sslspec.runs.clustering import outputs
from sslspec.runs.clustering.collector import catalogue_of_tiles
from sslspec.runs.clustering.recipe import (
    MAX_CLUSTERS,
    BoxModel,
    ClusteringRecipe,
    Fitted,
    TileModel,
    training_depends_on_k,
)
from sslspec.runs.clustering.resolution import note_other_resolution, resolution_of
from sslspec.runs.clustering.scores import clusterability_scores, evaluate
from sslspec.runs.lifecycle import Outcome, Run, title_of
from sslspec.runs.training_context import TrainingContext

_logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Cataloguer:
    """A fitted recipe with its clusters' names: all that is needed to catalogue another recording."""

    recipe: str
    restore_model: Callable[[SavedModel], TileModel | BoxModel]
    model: TileModel | BoxModel
    names: Names
    read_options: dict[str, Any]  # those that a new recording must share with the one that was learnt from
    resolution: dict[str, float]
    services: Services

    def save(self) -> SavedModel:
        saved = self.model.save()
        settings = {
            "job": "clustering",
            "recipe": self.recipe,
            "names": self.names.to_json(),
            "read": self.read_options,
            "resolution": self.resolution,
            "services": dataclasses.asdict(self.services),
        }
        return SavedModel(saved.settings | settings, saved.arrays)

    @classmethod
    def restore(cls, saved: SavedModel, restore_model: Callable[[SavedModel], TileModel | BoxModel]) -> "Cataloguer":
        settings = saved.settings
        names = Names.from_json(settings["names"])
        return cls(
            settings["recipe"],
            restore_model,
            restore_model(saved),
            names,
            settings["read"],
            settings["resolution"],
            Services(**settings.get("services", {})),
        )

    def with_names_in(self, run: Path) -> "Cataloguer":
        """With the names as they stand now in the tables of a run, or of the run around a `model/`."""
        folder, count = run if (run / "model").is_dir() else run.resolve().parent, len(self.names.emitter_name)
        # A watch that learnt this model lists the emitters that it has heard since, too.
        names = names_in(folder, load_live(folder).names if (folder / LIVE_FILE).exists() else self.names)
        own = {"emitter_name": names.emitter_name[:count], "emitter_occupied": names.emitter_occupied[:count]}
        return dataclasses.replace(self, names=dataclasses.replace(names, **own))  # type: ignore[arg-type]

    def require_baseline(self) -> None:
        if getattr(self.model, "baseline", None) is None:
            raise InputError("this model has no baseline, so it gives no events; train one with --config=explore")

    def __reduce__(self) -> tuple[Any, ...]:
        # A model holds compiled functions and device arrays, and its saved form does not.
        return Cataloguer.restore, (self.save(), self.restore_model)

    def catalogue(self, recording: Recording) -> Catalogue:
        if isinstance(self.model, BoxModel):
            return self.model.catalogue(TileGrid(recording))
        note_other_resolution(self.resolution, recording)
        return catalogue_of_tiles(self.model, TileGrid(recording), seed=0, mark_unknown=True)


def learn(
    recipe: ClusteringRecipe, config: ConfigDict, recording: Recording, context: TrainingContext
) -> tuple[Cataloguer, Catalogue, Fitted]:
    """Fit the config's recipe, and catalogue the recording that it learnt from."""
    if not 0 <= config.cluster.k <= MAX_CLUSTERS:
        raise InputError(f"cluster.k is {config.cluster.k}, and the limits are 0 and {MAX_CLUSTERS}")
    services = services_of(Services(), config.data)
    return cataloguer_of(recipe, config, recording, recipe.fit(config, TileGrid(recording), context), services)


def cataloguer_of(
    recipe: ClusteringRecipe, config: ConfigDict, recording: Recording, fitted: Fitted, services: Services
) -> tuple[Cataloguer, Catalogue, Fitted]:
    catalogue = fitted.catalogue or catalogue_of_tiles(
        cast(TileModel, fitted.model), TileGrid(recording), config.seed, mark_unknown=False
    )
    samples = next((segment.samples for segment in recording.segments if segment.samples), None)
    read_options = {key: config.data[key] for key in ("timezone", "level_offset_db", "ppm")}
    if samples and recording.fft_size:
        read_options |= {"fft_size": recording.fft_size, "average": samples.per_row // recording.fft_size}
    # The letter keeps a spreadsheet from taking it for a number.
    model = (
        "m" + fingerprint([recording.fingerprint, catalogue.k, hashlib.sha256(catalogue.cluster.data).hexdigest()])[:10]
    )
    names = outputs.automatic_names(catalogue, services, model)
    return (
        Cataloguer(
            config.recipe, recipe.restore, fitted.model, names, read_options, resolution_of(recording), services
        ),
        catalogue,
        fitted,
    )


def load_data(config: ConfigDict) -> tuple[Recording, Boxes | None]:
    """The config's recording, and the boxes to evaluate against."""
    if config.data.path:
        return _read(config.data.path, config.data.to_dict())
    from sslspec.simulate.waterfall import simulate_waterfall

    if config.data.labels:
        raise InputError("--config.data.labels needs the recording that it describes, in --config.data.path")
    _logger.info("No --config.data.path is given, so the data is a simulated 868 MHz band.")
    return simulate_waterfall(config.data.simulated_rows, config.seed)


def prepare(recipe: ClusteringRecipe, config: ConfigDict) -> list[str]:
    grid = TileGrid(load_data(config)[0])
    recipe.prepare(config, grid)
    return [f"The dataset for {len(grid):,} tiles is ready."]


def run(recipe: ClusteringRecipe, config: ConfigDict, workdir: Path, encoders: Path | None = None) -> list[str]:
    """Train into `workdir`. Runs with one `encoders` folder train an encoder that does not depend on k only once."""
    this_run = Run(workdir)
    recording, boxes = load_data(config)

    def work(context: TrainingContext, folder: Path) -> Outcome:
        if encoders and not training_depends_on_k(config):
            settings = [config.to_dict() | {"cluster": None}, recording.fingerprint]
            context = dataclasses.replace(context, training_folder=encoders / fingerprint(settings))
        cataloguer, catalogue, fitted = learn(recipe, config, recording, context)
        cataloguer.save().write(folder / "model")
        title = title_of(config.data.path) or "A simulated 868 MHz band"
        return write(folder, cataloguer, catalogue, boxes, title, fitted)

    return this_run.train(config, recording.fingerprint, work, outputs.redraw)


def predict(
    cataloguer: Cataloguer, model_dir: Path, input_path: str, workdir: Path, read_options: Mapping[str, Any]
) -> list[str]:
    this_run = Run(workdir)
    data = {**cataloguer.read_options, **read_options, "path": input_path}
    recording, boxes = _read(input_path, data)
    cataloguer = dataclasses.replace(cataloguer, services=services_of(cataloguer.services, data))

    def work() -> Outcome:
        catalogue = cataloguer.catalogue(recording)
        metrics, lines = write(workdir, cataloguer, catalogue, boxes, title_of(input_path))
        if catalogue.events is None and cataloguer.recipe == "explore":
            lines.insert(
                0, "This model is of format 1, which has no baseline, so it gives no events. Train it again for those."
            )
        return Outcome(metrics, lines)

    return this_run.predict("clustering", model_dir, data, recording.fingerprint, work)


def _read(path: str, data: Mapping[str, Any]) -> tuple[Recording, Boxes | None]:
    recording = load_recording(path, **reader_arguments(data))
    return recording, load_boxes(data["labels"], recording) if data.get("labels") else None


def services_of(earlier: Services, data: Mapping[str, Any]) -> Services:
    return earlier.with_files(data.get("band_plan", ""), data.get("known_frequencies", ""))


def write(
    folder: Path,
    cataloguer: Cataloguer,
    catalogue: Catalogue,
    boxes: Boxes | None,
    title: str,
    fitted: Fitted | None = None,
) -> Outcome:
    names, per_tile = cataloguer.names, cataloguer.model.occupancy_per_tile
    metrics = evaluate(catalogue, names, per_tile, boxes) | (
        clusterability_scores(catalogue) | fitted.metrics if fitted else {}
    )
    history = fitted.history if fitted else []
    return Outcome(
        metrics, outputs.write(folder, catalogue, names, per_tile, history, metrics, title, cataloguer.services)
    )
