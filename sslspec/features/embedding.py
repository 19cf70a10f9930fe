"""Transmissions in IQ, as the pretrained encoder describes them."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from sslspec.activity.transmission import Transmission
from sslspec.features.describer import Described
from sslspec.features.encoder.describe import Descriptions, TransmissionEncoder
from sslspec.io.saved_model import SavedModel

_KIND_DISTANCE = 0.85  # between points of length 1
# The network learns to overlook small differences of timing, by which the envelope's harmonics part similar sensors.
_SPECTRUM_SHARE = 0.25
_ABOVE_DISTORTION_DB = 10.0  # what is fainter while the receiver clips may be its own product, and is given no name


@dataclasses.dataclass(frozen=True)
class Embedding:
    encoder: TransmissionEncoder = dataclasses.field(default_factory=TransmissionEncoder)

    needs_samples = True
    familiar_distance = 0.49
    finest_distance = 0.46

    def describe(self, transmissions: Sequence[Transmission]) -> Described:
        said = self.encoder.describe([found.baseband for found in transmissions if found.baseband])
        known_rate = np.array([bool(one.segment.samples and one.segment.samples.rate_hz) for one in transmissions])
        trusted = np.array([not one.clipped or one.snr_db >= _ABOVE_DISTORTION_DB for one in transmissions])
        modulation = np.where(trusted, said.modulation, "").tolist()
        return Described(points_of(said), modulation, np.where(known_rate & trusted, said.symbol_rate_hz, np.nan))

    def save(self) -> SavedModel:
        saved = self.encoder.saved
        settings = {"describer": "embedding", **{key: saved.settings[key] for key in ("encoder", "identity")}}
        return SavedModel(settings, {"encoder": saved.arrays["encoder"]})


def points_of(said: Descriptions) -> np.ndarray:
    """(n, D), in which two kinds lie more than 1 apart."""
    learnt, spectrum = said.embedding * (1 - _SPECTRUM_SHARE) ** 0.5, said.envelope_spectrum * _SPECTRUM_SHARE**0.5
    return np.hstack([learnt, spectrum]) / _KIND_DISTANCE
