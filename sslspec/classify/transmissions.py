"""The `classify` recipe's part for the transmissions of IQ recordings. It runs on NumPy alone."""

import logging
from collections.abc import Callable

import numpy as np
from ml_collections import ConfigDict

from sslspec.classify.feature_space import Blocks
from sslspec.classify.linear import Learner, fit_ridge
from sslspec.classify.modality import Labelled
from sslspec.features.descriptors import unpacked
from sslspec.features.encoder.describe import TransmissionEncoder
from sslspec.io.saved_model import SavedModel
from sslspec.io.signals import Signals
from sslspec.ops.vectors import softmax, unit_length
from sslspec.runs.training_context import TrainingContext
from sslspec.weights import shipped

_MODULATION_WEIGHT = 0.3
_DURATION_WEIGHT = 0.5
_LOG_DURATIONS = np.arange(np.log(1e-5), np.log(100), 0.1)  # the centres of its code, a tenth apart, in seconds
_PENALTY = 0.3
_SCALE = 13.0  # of the scores, where the calibration starts from
_logger = logging.getLogger(__name__)


class Transmissions:
    """The encoder's embedding, which is alike for a protocol at any rate, tuning and level; modulation; duration."""

    whitening = 1.0
    propagates = False
    doubt = 0.0
    familiar_radius: float | None = 0.8  # the encoder was trained to keep a protocol within it

    def __init__(self, saved: SavedModel) -> None:
        self._encoder, self.block_weights = TransmissionEncoder(saved), list[float]()

    @staticmethod
    def fit_encoder(config: ConfigDict, sample: Signals, context: TrainingContext) -> SavedModel:
        encoder = shipped("transmissions")
        if context.pretrained:
            if context.pretrained.settings.get("encoder", {}).get("name") == encoder.settings["encoder"]["name"]:
                encoder = context.pretrained
            else:
                _logger.info("%s holds no encoder of transmissions, so the shipped one is used.", config.pretrained)
        settings = {name: encoder.settings[name] for name in ("encoder", "identity")}
        return SavedModel(settings, {"encoder": encoder.arrays["encoder"]})

    def features(self, x: np.ndarray) -> Blocks:
        duration_s, shape, rhythm = unpacked(x[:, 0])
        outputs = self._encoder.outputs(shape, rhythm)
        modulation = _MODULATION_WEIGHT * np.sqrt(softmax(outputs.modulation))
        parts = outputs.embedding, modulation, _DURATION_WEIGHT * _duration_code(duration_s)
        return Blocks([], np.concatenate(parts, axis=1, dtype=np.float32), outputs.embedding)

    def learner(self, labelled: Labelled, embed: Callable[[np.ndarray], np.ndarray], seed: int) -> Learner:
        def learn(shown: np.ndarray) -> np.ndarray:
            return _SCALE * fit_ridge(labelled.features[shown], labelled.targets[shown], _PENALTY)

        return learn


def _duration_code(duration_s: np.ndarray) -> np.ndarray:
    """Unit vectors that overlap for durations within about 15%. They tell apart sensors that share their pulses."""
    steps = (np.log(np.maximum(duration_s, 1e-30))[:, None] - _LOG_DURATIONS) / np.diff(_LOG_DURATIONS[:2])
    return unit_length(np.exp(-(steps**2) / 2))
