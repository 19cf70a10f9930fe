"""The model of SGSSC and its baselines: input scaling, a frozen encoder, standardised features and a probe."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from sslspec.errors import InputError
from sslspec.evaluation.probes import Probes, logits
from sslspec.io.saved_model import SavedModel
from sslspec.models import build_encoder
from sslspec.models.encoder import Encoded
from sslspec.ops.vectors import softmax
from sslspec.runs.classification.recipe import Assessment
from sslspec.training.embedding import Embedder, pooled

_BATCH_SAMPLES = 1 << 15  # a batch holds this many time points, so long signals take no more memory than short ones


class Standardiser(NamedTuple):
    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def of(cls, mean: np.ndarray, deviation: np.ndarray) -> "Standardiser":
        """What does not vary, but for rounding, is only centred."""
        varies = deviation > 1e-6 * np.abs(mean)
        return cls(mean.astype(np.float32), np.where(varies, deviation, 1).astype(np.float32))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean) / self.deviation


def scaled(x: np.ndarray, channels: Standardiser | None) -> np.ndarray:
    """Free signals (n, C, L) of their units. Radio frames, which have no `channels`, each get an RMS of 1."""
    if channels is not None:
        return np.clip(channels(x), -1e4, 1e4)  # a fill value would overflow
    rms = np.sqrt(np.mean(np.square(x, dtype=np.float64), axis=(1, 2), keepdims=True))
    return (x / np.where(rms > 0, rms, 1)).astype(np.float32)


def check_attention(encoded: Encoded) -> None:
    if len({tokens.shape for tokens in encoded.tokens}) != 1:
        raise InputError(
            "the attention probe needs an encoder whose layers all have one shape, as a transformer's do; "
            "set --config.probe.kinds=linear, or finetune"
        )


def all_tokens(encoded: Encoded) -> jax.Array:
    """(B, layers, T, D)"""
    check_attention(encoded)
    return jnp.stack(encoded.tokens, axis=1)


@dataclasses.dataclass(frozen=True, eq=False)
class PaperModel:
    spec: dict[str, Any]  # the encoder's
    variables: dict[str, Any]
    channels: Standardiser | None
    # As after dropout, whole signals are scaled by the share of samples that the encoder was shown in pretraining.
    gain: float
    kind: str = "linear"  # of the probe, and so of the features
    standardiser: Standardiser | None = None
    probes: Probes | None = None  # candidates while they are being compared, and then just one

    def inputs(self, x: np.ndarray) -> np.ndarray:
        return scaled(x, self.channels) * np.float32(self.gain)

    def embed(self, x: np.ndarray) -> np.ndarray:
        return self._encode(x, pooled)

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        return softmax(self.logits(x)[0])

    def assess(self, x: np.ndarray) -> Assessment:
        return Assessment(self.probabilities(x), self.embed(x))

    def logits(self, x: np.ndarray) -> np.ndarray:
        """(M, n, K)"""
        assert self.probes is not None
        parts = np.array_split(x, -(-len(x) // batch_rows(x)))
        return np.concatenate([logits(self.probes, self.features(part)) for part in parts], axis=1)

    def features(self, x: np.ndarray) -> np.ndarray:
        """What the probe reads: (n, D), or for attention (n, layers * T, D)."""
        features = self._encode(x, all_tokens if self.kind == "attention" else pooled)
        features = self.standardiser(features) if self.standardiser else features
        return features.reshape(len(x), -1, features.shape[-1]) if self.kind == "attention" else features

    def for_probe(self, kind: str, sample: np.ndarray) -> "PaperModel":
        """The same encoder, with the features of that kind of probe standardised on `sample`."""
        features = self._encode(sample, all_tokens if kind == "attention" else pooled)
        # The probe adds tokens up, so it is the mean of each layer's tokens that gets a deviation of 1.
        summed = features.mean(2, keepdims=True) if kind == "attention" else features
        standardiser = Standardiser.of(features.mean(0, np.float64), summed.std(0, np.float64))
        return dataclasses.replace(self, kind=kind, standardiser=standardiser, probes=None)

    def save(self) -> SavedModel:
        parts = {"channels": self.channels, "standardiser": self.standardiser}
        arrays = {name: part._asdict() for name, part in parts.items() if part}
        arrays |= {"encoder": self.variables} | ({"probe": dict(self.probes)} if self.probes else {})
        return SavedModel({"encoder": self.spec, "gain": self.gain, "probe": self.kind}, arrays)

    @classmethod
    def restore(cls, saved: SavedModel) -> "PaperModel":
        settings, arrays = saved.settings, saved.arrays
        channels, standardiser = (
            Standardiser(**arrays[n]) if n in arrays else None for n in ("channels", "standardiser")
        )
        encoder = settings["encoder"], arrays["encoder"]
        return cls(*encoder, channels, settings["gain"], settings["probe"], standardiser, arrays.get("probe"))

    def _encode(self, x: np.ndarray, readout: Any) -> np.ndarray:
        if readout not in self._embedders:
            self._embedders[readout] = Embedder(build_encoder(self.spec), self.variables, readout, batch_rows(x))
        return self._embedders[readout](self.inputs(x))

    @functools.cached_property
    def _embedders(self) -> dict[Any, Embedder]:
        return {}


def batch_rows(x: np.ndarray) -> int:
    return int(np.clip(_BATCH_SAMPLES // x.shape[-1], 1, 256))
