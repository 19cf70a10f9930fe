"""The pairs of transmissions that the encoder learns from."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from ml_collections import ConfigDict

from sslspec.activity.tracker import find_transmissions
from sslspec.errors import InputError
from sslspec.features.encoder import clock
from sslspec.features.encoder.inputs import network_inputs
from sslspec.features.encoder.modulations import MODULATIONS
from sslspec.features.encoder.rhythm import place_of
from sslspec.io.examples import ArrayExamples, Examples
from sslspec.io.progress import ProgressBar
from sslspec.io.recording import Recording
from sslspec.io.recordings import load_recording, reader_arguments
from sslspec.simulate.protocols.hearings import Hearing, any_protocol, hear, hear_again

type Pair = dict[str, np.ndarray]
_CLEAR_SNR_DB = 10.0


def transmission_examples(config: ConfigDict) -> tuple[str, Callable[[], Examples]]:
    """The data's fingerprint, and what makes the pairs: simulated ones, and any from `data.path`."""
    recording = (
        load_recording(config.data.path, **reader_arguments(config.data.to_dict())) if config.data.path else None
    )
    if recording and (bare := [segment.source for segment in recording.segments if segment.samples is None]):
        raise InputError(f"the encoder learns from IQ samples, and {bare[0]} has none")

    def examples() -> Examples:
        count = config.data.simulated
        own = _recorded_pairs(recording, config.seed, count) if recording else []
        pairs = [simulated_pair(config.seed, n) for n in ProgressBar(range(count), desc="Simulating")] + own
        return ArrayExamples(**{name: np.stack([pair[name] for pair in pairs]) for name in pairs[0]})

    return recording.fingerprint if recording else "simulated", examples


def simulated_pair(seed: int, number: int) -> Pair:
    rng = np.random.default_rng([seed, number])
    protocol = any_protocol(rng)
    scheme, modulation = protocol.scheme, list(MODULATIONS).index(protocol.scheme.modulation)
    # What is said on a voice channel changes all the time, so there only the modulation makes the kind.
    kind = -1 - modulation if protocol.family in ("carrier", "noise", "AM", "SSB", "FM") else number
    return _pair([hear(rng, protocol) for _ in range(2)], kind, modulation, scheme.bandwidth_hz)


def _recorded_pairs(recording: Recording, seed: int, simulated: int) -> list[Pair]:
    """Each clear transmission, heard again under other noise and tuning. They make at most a fifth of all pairs."""
    rng, pairs = np.random.default_rng(seed), []
    clear = (one.baseband for one in find_transmissions(recording) if one.baseband and one.snr_db >= _CLEAR_SNR_DB)
    for kind, baseband in enumerate(itertools.islice(clear, max(simulated // 4, 1)), simulated):
        hearings = [hear_again(rng, baseband.samples, baseband.rate_hz, baseband.noise_power) for _ in range(2)]
        pairs.append(_pair(hearings, kind, -1, baseband.bandwidth_hz))
    if not pairs:
        raise InputError(f"no transmission in the recording stands {_CLEAR_SNR_DB:g} dB above the noise")
    return pairs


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
