"""The `classify` recipe's part for radio frames: what it pretrains on, its features and its classifier."""

import dataclasses
import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

from sslspec.classify.feature_space import Blocks
from sslspec.classify.linear import Learner, fit_logistic, scores
from sslspec.classify.modality import Labelled
from sslspec.classify.pretraining import pretrain_encoder
from sslspec.errors import InputError
from sslspec.io.array_conversion import UNKNOWN
from sslspec.io.examples import Examples
from sslspec.io.saved_model import SavedModel
from sslspec.io.signals import Signals
from sslspec.models import build_encoder
from sslspec.models.pulse_timing import PulseTiming
from sslspec.ops.radio_statistics import LONG_FRAME, WINDOW, window_length
from sslspec.ops.vectors import softmax
from sslspec.runs.classification.rows import batch_size, map_signals, sample_rows
from sslspec.runs.training_context import TrainingContext
from sslspec.simulate.assorted import assorted_frames
from sslspec.training.embedding import Embedder
from sslspec.weights import shipped

_LONGEST_PRETRAINED = 4096  # samples of a frame that pretraining reads
_FEWEST_SIMULATED = 1000
_COPIES = 2000  # noisy ones, of all labelled frames together
_UNLABELLED = 8000
_STUDENT_PENALTY = 2e-5
_SHARPENINGS = (2.0, 1.3)  # of the pseudo-labels, in each round of self-training
_POOLED_AND_LOGITS = operator.attrgetter("pooled", "logits")


class _Balance(NamedTuple):
    family_weight: float
    teacher_penalty: float


def _balance(length: int) -> _Balance:
    """The classes of long frames are often devices that share a family, so there the family counts for less."""
    return _Balance(1.0, 0.04) if length >= LONG_FRAME else _Balance(2.5, 0.12)


class RadioFrames:
    """The encoder's output, and for long frames their pulse timing."""

    whitening = 1.0
    propagates = False
    familiar_radius: float | None = None
    doubt = 0.45  # a frame of noise scores weakly for some class by chance

    def __init__(self, saved: SavedModel) -> None:
        length, encoder = saved.settings["length"], build_encoder(saved.settings["encoder"])
        self._encode = Embedder(
            encoder, saved.arrays["encoder"], _POOLED_AND_LOGITS, batch_size(length), one_shape=True
        )
        self._timing = [Embedder(PulseTiming(), {}, batch_size=batch_size(length))] * (length >= LONG_FRAME)
        self._balance = _balance(length)
        self.block_weights = [1.0] * (1 + len(self._timing))

    @staticmethod
    def fit_encoder(config: ConfigDict, sample: Signals, context: TrainingContext) -> SavedModel:
        if config.iq.simulated_frames < _FEWEST_SIMULATED:
            raise InputError(
                f"iq.simulated_frames must be at least {_FEWEST_SIMULATED}; to learn from no simulated frames, "
                "set iq.method.simulation_weight=0"
            )

        start = shipped("frames")
        if context.pretrained is None and _starts_from(start, config):
            if not (config.train.steps or config.train.epochs):
                settings = {name: start.settings[name] for name in ("encoder", "identity")}
                return SavedModel(settings, {"encoder": start.arrays["encoder"]})
            context = dataclasses.replace(context, pretrained=start)

        def examples(frames: Examples, visits: int) -> Examples:
            return _PairedFrames.draw(sample, frames, max(min(config.iq.simulated_frames, visits), 1), config.seed)

        return pretrain_encoder(config, sample, examples, context)

    def features(self, x: np.ndarray) -> Blocks:
        pooled, logits = self._encode(x)
        # Probabilities form tight clusters, in which one label goes far further than in the features beneath them.
        families = self._balance.family_weight * np.sqrt(softmax(logits))
        return Blocks([pooled, *(embed(x) for embed in self._timing)], families)

    def learner(self, labelled: Labelled, embed: Callable[[np.ndarray], np.ndarray], seed: int) -> Learner:
        """A teacher learns from the labelled frames and noisy copies of them; a student then from the others.

        The student sees those under added noise, and must say what the teacher said of them as they were. It so learns
        from thousands of frames what each class looks like when it is faint.
        """
        signals, rows, features, targets = labelled
        rng, penalty = np.random.default_rng(seed), self._balance.teacher_penalty

        def noisy(of: np.ndarray, lowest_db: float, highest_db: float) -> np.ndarray:
            return map_signals(lambda x: embed(_with_noise(rng, x, lowest_db, highest_db)), signals, of)

        copies = len(sample_rows(signals, np.arange(_COPIES), _COPIES, seed))
        copied = np.resize(rng.permutation(len(rows)), copies)
        origin = np.concatenate([np.arange(len(rows)), copied])
        known = np.concatenate([features, noisy(rows[copied], -5, 25)])
        # The label of a frame that is all noise says nothing about what its class looks like.
        known_targets = (targets * map_signals(structure, signals, rows)[:, None] / np.sqrt(targets.sum(0)))[origin]
        unlabelled = sample_rows(signals, np.flatnonzero(signals.label == UNKNOWN), _UNLABELLED, seed)
        if self_trains := len(unlabelled) > len(rows):
            plain = map_signals(embed, signals, unlabelled)
            everything = np.concatenate([known, plain, noisy(unlabelled, -16, 10)])

        def learn(shown: np.ndarray) -> np.ndarray:
            kept = shown[origin]
            classifier = fit_logistic(known[kept], known_targets[kept], penalty / shown.sum(), 40)
            given = known_targets * kept[:, None] * float(0.02 * np.sqrt(shown.sum()) / known_targets[kept].sum())
            for sharpening in _SHARPENINGS if self_trains else ():
                pseudo_labels = softmax(sharpening * scores(plain, classifier))
                pseudo_labels *= pseudo_labels.max(1, keepdims=True) ** 2
                soft_targets = np.concatenate([given * pseudo_labels.sum(), 0.3 * pseudo_labels, pseudo_labels])
                classifier = fit_logistic(everything, soft_targets, _STUDENT_PENALTY, 25, classifier)
            return 0.8 * classifier  # where the calibration usually ends up, so it starts from there

        return learn


def _starts_from(encoder: SavedModel, config: ConfigDict) -> bool:
    """The shipped encoder has learnt from simulated frames, and has one size."""
    same_size = build_encoder(encoder.settings["encoder"]) == build_encoder(config.iq.model.to_dict())
    return config.iq.shipped and config.iq.method.get("simulation_weight", 0) > 0 and same_size


def structure(x: np.ndarray) -> np.ndarray:
    """How surely each frame (n, 2, L) holds more than white noise, from 0.1 to 1, by the flatness of its spectrum."""
    size = min(x.shape[-1], WINDOW)
    x = _unit_power(x)[..., : x.shape[-1] // size * size].reshape(len(x), 2, -1, size)
    spectra = np.abs(np.fft.fft(x[:, 0] + 1j * x[:, 1])) ** 2 + 1e-3
    unevenness = np.log(spectra.mean(-1)) - np.log(spectra).mean(-1) - np.euler_gamma  # 0 for noise
    return np.clip(2 * unevenness.max(-1), 0.1, 1)


@dataclasses.dataclass(frozen=True, eq=False)
class _PairedFrames:
    """Each example pairs a simulated frame with one of the user's."""

    frames: Examples
    rows: np.ndarray
    simulated: dict[str, np.ndarray]

    @classmethod
    def draw(cls, sample: Signals, frames: Examples, count: int, seed: int) -> "_PairedFrames":
        """Frames that are only noise are drawn seldom."""
        chance = map_signals(structure, sample).astype(float) ** 2
        rows = np.random.default_rng(seed).choice(len(sample), count, p=chance / chance.sum())
        z, family, made_with = assorted_frames(count, window_length(sample.x.shape[-1]), seed)
        return cls(frames, rows, {"simulated": np.stack([z.real, z.imag], 1), "family": family, "settings": made_with})

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        x = self.frames.take(self.rows[indices])["x"][..., :_LONGEST_PRETRAINED]
        return {"x": x} | {name: column[indices] for name, column in self.simulated.items()}


def _unit_power(x: np.ndarray) -> np.ndarray:
    rms = np.sqrt(2 * np.square(x, dtype=float).mean((1, 2), keepdims=True))
    return (x / np.maximum(rms, 1e-300)).astype(np.float32)


def _with_noise(rng: np.random.Generator, x: np.ndarray, lowest_db: float, highest_db: float) -> np.ndarray:
    level = 10 ** (-rng.uniform(lowest_db, highest_db, (len(x), 1, 1)) / 20) * 0.5**0.5
    return _unit_power(x) + level.astype(np.float32) * rng.standard_normal(x.shape, np.float32)
