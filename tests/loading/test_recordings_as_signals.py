"""IQ recordings as signals: frames at the bursts, and labels from folders and annotations."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sslspec.errors import InputError
from sslspec.io.signal_readers.frames import BLOCK, burst_frames
from sslspec.loading import load_cut, load_signals


def recording(*bursts, count=65_536, noise=0.01):
    """Noise, with a tone of the given amplitude from each start to its stop."""
    iq = noise * np.random.default_rng(0).normal(size=(count, 2)).view(complex)[:, 0]
    for start, stop, amplitude in bursts:
        iq[start:stop] += amplitude * np.exp(0.3j * np.arange(stop - start))
    return iq.astype(np.complex64)


def save(path, iq):
    path.parent.mkdir(parents=True, exist_ok=True)
    iq.tofile(path)
    return path


def save_sigmf(folder, iq, *annotations):
    save(folder / "a.sigmf-data", iq)
    notes = [
        {"core:sample_start": a, "core:label": name} | ({"core:sample_count": b - a} if b else {})
        for a, b, name in annotations
    ]
    meta = {"global": {"core:datatype": "cf32_le"}, "captures": [{"core:sample_start": 0}], "annotations": notes}
    (folder / "a.sigmf-meta").write_text(json.dumps(meta))
    return folder / "a.sigmf-meta"


def names(signals):
    return [signals.classes[label] if label >= 0 else "" for label in signals.label]


def test_captures_shared_among_cores_give_the_signals_of_one(tmp_path, monkeypatch):
    for number in range(9):
        iq = recording((2000 + 500 * number, 9000, 0.5), count=32_768 * (1 + (number == 4)))
        save(tmp_path / f"class{number % 3}" / f"g{number}_433.92M_250k.cf32", iq)
    monkeypatch.setattr("sslspec.loading.captures.usable_cores", lambda: 2)
    monkeypatch.setattr("sslspec.loading.captures._MOST_HELD_SAMPLES", 32_768)
    shared = load_cut(str(tmp_path), "transmissions")
    monkeypatch.setattr("sslspec.loading.captures._MOST_HELD_SAMPLES", 0)
    alone = load_cut(str(tmp_path), "transmissions")
    assert len(alone) == 9 and names(shared) == names(alone)
    np.testing.assert_array_equal(shared.x[np.arange(9)], alone.x[np.arange(9)])


def test_frames_cover_the_bursts_and_not_the_silence(tmp_path):
    iq = recording((1280, 2560, 0.5), (30_720, 36_864, 0.1), (50_000, 50_010, 1)) + np.complex64(0.2)
    signals = load_signals(save(tmp_path / "g001_433.92M_250k.cf32", iq))
    assert signals.index.tolist() == [1280, 30_720, 36_864 - 4096]
    np.testing.assert_array_equal(signals.x[1], [iq[30_720:34_816].real, iq[30_720:34_816].imag])
    assert (signals.kind, signals.sources[0].whole, signals.sources[0].rate_hz) == ("iq", True, 250e3)
    assert not signals.labelled.size


@pytest.mark.parametrize(
    "iq", [recording(), recording((0, 65_536, 0.5)), recording(noise=0), np.full(65_536, np.nan, np.complex64)]
)
def test_a_file_without_bursts_is_kept_entire(tmp_path, iq):
    signals = load_signals(save(tmp_path / "a.cf32", iq))
    assert signals.x.shape == (16, 2, 4096)
    assert np.isfinite(signals.x).all()


def test_a_burst_in_digital_silence(tmp_path):
    assert load_signals(save(tmp_path / "a.cf32", recording((8192, 12_288, 1), noise=0))).index.tolist() == [8192]


def test_short_recordings_get_short_frames_or_padding(tmp_path):
    path = save(tmp_path / "a.cf32", recording(count=1100))
    assert load_signals(path).x.shape == (1, 2, 1024)
    padded = load_signals(path, frame_length=2048).x
    assert padded[0, :, :1100].all()
    assert not padded[0, :, 1100:].any()
    with pytest.raises(InputError, match="frame_length"):
        load_signals(path, frame_length=0)


@pytest.mark.parametrize("pattern", ["", "**/*.cf32"])
def test_a_folder_per_class(tmp_path, pattern):
    files = {"door/a": "door", "door/01/b": "door", "labelled/=1+1/c": "=1+1", "Unlabelled/d": "", "e": ""}
    for name in files:
        save(tmp_path / f"{name}.cf32", recording((4096, 12_288, 0.5)))
    (tmp_path / "door" / "notes.txt").write_text("front door")
    signals = load_signals(tmp_path / pattern)
    found = {signals.sources[source].name: name for source, name in zip(signals.source, names(signals), strict=True)}
    assert found == {str(tmp_path / f"{name}.cf32"): label for name, label in files.items()}
    assert np.bincount(signals.group).tolist() == [2] * 5


def test_annotations_label_their_frames(tmp_path):
    iq = recording((1000, 2024, 0.5), (2024, 3048, 0.5), (10_240, 11_264, 0.5), (20_480, 21_504, 0.5))
    notes = [(1000, 2024, "ook"), (2024, 3048, "fsk"), (20_480, 21_504, "ook"), (20_480, 21_504, "fsk")]
    path = save_sigmf(tmp_path, iq, *notes, (64_512, None, "noise"))
    signals = load_signals(tmp_path)
    assert signals.x.shape[-1] == 1024
    expected = {1000: "ook", 2024: "fsk", 10_240: "", 20_480: "", 64_512: "noise"}
    assert dict(zip(signals.index.tolist(), names(signals), strict=True)) == expected
    longer = load_signals(path, frame_length=2048)
    assert not longer.x[0, :, 1024:].any(), "a frame runs into another class"
    assert longer.x[1].all()


def test_a_large_recording_stays_on_disk(tmp_path, monkeypatch):
    path = save(tmp_path / "a.cf32", recording())
    loaded = load_signals(path)
    monkeypatch.setattr("sslspec.io.array_conversion.LAZY_FROM_BYTES", 0)
    lazy = load_signals(path)
    assert not isinstance(lazy.x, np.ndarray)
    np.testing.assert_array_equal(lazy.x, loaded.x)
    assert lazy.fingerprint != load_signals(path, frame_length=2048).fingerprint


@given(st.sets(st.integers(0, 99)), st.sampled_from([16, 100, 128, 256, 500]))
def test_short_frames_cover_every_active_block(blocks, length):
    active = BLOCK * np.array(sorted(blocks), int)
    starts = np.array(burst_frames(active, 0, 100 * BLOCK, length))
    for middle in active + BLOCK // 2:
        assert np.any((starts <= middle) & (middle <= starts + length))
    for start in starts:
        assert 0 <= start <= 100 * BLOCK - length
        assert np.any((active < start + length) & (start < active + BLOCK))


@pytest.mark.parametrize(
    ("rate", "tone_hz", "found_hz"), [(1024e3, 30e3, 30e3), (100e3, -20e3, -20e3), (2e6, 6e5, 5e4)]
)
def test_recordings_at_other_rates_give_the_same_pulses(tmp_path, rate, tone_hz, found_hz):
    seconds = np.arange(round(0.1 * rate)) / rate
    on = (seconds > 0.04) & (seconds < 0.05) & (seconds % 2e-3 < 1e-3)
    iq = recording(count=len(seconds), noise=0.001) + on * np.exp(2j * np.pi * tone_hz * seconds)
    signals = load_signals(save(tmp_path / f"a_{rate:.0f}sps.cf32", iq.astype(np.complex64)), rates_hz=[250e3, 20e6])
    (frame,) = signals.x[:, 0] + 1j * signals.x[:, 1]
    assert signals.sources[0].rate_hz == 250e3 and signals.index[0] == pytest.approx(0.04 * rate, abs=BLOCK)
    edges = np.flatnonzero(np.diff(np.abs(frame) > 0.5, prepend=False))
    np.testing.assert_allclose(np.diff(edges), [250] * 9, atol=4)  # five pulses of 1 ms
    assert np.fft.fftfreq(4096, 1 / 250e3)[np.abs(np.fft.fft(frame)).argmax()] == pytest.approx(found_hz, abs=200)


def test_a_folder_of_several_rates_gets_one(tmp_path):
    for name in "a_250k", "b_250k", "c_1000k", "d_1000k", "e":
        save(tmp_path / f"{name}.cf32", recording((1280, 2560, 0.5)))
    assert [source.rate_hz for source in load_signals(tmp_path).sources] == [250e3] * 4 + [None]


def test_format_1_frames_start_where_the_power_rises(tmp_path):
    iq = recording((1280, 2560, 0.5), (30_720, 36_864, 0.1), (50_000, 50_010, 1)) + np.complex64(0.2)
    signals = load_cut(str(save(tmp_path / "a_250k.cf32", iq)), "frames of format 1")
    assert signals.index.tolist() == [1280, 30_720, 36_864 - 4096]


def two_senders():
    """A strong one at 12 kHz, a weak one at -50 kHz beside it, and a receiver's spur at 100 kHz."""
    n = np.arange(131_072)
    weak = 0.02 * np.exp(-2j * np.pi * 0.2 * n) * (abs(n - 70_000) < 10_000)
    return (recording((50_000, 75_000, 0.3), count=len(n)) + weak + 0.5 * np.exp(0.8j * np.pi * n)).astype(np.complex64)


def test_a_folders_class_goes_to_what_the_file_was_recorded_for(tmp_path):
    save(tmp_path / "door/a_433.92M_250k.cf32", two_senders())
    found = load_cut(str(tmp_path), "either")
    centres_khz = ((found.boxes["freq_low_hz"] + found.boxes["freq_high_hz"]) / 2e3 - 433_920).round().tolist()
    assert dict(zip(centres_khz, names(found), strict=True)) == {100: "", 12: "door", -50: ""}
    assert found.boxes["time_start"][found.main] == pytest.approx([0.2], abs=1e-3)


def test_annotations_tell_simultaneous_transmissions_apart_by_frequency(tmp_path):
    path = save_sigmf(tmp_path, two_senders(), (50_000, 75_000, "strong"), (60_000, 80_000, "weak"), (0, 9000, "idle"))
    meta = json.loads(path.read_text())
    meta["global"]["core:sample_rate"], meta["captures"][0]["core:frequency"] = 250e3, 1e6
    for note, centre in zip(meta["annotations"], (1012e3, 950e3), strict=False):
        note |= {"core:freq_lower_edge": centre - 5e3, "core:freq_upper_edge": centre + 5e3}
    path.write_text(json.dumps(meta))
    found = load_cut(str(path), "either")
    detected = dict(zip(names(found), found.boxes["detected"].tolist(), strict=True))
    assert detected == {"": True, "idle": False, "strong": True, "weak": True}


def test_frames_stand_in_where_nothing_stands_out_or_they_are_asked_for(tmp_path):
    noise, burst = (save(tmp_path / f"{n}_250k.cf32", recording(*b)) for n, b in enumerate([[], [(9000, 30_000, 0.5)]]))
    assert load_cut(str(burst), "either").kind == "transmission"
    assert load_cut(str(burst), "either", frame_length=512).kind == load_cut(str(noise), "either").kind == "iq"
