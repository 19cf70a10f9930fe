"""From the simulator, and any unlabelled recordings, to a run whose `model/` holds an encoder."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from sslspec.errors import InputError
from sslspec.io.examples import ArrayExamples, Examples
from sslspec.io.saved_model import SavedModel
from sslspec.pretrain.transmissions import transmission_examples
from sslspec.runs.lifecycle import Outcome, Run
from sslspec.runs.pretraining import pretrain, pretrained_variables
from sslspec.runs.training_context import TrainingContext
from sslspec.weights import identity, shipped


def run(config: ConfigDict, workdir: Path) -> list[str]:
    this_run = Run(workdir)
    if config.data.simulated < config.train.batch_size:
        raise InputError(f"data.simulated must be at least a batch, which is {config.train.batch_size}")
    fingerprint, examples = _frames(config) if config.recipe == "frames" else transmission_examples(config)

    def work(context: TrainingContext, folder: Path) -> Outcome:
        if config.shipped and context.pretrained is None:
            context = dataclasses.replace(context, pretrained=shipped(config.recipe))
        pretrained_variables(config.model.to_dict(), context)  # refuse the wrong encoder before minutes of simulating
        _, trained = pretrain(config, examples(), context)
        model = SavedModel(
            {"job": config.job, "encoder": config.model.to_dict()}, {"encoder": trained.encoder_variables}
        )
        model.settings["identity"] = identity(config.recipe, model)
        model.write(folder / "model")
        metrics = trained.summary | {"identity": model.settings["identity"], "last": trained.history[-1:]}
        return Outcome(metrics, [f"Trained {metrics['identity']}. Start from it with --config.pretrained={workdir}"])

    return this_run.train(config, fingerprint, work, lambda workdir: [])


def _frames(config: ConfigDict) -> tuple[str, Callable[[], Examples]]:
    from sslspec.ops.radio_statistics import WINDOW
    from sslspec.simulate.assorted import assorted_frames

    if config.data.path:
        raise InputError("encoder:frames learns from the simulator alone; give your own frames to --config=classify")

    def examples() -> Examples:
        z, family, settings = assorted_frames(config.data.simulated, WINDOW, config.seed)
        return ArrayExamples(simulated=np.stack([z.real, z.imag], 1), family=family, settings=settings)

    return "simulated", examples
