"""Say what transmissions are, with NumPy alone."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sslspec.features.encoder.inputs import network_inputs
from sslspec.features.encoder.modulations import modulation_text
from sslspec.features.encoder.network import Outputs, forward
from sslspec.features.encoder.rhythm import ENVELOPE_SPECTRUM
from sslspec.io.saved_model import SavedModel
from sslspec.ops.vectors import softmax, unit_length
from sslspec.weights import shipped

_CLOCKED = ("FSK", "PSK", "QAM", "OOK NRZ", "OOK Manchester")


class Heard(Protocol):
    """One transmission, roughly tuned: a tracker's `Baseband`, or the simulator's `Hearing`."""

    @property
    def samples(self) -> np.ndarray: ...

    @property
    def rate_hz(self) -> float: ...

    @property
    def noise_power(self) -> float: ...


class Descriptions(NamedTuple):
    embedding: np.ndarray  # float32 (n, D) of length 1; cosines are near 1 within a protocol
    envelope_spectrum: np.ndarray  # float32 (n, BINS) of length 1, as measured
    chances: np.ndarray  # float32 (n, len(MODULATIONS)), each row summing to 1
    modulation: list[str]  # such as "4FSK", or only "FSK"; empty where unsure
    symbol_rate_hz: np.ndarray  # (n,) NaN where no clock was found


@dataclasses.dataclass(frozen=True)
class TransmissionEncoder:
    """A model stores `saved` whole, so that later weights never change its answers."""

    saved: SavedModel = dataclasses.field(default_factory=lambda: shipped("transmissions"))

    @property
    def identity(self) -> str:
        return self.saved.settings["identity"]

    def describe(self, basebands: Sequence[Heard]) -> Descriptions:
        """Of one transmission or more. Each is described alone: the rest of the batch plays no part."""
        rows = [self._describe(baseband) for baseband in basebands]
        *vectors, modulation, symbol_rate_hz = zip(*rows, strict=True)
        embedding, spectrum, chances = map(np.stack, vectors)
        return Descriptions(embedding, unit_length(spectrum), chances, list(modulation), np.array(symbol_rate_hz))

    def outputs(self, shape: np.ndarray, rhythm: np.ndarray) -> Outputs:
        variables, spec = self.saved.arrays["encoder"], self.saved.settings["encoder"]

        def dense(name: str, x: np.ndarray, outputs: int) -> np.ndarray:
            return x @ variables["params"][name]["kernel"] + variables["params"][name]["bias"]

        return forward(dense, variables["constants"]["scales"], shape, rhythm, spec["width"], spec["channels"])

    def _describe(self, baseband: Heard) -> tuple[np.ndarray, np.ndarray, np.ndarray, str, float]:
        inputs = network_inputs(baseband.samples, baseband.rate_hz, baseband.noise_power)
        outputs = self.outputs(inputs.shape[None], inputs.rhythm[None])
        chances = softmax(outputs.modulation[0])
        modulation = modulation_text(chances)
        rate = inputs.lines.symbol_rate(softmax(outputs.clock[0])) if modulation.endswith(_CLOCKED) else np.nan
        return outputs.embedding[0], inputs.rhythm[:, ENVELOPE_SPECTRUM], chances, modulation, rate * baseband.rate_hz
