"""What the `classify` recipe asks of its part for each kind of signal."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from ml_collections import ConfigDict

from sslspec.classify.feature_space import Blocks
from sslspec.classify.linear import Learner
from sslspec.io.saved_model import SavedModel
from sslspec.io.signals import Signals
from sslspec.runs.training_context import TrainingContext


class Labelled(NamedTuple):
    """The n rows that a classifier is fitted on."""

    signals: Signals  # all of them, with a label or without
    rows: np.ndarray  # (n,) into `signals`
    features: np.ndarray  # (n, D)
    targets: np.ndarray  # one-hot (n, K)


class Modality(Protocol):
    """The features and the classifier of one kind of signal. It is built from what `fit_encoder` gave."""

    block_weights: list[float]  # each raw block's share of the variance
    whitening: float  # see `Projection.fit`
    propagates: bool  # whether rows get the mean of their `Neighbourhood`
    doubt: float  # see `to_probabilities`
    familiar_radius: float | None  # see `Assessment`

    def __init__(self, saved: SavedModel) -> None: ...

    @staticmethod
    def fit_encoder(config: ConfigDict, sample: Signals, context: TrainingContext) -> SavedModel:
        """Learn, without reading a label, all that `features` needs."""

    def features(self, x: np.ndarray) -> Blocks: ...

    def learner(self, labelled: Labelled, embed: Callable[[np.ndarray], np.ndarray], seed: int) -> Learner:
        """`embed` gives the features of further signals, in the form of `labelled.features`."""
