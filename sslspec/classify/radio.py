"""The `classify` recipe's part for radio frames: what it pretrains on, its features and its classifier."""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from sslspec.classify.feature_space import Blocks
from sslspec.classify.linear import Learner, fit_logistic, scores
from sslspec.errors import InputError
from sslspec.io.array_conversion import UNKNOWN
from sslspec.io.examples import Examples
from sslspec.io.signals import Signals
from sslspec.models.encoder import Encoder
from sslspec.models.pulse_timing import PulseTiming
from sslspec.ops.radio_statistics import LONG_FRAME, WINDOW, window_length
from sslspec.ops.vectors import softmax
from sslspec.runs.classification.rows import map_signals, sample_rows
from sslspec.simulate.assorted import assorted_frames
from sslspec.training.embedding import Embedder

WHITENING = 1.0
NEIGHBOURHOOD = False
DOUBT = 0.45  # a frame of noise scores weakly for some class by chance
_LONGEST_PRACTICE = 4096  # samples of a frame that pretraining reads
_FEWEST_SIMULATED = 1000
_COPIES = 2000  # noisy ones, of all labelled frames together
_UNLABELLED = 8000
_STUDENT_PENALTY = 2e-5
_SHARPENINGS = (2.0, 1.3)  # of the guesses, in each round of teaching
_POOLED_AND_LOGITS = operator.attrgetter("pooled", "logits")


class _Balance(NamedTuple):
    family_weight: float
    teacher_penalty: float


def _balance(length: int) -> _Balance:
    """The classes of long frames are often devices that share a family, so there the family counts for less."""
    return _Balance(1.0, 0.04) if length >= LONG_FRAME else _Balance(2.5, 0.12)


class Features:
    """The encoder's output, and for long frames their pulse timing."""

    def __init__(self, encoder: Encoder, variables: Any, constants: dict[str, Any], length: int, batch: int) -> None:
        self._encode = Embedder(encoder, variables, _POOLED_AND_LOGITS, batch)
        self._timing = [Embedder(PulseTiming(), {}, batch_size=batch)] * (length >= LONG_FRAME)
        self.weights = [1.0] * (1 + len(self._timing))
        self._family_weight = _balance(length).family_weight

    def __call__(self, x: np.ndarray) -> Blocks:
        pooled, logits = self._encode(x)
        # Probabilities form tight clusters, in which one label goes far further than in the features beneath them.
        likeness = self._family_weight * np.sqrt(softmax(logits))
        return Blocks([pooled, *(embed(x) for embed in self._timing)], likeness)


def fit_constants(x: np.ndarray, rng: np.random.Generator) -> dict[str, Any]:
    """Every frame is scaled by itself, so the data sets nothing."""
    return {}


def structure(x: np.ndarray) -> np.ndarray:
    """How surely each frame (n, 2, L) holds more than white noise, from 0.1 to 1, by the flatness of its spectrum."""
    size = min(x.shape[-1], WINDOW)
    x = _unit_power(x)[..., : x.shape[-1] // size * size].reshape(len(x), 2, -1, size)
    spectra = np.abs(np.fft.fft(x[:, 0] + 1j * x[:, 1])) ** 2 + 1e-3
    unevenness = np.log(spectra.mean(-1)) - np.log(spectra).mean(-1) - np.euler_gamma  # 0 for noise
    return np.clip(2 * unevenness.max(-1), 0.1, 1)


@dataclasses.dataclass(frozen=True, eq=False)
class _Practice:
    """Each example pairs a simulated frame with one of the user's."""

    frames: Examples
    rows: np.ndarray
    simulated: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        x = self.frames.take(self.rows[indices])["x"][..., :_LONGEST_PRACTICE]
        return {"x": x} | {name: column[indices] for name, column in self.simulated.items()}


def practice(
    settings: ConfigDict, sample: Signals, frames: Examples, constants: dict[str, Any], visits: int, seed: int
) -> Examples:
    """What pretraining reads `visits` times in all. Frames that are only noise are drawn seldom."""
    if settings.simulated_frames < _FEWEST_SIMULATED:
        raise InputError(
            f"iq.simulated_frames must be at least {_FEWEST_SIMULATED}; to learn from no simulated frames, "
            "set iq.method.simulation_weight=0"
        )
    count, chance = max(min(settings.simulated_frames, visits), 1), map_signals(structure, sample).astype(float) ** 2
    rows = np.random.default_rng(seed).choice(len(sample), count, p=chance / chance.sum())
    z, family, made_with = assorted_frames(count, window_length(sample.x.shape[-1]), seed)
    return _Practice(
        frames, rows, {"simulated": np.stack([z.real, z.imag], 1), "family": family, "settings": made_with}
    )


def learner(
    embed: Callable[[np.ndarray], np.ndarray],
    signals: Signals,
    rows: np.ndarray,
    features: np.ndarray,
    targets: np.ndarray,
    seed: int,
) -> Learner:
    """A teacher learns from the labelled `rows` and noisy copies of them; a student then from the unlabelled frames.

    The student sees those under added noise, and must say what the teacher said of them as they were. It so learns
    from thousands of frames what each class looks like when it is faint.
    """
    rng, penalty = np.random.default_rng(seed), _balance(signals.x.shape[-1]).teacher_penalty

    def noisy(of: np.ndarray, lowest_db: float, highest_db: float) -> np.ndarray:
        return map_signals(lambda x: embed(_with_noise(rng, x, lowest_db, highest_db)), signals, of)

    copies = len(sample_rows(signals, np.arange(_COPIES), _COPIES, seed))
    copied = np.resize(rng.permutation(len(rows)), copies)
    origin = np.concatenate([np.arange(len(rows)), copied])
    known = np.concatenate([features, noisy(rows[copied], -5, 25)])
    # The label of a frame that is all noise says nothing about what its class looks like.
    known_targets = (targets * map_signals(structure, signals, rows)[:, None] / np.sqrt(targets.sum(0)))[origin]
    unlabelled = sample_rows(signals, np.flatnonzero(signals.label == UNKNOWN), _UNLABELLED, seed)
    if taught := len(unlabelled) > len(rows):
        plain = map_signals(embed, signals, unlabelled)
        everything = np.concatenate([known, plain, noisy(unlabelled, -16, 10)])

    def learn(shown: np.ndarray) -> np.ndarray:
        kept = shown[origin]
        classifier = fit_logistic(known[kept], known_targets[kept], penalty / shown.sum(), 40)
        given = known_targets * kept[:, None] * float(0.02 * np.sqrt(shown.sum()) / known_targets[kept].sum())
        for sharpening in _SHARPENINGS if taught else ():
            guessed = softmax(sharpening * scores(plain, classifier))
            guessed *= guessed.max(1, keepdims=True) ** 2
            lesson = np.concatenate([given * guessed.sum(), 0.3 * guessed, guessed])
            classifier = fit_logistic(everything, lesson, _STUDENT_PENALTY, 25, classifier)
        return 0.8 * classifier  # where the calibration usually ends up, so it starts from there

    return learn


def _unit_power(x: np.ndarray) -> np.ndarray:
    rms = np.sqrt(2 * np.square(x, dtype=float).mean((1, 2), keepdims=True))
    return (x / np.maximum(rms, 1e-300)).astype(np.float32)


def _with_noise(rng: np.random.Generator, x: np.ndarray, lowest_db: float, highest_db: float) -> np.ndarray:
    level = 10 ** (-rng.uniform(lowest_db, highest_db, (len(x), 1, 1)) / 20) * 0.5**0.5
    return _unit_power(x) + level.astype(np.float32) * rng.standard_normal(x.shape, np.float32)
