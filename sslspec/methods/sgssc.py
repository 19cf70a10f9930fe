"""SGSSC: predict a signal's spectrum from a masked copy of it.

"Predicting Spectral Information for Self-Supervised Signal Classification", IJCAI 2025, doi 10.24963/ijcai.2025/752,
sections 3.1 and 3.2. The paper does not describe its prediction head; docs/sgssc.md lists the choices made here.
"""

import flax.linen as nn
import jax

from sslspec.errors import InputError
from sslspec.methods.method import Batch, Method, Metrics
from sslspec.models.transformer import Linear
from sslspec.ops.spectra import magnitudes, mask_time_points, spectrum

_MAX_HEAD_WEIGHTS = 1 << 27


class Sgssc(Method):
    mask_ratio: float = 0.7  # the share of time points that are masked
    target: str = "complex"  # the spectrum to predict: `complex` as in the paper, or `magnitude`

    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        true, predicted = self.spectra(batch["x"])
        return ((predicted - true) ** 2).mean(), {}

    @nn.compact
    def spectra(self, x: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The spectrum of signals (B, C, L), and its prediction from a masked copy; both (B, L, parts)."""
        if not 0 <= self.mask_ratio < 1:
            raise InputError(f"method.mask_ratio is {self.mask_ratio}, and must be at least 0 and below 1")
        if self.target not in ("complex", "magnitude"):
            raise InputError(f"method.target is {self.target!r}; choose from complex, magnitude")
        true = spectrum(x) if self.target == "complex" else magnitudes(spectrum(x))
        tokens = self.encoder(mask_time_points(self.make_rng("views"), x, self.mask_ratio), train=True).tokens[-1]
        # Every bin depends on every sample, so the head reads all tokens side by side.
        features, outputs = nn.LayerNorm()(tokens).reshape(len(x), -1), true[0].size
        if features.shape[1] * outputs > _MAX_HEAD_WEIGHTS:
            raise InputError(
                f"SGSSC's head would need {features.shape[1] * outputs:,} weights for signals of shape {x.shape[1:]}, "
                f"past the limit of {_MAX_HEAD_WEIGHTS:,}; raise --config.model.patch, or use shorter signals"
            )
        return true, Linear(outputs, nn.initializers.zeros, name="head")(features).reshape(true.shape)
