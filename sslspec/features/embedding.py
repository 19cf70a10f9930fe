"""Transmissions in IQ, as the pretrained encoder describes them."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from sslspec.activity.transmission import Transmission
from sslspec.features.describer import Described
from sslspec.features.encoder.describe import TransmissionEncoder
from sslspec.io.saved_model import SavedModel

_KIND_DISTANCE = 0.85  # between points of length 1
# The network learns to overlook small differences of timing, by which the envelope's harmonics part similar sensors.
_SPECTRUM_SHARE = 0.25


@dataclasses.dataclass(frozen=True)
class Embedding:
    encoder: TransmissionEncoder = dataclasses.field(default_factory=TransmissionEncoder)

    needs_samples = True
    familiar_distance = 0.55
    finest_distance = 0.52

    def describe(self, transmissions: Sequence[Transmission]) -> Described:
        said = self.encoder.describe([found.baseband for found in transmissions if found.baseband])
        known_rate = [bool(found.segment.samples and found.segment.samples.rate_hz) for found in transmissions]
        parts = said.embedding * (1 - _SPECTRUM_SHARE) ** 0.5, said.envelope_spectrum * _SPECTRUM_SHARE**0.5
        return Described(
            np.hstack(parts) / _KIND_DISTANCE, said.modulation, np.where(known_rate, said.symbol_rate_hz, np.nan)
        )

    def save(self) -> SavedModel:
        saved = self.encoder.saved
        settings = {"describer": "embedding", **{key: saved.settings[key] for key in ("encoder", "identity")}}
        return SavedModel(settings, {"encoder": saved.arrays["encoder"]})
