"""What the shipped encoder says of signals that are made here, without the simulator that it learnt from."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import signal

from sslspec.features.embedding import Embedding
from sslspec.features.encoder.describe import TransmissionEncoder
from sslspec.features.encoder.modulations import MODULATIONS, modulation_text
from sslspec.weights import identity, shipped

RATE_HZ = 40e3


def heard(z, snr_db=15, rate_hz=RATE_HZ, offset=0.02, gain=1.0, seed=0):
    noise_power = 10 ** (-snr_db / 10)
    noise = np.random.default_rng(seed).normal(0, (noise_power / 2) ** 0.5, (len(z), 2)) @ [1, 1j]
    samples = gain * (z * np.exp(2j * np.pi * offset * np.arange(len(z))) + noise)
    return SimpleNamespace(samples=samples.astype(np.complex64), rate_hz=rate_hz, noise_power=noise_power * gain**2)


def drawn(values, count=1500, seed=1):
    return np.random.default_rng(seed).choice(values, count)


def tones(levels, turn):
    return np.exp(1j * turn * np.cumsum(np.convolve(drawn(levels).repeat(8), np.ones(3) / 3)))


def pulse_widths(short_s, long_s, rate_hz, seed):
    """Five repeats of 36 bits."""
    marks = drawn([short_s, long_s], 36, seed)
    widths = np.append(np.stack([marks, short_s + long_s - marks], 1), [short_s, 20 * short_s])
    edges = np.cumsum(np.tile(widths, 5))
    return np.searchsorted(edges, np.arange(0, edges[-2], 1 / rate_hz)) % 2 == 0


def ofdm():
    grid = drawn([1, 1j, -1, -1j], (100, 128)) * (np.abs(np.fft.fftfreq(128)) < 0.2)
    return 18 * np.fft.ifft(grid)[:, np.arange(-32, 128)].ravel()


SIGNALS = {
    "carrier": (lambda: np.ones(8000), None),
    "OOK PWM": (lambda: pulse_widths(400e-6, 1200e-6, RATE_HZ, 0), None),
    "2FSK": (lambda: tones([-1, 1], 0.5), 5000),
    "4FSK": (lambda: tones([-3, -1, 1, 3], 0.25), 5000),
    "BPSK": (lambda: drawn([-1, 1]).repeat(5), 8000),
    "QPSK": (lambda: signal.resample_poly(drawn([1, 1j, -1, -1j], 4000), 4, 1), 10_000),
    "OFDM": (ofdm, None),
    "chirp": (lambda: np.tile(np.exp(1j * np.pi * 0.3 * np.arange(-200, 200) ** 2 / 400), 20), None),
    "": (lambda: np.zeros(8000), None),
}


@pytest.mark.parametrize("name", SIGNALS)
def test_it_names_the_modulation_and_measures_the_clock(name):
    make, symbol_rate_hz = SIGNALS[name]
    said = TransmissionEncoder().describe([heard(make(), 20)])
    assert said.modulation == [name]
    assert said.symbol_rate_hz[0] == pytest.approx(symbol_rate_hz or np.nan, rel=1e-3, nan_ok=True)


def test_a_protocol_stays_itself_whatever_the_receiver_and_the_payload():
    first, *others = (
        TransmissionEncoder()
        .describe(
            [
                heard(pulse_widths(400e-6, 1200e-6, RATE_HZ, 0), 25),
                heard(pulse_widths(400e-6, 1200e-6, 17e3, 1), 6, 17e3, offset=-0.1, gain=1e-6),
                heard(pulse_widths(400e-6, 800e-6, RATE_HZ, 0), 25),
                heard(pulse_widths(600e-6, 1800e-6, RATE_HZ, 0), 25),
            ]
        )
        .embedding
    )
    same, *different = np.array(others) @ first
    assert same > 0.85 and max(different) < 0.7


def test_what_is_faint_while_the_receiver_clips_gets_no_name():
    own = {"baseband": heard(tones([-1, 1], 0.5)), "segment": SimpleNamespace(samples=SimpleNamespace(rate_hz=1e6))}
    cases = (True, 4), (True, 30), (False, 4)
    said = Embedding().describe([SimpleNamespace(clipped=clipped, snr_db=snr_db, **own) for clipped, snr_db in cases])
    assert said.modulation == ["", "2FSK", "2FSK"]
    assert np.isnan(said.symbol_rate_hz).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("chances", "text"),
    [({"4FSK": 0.95, "FM": 0.05}, "4FSK"), ({"4FSK": 0.5, "2FSK": 0.5}, "FSK"), ({"4FSK": 0.5, "FM": 0.5}, "")],
)
def test_it_says_no_more_than_it_is_sure_of(chances, text):
    assert modulation_text(np.array([chances.get(name, 0) for name in MODULATIONS])) == text


@pytest.mark.parametrize("signals", ["frames", "transmissions"])
def test_shipped_weights_are_those_that_their_identity_names(signals):
    assert shipped(signals).settings["identity"] == identity(signals, shipped(signals))
    assert sum(array.nbytes for array in shipped(signals).flat_arrays().values()) < 4e6


def test_describing_needs_no_jax():
    program = (
        "import sys, sslspec.features.encoder.describe as d; d.TransmissionEncoder(); sys.exit('jax' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
