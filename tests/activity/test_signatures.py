import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sslspec.activity.keying import KEYING_SIZE, Keying, Passband, count_keying, read_keying
from sslspec.activity.outline import outlines
from sslspec.activity.scan import ScannedBand, scan
from sslspec.activity.signatures import SignatureReader
from sslspec.io.recording import Recording
from sslspec.io.recordings import load_recording
from sslspec.io.tiles import TileGrid

RATE = 250e3
CLEAN = Passband(0, 3, 12, 1000)


def band_of(level):
    (band,) = TileGrid(Recording.from_array(level)).bands()
    return ScannedBand(band, level, level, level > 0, 1.0, band.cut(level > 0, False).any((1, 2)))


def blocks(*boxes, level=10.0):
    image = np.zeros((512, 512), np.float32)
    for top, left, rows, bins in boxes:
        image[top : top + rows, left : left + bins] = level
    return image


def similarity(first, second):
    return np.sqrt(first.sum(0) * second.sum(0)).sum() / np.sqrt(first.sum() * second.sum())


def pulse_train(pulse, gap, samples=40_000):
    return (np.arange(samples) % (pulse + gap) < pulse).astype(np.complex64)


def read_iq(folder, signal, *, offset=0.1, snr_db=15, fft_size=128):
    signal = np.pad(signal, (140_000, 140_000))
    noise = np.random.default_rng(0).normal(size=(len(signal), 2)) @ [1, 1j] / 2**0.5
    samples = signal * 10 ** (snr_db / 20) * np.exp(2j * np.pi * offset * np.arange(len(signal))) + noise
    path = folder / "a_433.92M_250k.cf32"
    (samples / 1000).astype(np.complex64).tofile(path)
    (scanned,) = scan(TileGrid(load_recording(path, fft_size=fft_size)).bands())
    return SignatureReader(True, 16).read(scanned)


def test_the_outline_of_two_pixels_shows_their_distance():
    (outline,) = outlines(band_of(blocks((200, 200, 1, 1), (202, 203, 1, 1))), 4).mean(1)
    expected = np.zeros((13, 13))
    expected[0, 0], expected[2, 3] = 1, 1 / 4  # one of the four pixels at that distance
    np.testing.assert_allclose(outline.reshape(13, 13), expected, atol=1e-6)


def test_an_outline_ignores_place_and_level():
    here = outlines(band_of(blocks((140, 140, 30, 9))), 4)
    there = outlines(band_of(blocks((300, 330, 30, 9), level=25)), 4)
    np.testing.assert_allclose(here, there, atol=1e-6)


def test_an_outline_ignores_a_neighbour_in_frequency():
    alone = outlines(band_of(blocks((140, 200, 3, 4))), 4)
    beside = outlines(band_of(blocks((140, 200, 3, 4), (0, 260, 512, 100))), 4)
    assert any(np.allclose(alone[0], outline) for outline in beside)


def test_a_sliver_has_the_outline_of_its_whole_burst():
    sliver, rest = outlines(band_of(blocks((255, 140, 40, 30))), 4)
    (line,) = outlines(band_of(blocks((255, 140, 1, 30))), 4)
    assert similarity(sliver, rest) > 0.9 > 0.6 > similarity(sliver, line)


def test_pulses_and_gaps_are_measured():
    keying = read_keying(pulse_train(100, 300, 4000), 4000 / RATE, CLEAN, RATE / 128)
    np.testing.assert_allclose(keying.lengths[keying.on], 100 / RATE)
    np.testing.assert_allclose(keying.lengths[~keying.on], 300 / RATE)
    assert not len(keying.tones)


def test_tones_and_their_deviation_are_measured():
    frequency = np.where(np.arange(4000) % 100 < 50, 20e3, -20e3)
    samples = np.exp(2j * np.pi * np.cumsum(frequency) / RATE).astype(np.complex64)
    keying = read_keying(samples, 4000 / RATE, CLEAN, RATE / 128)
    assert np.median(keying.tones) == pytest.approx(50 / RATE, rel=0.03)
    assert 1 / np.median(keying.cycles) == pytest.approx(20e3, rel=0.05)


@given(st.lists(st.floats(1e-8, 100), min_size=1, max_size=40), st.booleans())
def test_the_parts_of_any_keying_sum_to_the_whole(lengths, starts_on):
    on = np.arange(len(lengths)) % 2 != starts_on
    keying = Keying(np.array(lengths), on, np.empty(0), np.empty(0), np.array([1e-4]))
    parts = count_keying([keying], 4)
    assert parts.shape == (4, KEYING_SIZE) and parts.min() >= 0 and parts.sum() > 0
    np.testing.assert_allclose(parts.mean(0), count_keying([keying], 1)[0], atol=1e-4)


def test_a_signature_follows_timing_and_not_tuning_or_gain(tmp_path):
    (first,) = read_iq(tmp_path, pulse_train(120, 250)).parts
    (retuned,) = read_iq(tmp_path, pulse_train(120, 250), offset=-0.497, snr_db=3).parts
    (slower,) = read_iq(tmp_path, pulse_train(160, 330)).parts
    assert similarity(first, retuned) > 0.9
    assert similarity(first, slower) < 0.5


def test_devices_that_take_turns_on_a_channel_stay_apart(tmp_path):
    tile = 128 * 128
    signal = np.concatenate([pulse_train(120, 250, 11 * tile - 140_000), pulse_train(40, 700)])
    assert read_iq(tmp_path, signal).of_tile.tolist() == [0, 0, 0, 1, 1, 1]


def test_spill_into_other_tiles_belongs_to_its_source(tmp_path):
    found = read_iq(tmp_path, pulse_train(120, 250), snr_db=40, fft_size=512)
    assert np.bincount(found.of_tile).max() == 4  # the whole row of tiles
