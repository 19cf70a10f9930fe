"""Made-up protocols are what their records say."""

import numpy as np
import pytest
from scipy import signal

from sslspec.simulate.protocols.flaws import on_the_air, received
from sslspec.simulate.protocols.invention import SCHEMES, invent
from sslspec.simulate.protocols.keyed import LineCode, Ook, ShapedFsk
from sslspec.simulate.protocols.linear import Ofdm
from sslspec.simulate.protocols.protocol import Protocol, occupied_band


@pytest.mark.parametrize("family", SCHEMES)
def test_a_transmission_has_its_length_width_and_power_at_any_rate(family):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        protocol, rate_hz = invent(rng, family, 10e3, 0.4), rng.uniform(25e3, 70e3)
        clean = protocol.transmit(rng, rate_hz)
        low, high = occupied_band(clean, rate_hz, 0.8)
        assert protocol.scheme.bandwidth_hz == pytest.approx(10e3)
        assert clean.dtype == np.complex64 and 0.4 < len(clean) / rate_hz / 0.4 < 2.5
        assert -6e3 < low < high < 6e3
        assert 0.5 < np.quantile(np.abs(clean), 0.999) < 8
        samples, _ = received(rng, on_the_air(rng, clean, rate_hz, 10e3), 0.01)
        assert samples.dtype == np.complex64 and samples.shape == clean.shape and np.isfinite(samples).all()


def test_pulses_have_the_widths_of_their_code():
    ook = Ook(LineCode("PWM", 400e-6, ((1, 3), (3, 1))))
    on = np.abs(Protocol("OOK", ook, 0.1).transmit(np.random.default_rng(0), 100e3)) > 0.5
    edges = np.flatnonzero(np.diff(on, prepend=False, append=False))
    assert set(edges[1::2] - edges[::2]) == {40, 120}
    assert set(np.diff(edges[::2])) == {160}


def test_four_tones_lie_where_the_index_puts_them():
    z = Protocol("FSK", ShapedFsk(1000, 2.0, 4, smoothness=5), 1.0).transmit(np.random.default_rng(0), 32e3)
    hz, density = signal.welch(z, 32e3, nperseg=256, return_onesided=False, detrend=False)
    assert sorted(hz[np.argsort(density)[-4:]]) == [-3000, -1000, 1000, 3000]


def test_ofdm_repeats_its_prefix_one_useful_symbol_later():
    z = Protocol("OFDM", Ofdm(1000, 52), 0.2).transmit(np.random.default_rng(0), 150e3)
    likeness = np.abs(signal.correlate(z, z)[len(z) - 1 :][:400]) / len(z)
    assert 20 + likeness[20:].argmax() == 150
    assert likeness[150] == pytest.approx(0.2, abs=0.03)


def test_the_noise_has_the_power_that_the_receiver_states():
    for seed in range(8):
        samples, power = received(np.random.default_rng(seed), np.zeros(20_000, np.complex64), 2.0)
        assert np.mean(np.abs(samples) ** 2) == pytest.approx(power, rel=0.04)
