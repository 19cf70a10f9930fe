"""The generator against theory."""

import numpy as np
import pytest
from scipy import signal, stats

from sslspec.errors import InputError
from sslspec.simulate import modulators, pulses
from sslspec.simulate.channels import CHANNELS, Channel, add_noise
from sslspec.simulate.frames import simulate_signals

MODULATORS = modulators.rml_modulators()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def spectrum(iq, size=512):
    frequencies, power = signal.welch(iq, nperseg=size, return_onesided=False, detrend=False)
    return np.fft.fftshift(frequencies), np.fft.fftshift(power.mean(axis=0))


def occupied_bandwidth(iq):
    frequencies, power = spectrum(iq)
    return np.ptp(np.interp([0.005, 0.995], power.cumsum() / power.sum(), frequencies))


def sent_and_received(rng, name, snr_db, count=20, length=8000):
    """Symbols, and what a matched filter gives at their instants."""
    modulator, times = MODULATORS[name], np.tile(6 + np.arange(length) / 8, (count, 1))
    symbols = rng.integers(len(modulator.points), size=(count, length // 8 + 12))
    noisy = add_noise(rng, modulator.shape(symbols, times), np.full(count, snr_db))
    taps = pulses.root_raised_cosine(np.arange(-48, 49) / 8, 0.35) / 8
    return symbols[:, 12:-12], signal.fftconvolve(noisy, taps[None], "same", axes=1)[:, ::8][:, 6:-6]


@pytest.mark.parametrize("name", MODULATORS)
def test_modulators_have_unit_power_and_new_content_in_each_frame(rng, name):
    iq = MODULATORS[name](rng, 600, 128)
    assert iq.dtype == np.complex64
    assert np.mean(np.abs(iq) ** 2) == pytest.approx(1, abs=0.06)
    assert len(np.unique(iq, axis=0)) == len(iq)


@pytest.mark.parametrize("channel", CHANNELS)
@pytest.mark.parametrize("snr_db", [-6, 6, 18])
def test_the_snr_label_is_what_a_spectrum_shows(channel, snr_db):
    x = simulate_signals(60, channel, length=2048, snrs_db=[snr_db], classes=["QPSK", "GFSK", "AM-SSB"]).x
    frequencies, power = spectrum(x[:, 0] + 1j * x[:, 1])
    noise = power[np.abs(frequencies) > 0.2].mean()
    assert 10 * np.log10(power.mean() / noise - 1) == pytest.approx(snr_db, abs=0.3)


@pytest.mark.parametrize(
    ("modulator", "symbol_rates"),
    [
        (modulators.Linear(modulators.psk(4), 8), 1.17 / 8),
        (modulators.Linear(modulators.qam(16), 5.5), 1.17 / 5.5),
        (modulators.Fsk(8), 1.18 / 8),  # MSK
        (modulators.Fsk(8, bt=0.3), 0.91 / 8),  # GSM's GMSK
    ],
)
def test_occupied_bandwidth(rng, modulator, symbol_rates):
    assert occupied_bandwidth(modulator(rng, 40, 4096)) == pytest.approx(symbol_rates, rel=0.04)


def test_analog_modulations(rng):
    frequencies, power = spectrum(MODULATORS["AM-SSB"](rng, 50, 4096), 4096)
    assert power[frequencies < 0].sum() < 1e-3 * power.sum()
    am, fm = MODULATORS["AM-DSB"](rng, 200, 2048), MODULATORS["WBFM"](rng, 200, 2048)
    assert am.real.std() / am.real.mean() == pytest.approx(0.2, rel=0.05)
    np.testing.assert_allclose(np.abs(fm), 1, atol=1e-5)
    assert np.angle(fm[:, 1:] / fm[:, :-1]).std() / (2 * np.pi) == pytest.approx(0.075, rel=0.05)


@pytest.mark.parametrize(
    ("name", "c40", "c42"),
    [
        ("BPSK", 2, -2),
        ("QPSK", 1, -1),
        ("8PSK", 0, -1),
        ("PAM4", 1.36, -1.36),
        ("QAM16", 0.68, -0.68),
        ("QAM64", 0.619, -0.619),
    ],
)
def test_cumulants_of_the_received_constellation(rng, name, c40, c42):
    z = sent_and_received(rng, name, 80)[1]
    m20, m21 = np.mean(z**2), np.mean(np.abs(z) ** 2)
    assert abs(np.mean(z**4) - 3 * m20**2) / m21**2 == pytest.approx(c40, abs=0.03)
    assert (np.mean(np.abs(z) ** 4) - abs(m20) ** 2) / m21**2 - 2 == pytest.approx(c42, abs=0.03)


@pytest.mark.parametrize(
    ("name", "snr_db", "theory"),
    [
        ("BPSK", -8, lambda energy: stats.norm.sf(np.sqrt(2 * energy))),
        ("QPSK", -4, lambda energy: 1 - stats.norm.cdf(np.sqrt(energy)) ** 2),
        ("8PSK", 2, lambda energy: 2 * stats.norm.sf(np.sqrt(2 * energy) * np.sin(np.pi / 8))),
        ("PAM4", 0, lambda energy: 1.5 * stats.norm.sf(np.sqrt(0.4 * energy))),
        ("QAM16", 4, lambda energy: 1 - (1 - 1.5 * stats.norm.sf(np.sqrt(energy / 5))) ** 2),
        ("QAM64", 10, lambda energy: 1 - (1 - 1.75 * stats.norm.sf(np.sqrt(energy / 21))) ** 2),
    ],
)
def test_symbol_error_rate_over_awgn(rng, name, snr_db, theory):
    symbols, received = sent_and_received(rng, name, snr_db)
    decided = np.abs(received[..., None] - MODULATORS[name].points).argmin(axis=-1)
    assert np.mean(decided != symbols) == pytest.approx(theory(8 * 10 ** (snr_db / 10)), rel=0.08)


@pytest.mark.parametrize(("name", "k"), [("rayleigh", 0), ("rician", 4)])
def test_fading_statistics(rng, name, k):
    gains, powers = CHANNELS[name].gains(rng, 5000), np.array([1, 0.64, 0.09]) / 1.73
    for gain, power, factor in zip(gains.T, powers, [k, 0, 0], strict=True):
        envelope = stats.rice(np.sqrt(2 * factor), scale=np.sqrt(power / (2 * factor + 2)))
        assert stats.kstest(np.abs(gain), envelope.cdf).pvalue > 1e-3
        assert stats.kstest(np.angle(gain), stats.uniform(-np.pi, 2 * np.pi).cdf).pvalue > 1e-3


def test_a_tone_shows_the_delays_and_offsets(rng):
    def arrived(channel, count=200):
        tone = np.exp(0.5j * np.arange(128 + 2 * channel.margin(128))).astype(np.complex64)
        return channel(np.random.default_rng(0), np.tile(tone, (count, 1)), 128)

    still = Channel(carrier_offset=0, clock_offset=0)
    response = still.gains(rng, 200) @ np.exp(-0.5j * np.array(still.delays))
    expected = response[:, None] * np.exp(0.5j * (still.margin(128) + np.arange(128)))
    np.testing.assert_allclose(arrived(still), expected, atol=0.05)
    for offsets, most in [((0.01, 0), 0.02 * np.pi), ((0, 0.02), 0.01)]:
        iq = arrived(Channel((0.0,), (1.0,), np.inf, *offsets))
        shifts = np.angle(iq[:, 1:] / iq[:, :-1]).mean(axis=1) - 0.5
        np.testing.assert_allclose([shifts.min(), shifts.max()], [-most, most], rtol=0.05)


def test_a_set_is_balanced_and_seeded():
    signals = simulate_signals(440)
    assert signals.x.shape == (440, 2, 128)
    cells, counts = np.unique([signals.label, signals.snr], axis=1, return_counts=True)
    assert (cells.shape[1], set(counts), cells[1].min(), cells[1].max()) == (220, {2}, -20, 18)
    assert signals.fingerprint == simulate_signals(440).fingerprint != simulate_signals(440, seed=1).fingerprint
    with pytest.raises(InputError, match="choose from awgn"):
        simulate_signals(10, "ricean")
