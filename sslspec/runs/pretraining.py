"""From a config to a trained encoder: the step that every recipe shares."""

from ml_collections import ConfigDict

from sslspec.errors import InputError
from sslspec.io.atomic import plain
from sslspec.io.examples import Examples
from sslspec.methods import build_method
from sslspec.models import build_encoder
from sslspec.models.encoder import Encoder
from sslspec.runs.training_context import TrainingContext
from sslspec.training.loop import Trained, train
from sslspec.training.settings import TrainSettings


def pretrain(config: ConfigDict, examples: Examples, context: TrainingContext) -> tuple[Encoder, Trained]:
    """Train `config.model` by `config.method` for the length of `config.train`."""
    spec = config.model.to_dict()
    encoder = build_encoder(spec)
    trained = train(
        build_method(config.method.to_dict(), encoder),
        examples,
        TrainSettings(**config.train),
        seed=config.seed,
        folder=context.training_folder,
        pretrained=pretrained_variables(spec, context),
    )
    return encoder, trained


def pretrained_variables(spec: dict, context: TrainingContext) -> dict | None:
    """The variables of `--config.pretrained`, if it is given and holds the encoder that `spec` describes."""
    if context.pretrained is None:
        return None
    saved = context.pretrained.settings.get("encoder")
    if saved is None:
        raise InputError("the pretrained run has no encoder")
    if build_encoder(saved) != build_encoder(spec):  # either may leave out settings that are at their defaults
        raise InputError(f"the pretrained run has the encoder {saved}, and this config needs {plain(spec)}")
    return context.pretrained.arrays["encoder"]
