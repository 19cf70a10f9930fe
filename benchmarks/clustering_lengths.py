"""Train one of the clustering paper's models once, and score it after several numbers of epochs, then at several k.

    python -m benchmarks.clustering_lengths deepcluster_rn:paper --epochs 0 20 200 --k 10 23 \\
        --set data.path=RECORDING data.labels=BOXES seed=0

It prints a line of JSON for each score, and last the mean loss of every epoch. Training keeps `cluster.k`.
"""

import argparse
import json
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

import sslspec
from sslspec.io.recording import Recording
from sslspec.io.saved_model import SavedModel
from sslspec.io.tiles import TileGrid
from sslspec.methods import build_method
from sslspec.models import build_encoder
from sslspec.papers.deepcluster import recipe
from sslspec.runs.clustering import job
from sslspec.runs.clustering.recipe import training_depends_on_k
from sslspec.runs.clustering.scores import evaluate
from sslspec.runs.config_files import load_config
from sslspec.runs.training_context import TrainingContext
from sslspec.training.loop import Trainer
from sslspec.training.settings import TrainSettings

SCORES = ("named_accuracy", "detection_f1", "silhouette", "davies_bouldin", "hopkins")


def encoders(config: ConfigDict, recording: Recording, losses: list[float]) -> Iterator[tuple[int, dict[str, Any]]]:
    """The encoder's variables at the start and after each epoch, whose mean loss is added to `losses`."""
    spec = config.method.to_dict()
    if training_depends_on_k(config):
        spec |= {"k": config.cluster.k, "components": config.cluster.components}
    method = build_method(spec, build_encoder(config.model.to_dict()))
    tiles, _ = recipe.scaled_tiles(config, TileGrid(recording))
    trainer, pending = Trainer(method, tiles, TrainSettings(**config.train), config.seed, None), []

    def variables() -> dict[str, Any]:
        return {name: part["encoder"] for name, part in trainer.state.variables.items() if "encoder" in part}

    trainer.start(pretrained=None)
    yield 0, variables()
    for metrics in trainer.launch_steps():
        pending.append(metrics["loss"])
        if trainer.step % trainer.steps_per_epoch == 0:
            losses.append(round(float(np.hstack(jax.device_get(pending)).mean()), 5))
            pending.clear()
            yield len(losses), variables()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("config")
    parser.add_argument("--epochs", type=int, nargs="+", default=[0, 5, 20, 50, 100, 200])
    parser.add_argument("--k", type=int, nargs="+", default=[23], help="of the final clustering, at the last length")
    parser.add_argument("--set", nargs="*", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    sslspec.tune_process()
    overrides = dict(setting.partition("=")[::2] for setting in arguments.set)
    config = load_config(arguments.config, overrides | {"train.epochs": max(arguments.epochs)})
    (recording, boxes), losses = job.load_data(config), []
    for epoch, variables in encoders(config, recording, losses):
        for k in arguments.k if epoch == max(arguments.epochs) else [config.cluster.k] * (epoch in arguments.epochs):
            trained = SavedModel({"encoder": config.model.to_dict()}, {"encoder": jax.device_get(variables)})
            final = load_config(arguments.config, overrides | {"train.epochs": 0, "cluster.k": k})
            cataloguer, catalogue, _ = job.learn(recipe, final, recording, TrainingContext(pretrained=trained))
            metrics = evaluate(catalogue, cataloguer.names, False, boxes)
            scores = {name: round(metrics[name], 3) for name in SCORES if name in metrics}
            print(json.dumps({"epochs": epoch, "k": k, **scores}), flush=True)
    print(json.dumps({"losses": losses}))


if __name__ == "__main__":
    main()
