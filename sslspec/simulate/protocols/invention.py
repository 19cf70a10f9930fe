"""Draw made-up protocols, with settings spread more widely than those of real ones."""

from collections.abc import Callable, Sequence

import numpy as np

from sslspec.simulate.protocols.analogue import Am, Fm, Noise, Programme, Ssb
from sslspec.simulate.protocols.chirps import Chirp
from sslspec.simulate.protocols.keyed import Carrier, CodedFsk, LineCode, Ook, ShapedFsk, Widths
from sslspec.simulate.protocols.linear import Ofdm, SingleCarrier
from sslspec.simulate.protocols.protocol import Message, Protocol, Scheme
from sslspec.simulate.pulses import log_uniform

_FEWEST_IN_A_PACKET = 48  # of 1 / bandwidth
_LONGEST_GAP_S = 0.08  # packets further apart would be transmissions of their own


def invent(rng: np.random.Generator, family: str, bandwidth_hz: float, duration_s: float) -> Protocol:
    """A new protocol of a family (a key of `SCHEMES`) whose transmissions are about this wide and long.

    Sound has a scale of its own, so AM, SSB and FM are lifelike from about 3 kHz to 250 kHz.
    """
    size = bandwidth_hz * duration_s
    sound = family in ("AM", "SSB", "FM", "carrier")
    packets = 1 if sound or rng.random() < (0.2 if family == "OOK" else 0.55) else round(log_uniform(rng, 2, 20))
    packets = int(np.clip(size / _FEWEST_IN_A_PACKET / (1 if family == "OOK" else 4), 1, packets))
    sparse = rng.random() < 0.2 and size / packets > 8 * _FEWEST_IN_A_PACKET
    idle = rng.uniform(0.6, 0.95) if sparse else log_uniform(rng, 0.02, 0.7)
    gap_s = min(duration_s / packets * idle, _LONGEST_GAP_S) * (packets > 1)
    packet_s = (duration_s + gap_s) / packets - gap_s
    scheme = SCHEMES[family](rng, bandwidth_hz, packet_s * bandwidth_hz)
    plain = family in ("OOK", "FSK") and packet_s * bandwidth_hz < 6000  # not whitened
    message = Message(
        int(rng.integers(1 << 30)),
        preamble_share=log_uniform(rng, 0.02, 0.4 if plain else 0.12) * (rng.random() < 0.5),
        fixed_share=rng.uniform(0.1, 0.9) if plain else rng.uniform(0, 0.2),
        zeros_share=rng.uniform(0, 0.5) * (plain and rng.random() < 0.5),
    )
    repeats_itself, held = rng.random() < (0.85 if plain else 0.15), sound or rng.random() < 0.35
    wake_s = packet_s * log_uniform(rng, 0.2, 1.5) * (plain and packets > 1 and rng.random() < 0.2)
    spread_db = rng.uniform(2, 14) * (not repeats_itself and rng.random() < 0.2)
    return Protocol(family, scheme, packet_s, packets, gap_s, message, repeats_itself, held, wake_s, spread_db)


def _choice[T](rng: np.random.Generator, options: Sequence[T]) -> T:
    return options[rng.integers(len(options))]


def _line_code(rng: np.random.Generator, name: str, unit_s: float, units: float) -> LineCode:
    """`units` is the length of a packet."""
    long, pause = _choice(rng, [2, 2, 3, 3, rng.uniform(1.6, 4.5)]), _choice(rng, [1, 2, 4, log_uniform(rng, 1, 6)])
    widths: dict[str, Widths] = {
        "PWM": _choice(rng, [((1, long), (long, 1))] * 2 + [((1, pause), (long, pause))]),
        "PPM": ((1, pause), (1, pause * _choice(rng, [2, 2, rng.uniform(1.5, 5)]))),
        "Morse": ((1, 1), (3, 1), (1, 1), (3, 1), (1, 3), (3, 3), (1, 7)),
        "pulsed": ((1, log_uniform(rng, 3, np.clip(units / 6, 4, 200))),),
    }
    sync: Widths = ()
    if name not in ("Morse", "pulsed") and rng.random() < 0.6:
        mark, space = (_choice(rng, [1, log_uniform(rng, 1, np.clip(units / 12, 2, 20))]) for _ in range(2))
        sync = ((mark, space),) * int(np.clip(units / 6 / (mark + space), 1, _choice(rng, [1, 1, 2, 4, 8, 12])))
    return LineCode(name, unit_s, widths.get(name, ()), sync, float(np.clip(rng.normal(0, 0.08), -0.3, 0.3)))


def _ook(rng: np.random.Generator, bandwidth_hz: float, size: float) -> Scheme:
    if rng.random() < 0.05:
        return SingleCarrier("OOK NRZ", bandwidth_hz / 1.4, 0.4)
    name = _choice(rng, ["PWM"] * 6 + ["PPM"] * 5 + ["Manchester"] * 4 + ["NRZ"] * 3 + ["Morse", "pulsed"])
    leak = log_uniform(rng, 0.01, 0.25) * (rng.random() < 0.2)
    return Ook(_line_code(rng, name, 2 / bandwidth_hz, size / 2), leak)


def _fsk(rng: np.random.Generator, bandwidth_hz: float, size: float) -> Scheme:
    if rng.random() < 0.4:
        index = log_uniform(rng, 0.5, np.clip(size / 40, 1, 40))
        name, unit_s = _choice(rng, ["NRZ"] * 4 + ["Manchester"] * 3 + ["PWM"]), (index + 1.5) / bandwidth_hz
        return CodedFsk(
            _line_code(rng, name, unit_s, size / (index + 1.5)), index / unit_s, index < 2 or rng.random() < 0.8
        )
    levels = _choice(rng, [2] * 5 + [4] * 5 + [8, 16])
    index = {2: _choice(rng, [0.5, log_uniform(rng, 0.25, 3)]), 4: log_uniform(rng, 0.2, _choice(rng, [0.4, 2]))}.get(
        levels, 1.0
    )
    pulse = _choice(rng, ["gaussian"] * 2 + ["root_cosine", "cosine"] * (levels == 4))
    smoothness = log_uniform(rng, 0.3, _choice(rng, [0.7, 5])) if pulse == "gaussian" else rng.uniform(0.15, 0.6)
    return ShapedFsk(bandwidth_hz / ((levels - 1) * index + 1), index, levels, pulse, smoothness)


def _single_carrier(*names: str) -> Callable[[np.random.Generator, float, float], Scheme]:
    def draw(rng: np.random.Generator, bandwidth_hz: float, size: float) -> Scheme:
        name, roll_off = _choice(rng, names), _choice(rng, [None, rng.uniform(0.1, 1), *rng.uniform(0.15, 0.5, 3)])
        variant = _choice(rng, ["", "", "pi/4", "pi/4", "offset"]) if name == "QPSK" else ""
        if name.endswith("PSK") and variant != "offset" and rng.random() < 0.15:
            return SingleCarrier(name, bandwidth_hz / 2, None, variant, rng.uniform(1, 1.8))
        return SingleCarrier(name, bandwidth_hz / (2 if roll_off is None else 1 + roll_off), roll_off, variant)

    return draw


def _ofdm(rng: np.random.Generator, bandwidth_hz: float, size: float) -> Scheme:
    carriers = round(log_uniform(rng, 12, np.clip(size / 8, 13, 1600)))
    prefix, points = _choice(rng, [1 / 4, 1 / 4, 1 / 8, 1 / 16]), _choice(rng, ["BPSK", "QPSK", "16QAM", "64QAM"])
    pilots, training, block = (_choice(rng, options) for options in ([0, 6, 14], [0, 0, 2], [0, 0, 0, 12]))
    return Ofdm(bandwidth_hz / (carriers + 1), carriers, prefix, points, pilots, training, block)


def _chirp(rng: np.random.Generator, bandwidth_hz: float, size: float) -> Scheme:
    shape = _choice(rng, ["keyed", "keyed", "up", "up", "down", "triangle"])
    if shape == "keyed":
        return Chirp(
            bandwidth_hz, 2 ** round(np.log2(log_uniform(rng, 32, np.clip(size / 16, 33, 4096)))) / bandwidth_hz, shape
        )
    product = log_uniform(rng, 16, max(size, 17))
    duty = _choice(rng, [1.0, log_uniform(rng, np.clip(3 * product / size, 0.02, 0.6), 0.7)])
    return Chirp(bandwidth_hz, product / bandwidth_hz, shape, duty)


def _programme(rng: np.random.Generator, highest_hz: float, sounds: Sequence[str]) -> Programme:
    return Programme(_choice(rng, sounds), highest_hz / log_uniform(rng, 8, 60), highest_hz, rng.uniform(-0.5, 0.8))


def _am(rng: np.random.Generator, bandwidth_hz: float, size: float) -> Scheme:
    programme = _programme(rng, bandwidth_hz / 2, ["speech", "speech", "music", "music", "tones", "hiss"])
    return Am(programme, log_uniform(rng, 0.1, 0.6), float(rng.random() < 0.88))


def _ssb(rng: np.random.Generator, bandwidth_hz: float, size: float) -> Scheme:
    return Ssb(_programme(rng, bandwidth_hz, ["speech"] * 4 + ["music", "music", "tones"]), rng.random() < 0.5)


def _fm(rng: np.random.Generator, bandwidth_hz: float, size: float) -> Scheme:
    broadcast = bandwidth_hz > 120e3
    highest_hz = 15e3 if broadcast else bandwidth_hz / 2 / (1 + log_uniform(rng, 0.6, 6))
    programme = _programme(rng, highest_hz, ["speech", "speech", "music", "music", "tones", "hiss"])
    tone_hz = rng.uniform(67, 250) * (not broadcast and rng.random() < 0.4)
    stereo = broadcast and rng.random() < 0.8
    return Fm(programme, bandwidth_hz / 2 - highest_hz, log_uniform(rng, 0.2, 0.9), tone_hz, stereo)


# Each draws from a bandwidth, and from a packet's length times that bandwidth.
SCHEMES: dict[str, Callable[[np.random.Generator, float, float], Scheme]] = {
    "carrier": lambda rng, bandwidth_hz, size: Carrier(bandwidth_hz),
    "OOK": _ook,
    "FSK": _fsk,
    "PSK": _single_carrier("BPSK", "BPSK", "QPSK", "QPSK", "QPSK", "8PSK"),
    "QAM": _single_carrier("16QAM", "16QAM", "16QAM", "32QAM", "64QAM", "64QAM", "256QAM"),
    "OFDM": _ofdm,
    "chirp": _chirp,
    "AM": _am,
    "SSB": _ssb,
    "FM": _fm,
    "noise": lambda rng, bandwidth_hz, size: Noise(bandwidth_hz, log_uniform(rng, 2, 30)),
}
