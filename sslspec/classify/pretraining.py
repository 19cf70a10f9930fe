"""Pretrain the `classify` recipe's encoder, for as long as the config asks."""

import dataclasses
from collections.abc import Callable

import numpy as np
from ml_collections import ConfigDict

from sslspec.io.examples import Examples
from sslspec.io.saved_model import SavedModel
from sslspec.io.signals import Signals
from sslspec.runs.training_context import TrainingContext
from sslspec.training.settings import TrainSettings


def pretraining_settings(config: ConfigDict, sample: Signals) -> TrainSettings:
    """What `train` leaves unset is as the section for that kind of signal has it."""
    defaults = {key: config[sample.kind][key] for key in ("steps", "batch_size") if config.train[key] is None}
    return TrainSettings(**config.train.to_dict() | defaults)


def pretrain_encoder(
    config: ConfigDict, sample: Signals, examples: Callable[[Examples, int], Examples], context: TrainingContext
) -> SavedModel:
    """`examples(rows, visits)` makes of the sample's dataset what the loop reads, `visits` examples in all."""
    from sslspec.data_builders.signals import signal_examples
    from sslspec.runs.pretraining import pretrain

    own, wanted = config[sample.kind], pretraining_settings(config, sample)
    steps_per_epoch = -(-len(sample) // wanted.batch_size)
    steps = wanted.total_steps(steps_per_epoch)
    # Epochs count the user's rows, and what the loop reads may have another length.
    train = dataclasses.asdict(wanted) | {"epochs": None, "steps": steps, "max_epochs": steps}
    _, trained = pretrain(
        ConfigDict({"seed": config.seed, "model": own.model, "method": own.method, "train": train}),
        examples(signal_examples(sample), steps * wanted.batch_size),
        context,
    )
    summary = trained.summary | {"epochs": round(trained.summary["steps"] / steps_per_epoch, 2)}
    curves = {name: np.array([point[name] for point in trained.history]) for name in next(iter(trained.history), ())}
    return SavedModel(
        {"encoder": own.model.to_dict(), "pretraining": summary},
        {"encoder": trained.encoder_variables, "curves": curves},
    )
