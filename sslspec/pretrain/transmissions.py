"""The pairs of transmissions that the encoder learns from."""

from collections.abc import Callable, Sequence

import numpy as np
from ml_collections import ConfigDict
from tqdm import trange

from sslspec.features.encoder import clock
from sslspec.features.encoder.inputs import network_inputs
from sslspec.features.encoder.network import MODULATIONS
from sslspec.features.encoder.rhythm import place_of
from sslspec.io.examples import ArrayExamples, Examples
from sslspec.simulate.protocols.hearings import Hearing, any_protocol, hear

type Pair = dict[str, np.ndarray]


def transmission_examples(config: ConfigDict) -> tuple[str, Callable[[], Examples]]:
    def examples() -> Examples:
        pairs = [simulated_pair(config.seed, n) for n in trange(config.data.simulated, desc="Simulating", disable=None)]
        return ArrayExamples(**{name: np.stack([pair[name] for pair in pairs]) for name in pairs[0]})

    return "simulated", examples


def simulated_pair(seed: int, number: int) -> Pair:
    rng = np.random.default_rng([seed, number])
    protocol = any_protocol(rng)
    scheme, modulation = protocol.scheme, list(MODULATIONS).index(protocol.scheme.modulation)
    # What is said on a voice channel changes all the time, so there only the modulation makes the kind.
    kind = -1 - modulation if protocol.family in ("carrier", "noise", "AM", "SSB", "FM") else number
    return _pair([hear(rng, protocol) for _ in range(2)], kind, modulation, scheme.bandwidth_hz)


def _pair(hearings: Sequence[Hearing], kind: int, modulation: int, bandwidth_hz: float) -> Pair:
    inputs = [network_inputs(one.samples, one.rate_hz, one.noise_power) for one in hearings]
    rates = np.array([(one.symbol_rate_hz or np.nan) / one.rate_hz for one in hearings])
    places = np.clip(clock.BINS_AN_OCTAVE * np.log2(rates / clock.CLOCK_EDGES[0]) - 0.5, 0, len(clock.CLOCK_EDGES) - 2)
    return {
        "shape": np.array([one.shape for one in inputs], np.float16),
        "rhythm": np.array([one.rhythm for one in inputs], np.float16),
        "clock": np.nan_to_num(places, nan=-1).astype(np.float32),
        "kind": np.int32(kind),
        "modulation": np.int32(modulation),
        "scale": np.float32(place_of(1 / bandwidth_hz)),
    }
