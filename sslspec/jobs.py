"""Which code a config or a stored model stands for. Each is imported only when it is asked for."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ml_collections import ConfigDict

from sslspec.errors import InputError
from sslspec.io.saved_model import SavedModel
from sslspec.runs.folder import read_record

if TYPE_CHECKING:
    from sslspec.runs.classification.classifier import Classifier
    from sslspec.runs.classification.recipe import ClassificationRecipe
    from sslspec.runs.clustering.job import Cataloguer
    from sslspec.runs.clustering.recipe import ClusteringRecipe


def clustering_recipe(name: str) -> "ClusteringRecipe":
    if name == "explore":
        from sslspec.explore import recipe as explore

        return explore
    if name == "paper":
        from sslspec.papers.deepcluster import recipe as deepcluster

        return deepcluster
    raise InputError(f"there is no clustering recipe {name!r}; choose from paper, explore")


def classification_recipe(name: str) -> "ClassificationRecipe":
    if name == "classify":
        from sslspec.classify import recipe as classify

        return classify
    if name == "paper":
        from sslspec.papers.sgssc import recipe as sgssc

        return sgssc
    raise InputError(f"there is no classification recipe {name!r}; choose from paper, classify")


def run(config: ConfigDict, workdir: Path, encoders: Path | None = None) -> list[str]:
    """Train into `workdir`, and return the lines to end with. Clustering runs may share a folder of `encoders`."""
    if config.job == "encoder":
        from sslspec.pretrain import job as pretraining

        return pretraining.run(config, workdir)
    if _is_clustering(config.job):
        from sslspec.runs.clustering import job as clustering

        return clustering.run(clustering_recipe(config.recipe), config, workdir, encoders)
    from sslspec.runs.classification import job as classification

    return classification.run(classification_recipe(config.recipe), config, workdir)


def prepare(config: ConfigDict) -> list[str]:
    if _is_clustering(config.job):
        from sslspec.runs.clustering import job as clustering

        return clustering.prepare(clustering_recipe(config.recipe), config)
    from sslspec.runs.classification import job as classification

    return classification.prepare(classification_recipe(config.recipe), config)


def predict(model_dir: Path, input_path: str, workdir: Path, read_options: Mapping[str, Any]) -> list[str]:
    if _is_clustering((saved := SavedModel.read(model_dir)).settings["job"]):
        from sslspec.runs.clustering import job as clustering

        return clustering.predict(_cataloguer(saved, model_dir), model_dir, input_path, workdir, read_options)
    from sslspec.runs.classification import job as classification

    return classification.predict(_classifier(saved), model_dir, input_path, workdir, read_options)


def extend(model_dir: Path, input_path: str, workdir: Path, read_options: Mapping[str, Any]) -> list[str]:
    from sslspec.explore import extension

    return extension.run(load_cataloguer(model_dir), input_path, workdir, read_options)


def redraw(workdir: Path) -> list[str]:
    if _is_clustering(read_record(workdir)["config"]["job"]):
        from sslspec.runs.clustering import outputs as clustering

        return clustering.redraw(workdir)
    from sslspec.runs.classification import outputs as classification

    return classification.redraw(workdir)


def load_cataloguer(run: Path) -> "Cataloguer":
    """The model of a clustering run, with the names as they stand in its folder now."""
    return _cataloguer(_saved_model(run, "clustering"), run)


def load_classifier(run: Path) -> "Classifier":
    return _classifier(_saved_model(run, "classification"))


def _cataloguer(saved: SavedModel, run: Path) -> "Cataloguer":
    from sslspec.runs.clustering.job import Cataloguer

    return Cataloguer.restore(saved, clustering_recipe(saved.settings["recipe"]).restore).with_names_in(run)


def _classifier(saved: SavedModel) -> "Classifier":
    from sslspec.runs.classification.classifier import Classifier

    return Classifier.restore(saved, classification_recipe(saved.settings["recipe"]).restore)


def _saved_model(run: Path, job: str) -> SavedModel:
    saved = SavedModel.read(run)
    if saved.settings["job"] != job:
        wanted = "recordings" if job == "clustering" else "signals"
        raise InputError(f"{run} holds a {saved.settings['job']} model, not one for {wanted}")
    return saved


def _is_clustering(job: str) -> bool:
    if job == "encoder":
        raise InputError(
            "that run or config is only an encoder's; train with it, or start from it by --config.pretrained"
        )
    if job not in ("clustering", "classification"):
        raise InputError(f"there is no job {job!r}; choose from clustering, classification")
    return job == "clustering"
