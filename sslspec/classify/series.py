"""The `classify` recipe's part for series other than radio: what it pretrains on, its features and its classifier."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from sslspec.classify.feature_space import SHAPING_ROWS, Blocks
from sslspec.classify.linear import Learner, fit_ridge
from sslspec.classify.modality import Labelled
from sslspec.classify.pretraining import pretrain_encoder, pretraining_settings
from sslspec.io.examples import Examples, ExampleView
from sslspec.io.saved_model import SavedModel
from sslspec.io.signals import Signals
from sslspec.models import build_encoder
from sslspec.models.kernel_bank import KernelBank, draw_bank
from sslspec.runs.classification.rows import batch_size, sample_rows
from sslspec.runs.training_context import TrainingContext
from sslspec.training.embedding import Embedder

_MOST_CHANNELS = 16
_THRESHOLD_VALUES = 1 << 17  # that the kernels' thresholds are drawn from
_PENALTY = 0.15
_RARITY = 0.35  # 0 would give the likeliest class, 1 the best mean recall
_TOKENS = operator.attrgetter("tokens")


class Series:
    """The kernel bank's three blocks, quantiles of the series and of its parts, and a CNN if one is pretrained."""

    whitening = 0.01
    propagates = True
    familiar_radius: float | None = None
    doubt = 0.0

    def __init__(self, saved: SavedModel) -> None:
        self._constants, batch = saved.arrays["constants"], batch_size(saved.settings["length"])
        self._learnt = []
        if "encoder" in saved.settings:
            self._learnt = [
                Embedder(build_encoder(saved.settings["encoder"]), saved.arrays["encoder"], batch_size=batch)
            ]
        self._bank = Embedder(KernelBank(), self._constants["kernels"], _TOKENS, batch_size=min(batch, 64))
        self.block_weights = [1.0] * len(self._learnt) + [3.0, 1.0, 1.0, 1.0, 1.0]

    @staticmethod
    def fit_encoder(config: ConfigDict, sample: Signals, context: TrainingContext) -> SavedModel:
        rows = sample_rows(sample, np.arange(len(sample)), SHAPING_ROWS, config.seed)
        constants = _fit_constants(sample.x[rows], np.random.default_rng(config.seed))

        inherited = context.pretrained is not None and "encoder" in context.pretrained.settings
        if not inherited and not pretraining_settings(config, sample).total_steps(1):
            return SavedModel({}, {"constants": constants})

        def examples(series: Examples, visits: int) -> Examples:
            return ExampleView(series, transform=lambda batch: {"x": _standardised(batch["x"], constants)})

        saved = pretrain_encoder(config, sample, examples, context)
        return SavedModel(saved.settings, saved.arrays | {"constants": constants})

    def features(self, x: np.ndarray) -> Blocks:
        x = _standardised(x, self._constants)
        blocks = *(embed(x) for embed in self._learnt), *self._bank(x), *_quantiles(x)
        return Blocks([block.reshape(len(x), -1) for block in blocks], np.zeros((len(x), 0), np.float32))

    def learner(self, labelled: Labelled, embed: Callable[[np.ndarray], np.ndarray], seed: int) -> Learner:
        """Ridge regression, which leans towards the rare classes. The unlabelled rows have shaped its features."""
        features, targets = labelled.features, labelled.targets

        def learn(shown: np.ndarray) -> np.ndarray:
            class_weight = (np.maximum(targets[shown].sum(0), 1) / shown.sum() * targets.shape[1]) ** -_RARITY
            # A sure answer then has 98%, however many classes there are: the calibration starts from there.
            scale = (4 + np.log(targets.shape[1] - 1)) * class_weight
            return fit_ridge(features[shown], targets[shown], _PENALTY) * scale.astype(np.float32)

        return learn


def _fit_constants(x: np.ndarray, rng: np.random.Generator) -> dict[str, Any]:
    """From a sample of rows: each channel's level and spread, a mix down to 16 channels, and the kernel bank."""
    channels, spread = x.shape[1], x.std((0, 2), dtype=float)[:, None]
    constants = {
        "level": x.mean((0, 2), dtype=float)[:, None],
        "spread": np.where(spread > 0, spread, 1),
        "mix": np.eye(channels, dtype=np.float32),
    }
    if channels > _MOST_CHANNELS:
        flat = np.concatenate(_standardised(x, constants), axis=1)
        variance, axes = np.linalg.eigh(flat @ flat.T / flat.shape[1])
        constants["mix"] = axes[:, -_MOST_CHANNELS:].T / np.sqrt(variance[-_MOST_CHANNELS:].mean() + 1e-6)
    few = rng.permutation(x)[: np.clip(_THRESHOLD_VALUES // x[0].size, 32, 128)]
    return constants | {"kernels": draw_bank(_standardised(few, constants), rng)}


def _standardised(x: np.ndarray, constants: dict[str, Any]) -> np.ndarray:
    return constants["mix"] @ np.clip((x - constants["level"]) / constants["spread"], -1e4, 1e4).astype(np.float32)


def _quantiles(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the series, its first two differences and its spectrum: overall, and in halves down to sixteenths.

    The second follows QUANT (Dempster et al. 2024). Unlike the kernels, it knows where in the series things happen.
    """
    slope = np.diff(x, prepend=x[..., :1])
    views = x, slope, np.diff(slope, prepend=slope[..., :1])
    overall = [_spaced(view, 9) for view in (*views, x - x.mean(-1, keepdims=True))]
    local = []
    for view in (*views, np.abs(np.fft.rfft(x))):
        for parts in (1, 2, 4, 8, 16):
            for part in np.array_split(view, min(parts, view.shape[-1]), axis=-1):
                local.append(_spaced(part, int(np.clip(part.shape[-1] // 6, 1, 32 // parts))))
                local[-1][..., 1::2] -= part.mean(-1, keepdims=True)
    return np.concatenate(overall, axis=-1), np.concatenate(local, axis=-1)


def _spaced(values: np.ndarray, count: int) -> np.ndarray:
    return np.sort(values)[..., ((np.arange(count) + 0.5) / count * values.shape[-1]).astype(int)]
