import datetime as dt
import json
import tarfile
import wave
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from scipy.io import wavfile

from sslspec import InputError, load_recording
from sslspec.io.recordings.sigmf import annotations_of
from sslspec.io.sigmf_export import SigmfExport

TONE = 0.5 * np.exp(2j * np.pi * np.arange(4096) / 8)  # an eighth of the rate above the centre, at -6 dB


def stored(samples, dtype):
    parts = np.stack([samples.real, samples.imag], -1) if np.iscomplexobj(samples) else samples
    dtype = np.dtype(dtype)
    if dtype.kind != "f":
        half = 2.0 ** (8 * dtype.itemsize - 1)
        parts = np.round((parts + 1) * (half - 0.5) if dtype.kind == "u" else parts * half)
    return parts.astype(dtype).tobytes()


def peak(segment):
    power = segment.read(0, segment.rows).mean(0)
    return segment.frequencies_hz[power.argmax()], pytest.approx(power.max(), abs=0.1)


def write_sigmf(folder, data, captures=None, suffix=".sigmf-data", **top):
    def core(fields):
        return {f"core:{key}": value for key, value in fields.items()}

    (folder / f"a{suffix}").write_bytes(data)
    metadata = {
        "global": core({"datatype": "cf32_le", "sample_rate": 8e3} | top),
        "captures": [core(capture) for capture in captures or [{"sample_start": 0, "frequency": 1e6}]],
    }
    (folder / "a.sigmf-meta").write_text(json.dumps(metadata))
    return folder / "a.sigmf-meta"


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("g001_433.92M_250k.cu8", "u1"),
        ("door-433920kHz-250ksps.cs8", "i1"),
        ("5G_10m_250k_433.92MHz.CS16", "<i2"),
        ("g001_433.92M_0.25Msps.cf32", "<f4"),
        ("g001_433.92M_250k.cfile", "<f4"),
        ("gqrx_20240101_120000_433920000_250000_fc.raw", "<f4"),
    ],
)
def test_raw_iq_takes_its_tuning_from_its_name(tmp_path, name, dtype):
    (tmp_path / name).write_bytes(stored(TONE, dtype))
    recording = load_recording(tmp_path / name)
    (segment,) = recording.segments
    assert (recording.power_db.shape, segment.centre_bins, segment.source) == ((32, 128), (64,), str(tmp_path / name))
    assert peak(segment) == (433.92e6 + 31_250, -6.02)
    start = dt.datetime(2024, 1, 1, 12, tzinfo=dt.UTC).timestamp() if "gqrx" in name else 0
    np.testing.assert_allclose(recording.times - start, np.arange(32) * 128 / 250e3, atol=1e-6)
    np.testing.assert_allclose(segment.samples.read(5, 50), TONE[5:50], atol=0.006)
    given = load_recording(tmp_path / name, sample_rate_hz=8e3, center_hz=0.0)
    assert peak(given.segments[0]) == (1e3, -6.02)


@given(st.integers(4, 200), st.integers(1, 4))
def test_rows_equal_scipys_spectrogram(tmp_path_factory, fft_size, average):
    samples = np.random.default_rng(0).normal(size=6000).astype(np.float32).view(np.complex64)
    path = tmp_path_factory.getbasetemp() / "noise.cf32"
    samples.tofile(path)
    power = signal.spectrogram(
        samples, 1, "hann", fft_size, 0, detrend=False, return_onesided=False, scaling="spectrum"
    )
    rows = len(samples) // (fft_size * average)
    expected = np.fft.fftshift(power[2].T[: rows * average].reshape(rows, average, -1).mean(1), 1)
    recording = load_recording(path, fft_size=fft_size, average=average)
    np.testing.assert_allclose(recording.power_db, 10 * np.log10(expected), atol=0.01)
    assert recording.times is None and recording.frequencies_hz is None


@pytest.mark.parametrize(("rate", "samples", "size"), [(250e3, 10**6, 128), (2e6, 10**6, 1024), (2e6, 40_000, 256)])
def test_the_default_fft_keeps_pulses_and_fills_tiles(tmp_path, rate, samples, size):
    (tmp_path / "a.cu8").write_bytes(bytes(2 * samples))
    assert load_recording(tmp_path / "a.cu8", sample_rate_hz=rate).fft_size == size


def test_dropouts_are_missing_and_clipping_is_not(tmp_path):
    samples = np.concatenate([np.ones(128), np.zeros(128), np.full(128, np.inf), TONE[:128]]).astype(np.complex64)
    samples.tofile(tmp_path / "a.cf32")
    power = np.asarray(load_recording(tmp_path / "a.cf32").power_db)
    assert np.isfinite(power[[0, 3]]).all() and np.isnan(power[1:3]).all()


@pytest.mark.parametrize("dtype", ["u1", "<i2", "<i4", "<f4", "24"])
def test_wav(tmp_path, dtype):
    path = tmp_path / "SDRSharp_20240101_120000Z_100000kHz_IQ.wav"
    if dtype == "24":
        with wave.open(str(path), "wb") as file:
            file.setparams((2, 3, 8000, 0, "NONE", ""))
            file.writeframes(np.frombuffer(stored(TONE, "<i4"), "u1").reshape(-1, 4)[:, 1:].tobytes())
    else:
        wavfile.write(path, 8000, np.frombuffer(stored(TONE, dtype), dtype).reshape(-1, 2))
    (segment,) = load_recording(path).segments
    assert peak(segment) == (100e6 + 1e3, -6.02)
    np.testing.assert_allclose(segment.samples.read(5, 50), TONE[5:50], atol=0.006)


@pytest.mark.parametrize("center_hz", [None, 14.074e6])
def test_mono_wav_is_real_valued(tmp_path, center_hz):
    wavfile.write(tmp_path / "a_7074kHz.wav", 8000, np.frombuffer(stored(TONE.real, "<i2"), "<i2"))
    (segment,) = load_recording(tmp_path / "a_7074kHz.wav", center_hz=center_hz).segments
    assert peak(segment) == ((center_hz or 0) + 1e3, -12.04)
    assert segment.frequencies_hz[[0, -1]] - (center_hz or 0) == pytest.approx([0, 4000 - segment.bin_width_hz])
    assert (segment.samples.full_scale, segment.samples.is_complex) == (1.0, False)


@pytest.mark.parametrize("average", [1, 3])
@pytest.mark.parametrize("scale", [1e-24, 1e-9, 1e22])
def test_the_scale_of_float_samples_only_shifts_the_levels(tmp_path, scale, average):
    noise = np.random.default_rng(0).standard_normal(4096, np.float32)
    noise.tofile(tmp_path / "a.cf32")
    (noise * scale).tofile(tmp_path / "b.cf32")
    plain, scaled = (load_recording(tmp_path / name, average=average) for name in ("a.cf32", "b.cf32"))
    np.testing.assert_allclose(scaled.power_db[:] - plain.power_db[:], 20 * np.log10(scale), atol=0.01)
    assert scaled.segments[0].samples.full_scale is None


def test_wav_that_is_cut_off_or_has_three_channels(tmp_path, caplog):
    path = tmp_path / "a.wav"
    wavfile.write(path, 8000, np.ones((1024, 2), np.int16))
    path.write_bytes(path.read_bytes()[:-2048])
    assert len(load_recording(path).power_db) == 4 and "cut off" in caplog.text
    path.write_bytes(path.read_bytes()[:30])
    with pytest.raises(InputError, match="header is incomplete"):
        load_recording(path)
    wavfile.write(path, 8000, np.ones((1024, 3), np.int16))
    with pytest.raises(InputError, match="IQ has two"):
        load_recording(path)


@pytest.mark.parametrize("kind", ["c", "r"])
@pytest.mark.parametrize("code", ["i8", "u8", "i16_le", "u16_be", "i32_be", "u32_le", "f32_be", "f64_le"])
def test_sigmf_datatypes(tmp_path, kind, code):
    dtype = f"{'>' if code.endswith('be') else '<'}{code[0]}{int(code[1:3]) // 8}"
    path = write_sigmf(tmp_path, stored(TONE if kind == "c" else TONE.real, dtype), datatype=kind + code)
    (segment,) = load_recording(path).segments
    assert peak(segment) == (1e6 + 1e3, -6.02 if kind == "c" else -12.04)
    assert segment.frequencies_hz[0] == (996e3 if kind == "c" else 1e6)


def test_sigmf_reads_the_first_of_several_channels(tmp_path, caplog):
    path = write_sigmf(tmp_path, stored(np.stack([TONE, TONE.conj()], 1), "<i2"), datatype="ci16_le", num_channels=2)
    recording = load_recording(path)
    assert peak(recording.segments[0]) == (1e6 + 1e3, -6.02) and len(recording.power_db) == 32
    assert "the first is read" in caplog.text


@pytest.mark.parametrize("counted_from", [0, 70_000])
def test_sigmf_captures_with_headers_and_an_offset(tmp_path, counted_from):
    captures = [
        {"sample_start": counted_from, "frequency": 1e6, "header_bytes": 5, "datetime": "2024-01-01T00:00:00+00:00"},
        {"sample_start": counted_from + 4096, "frequency": 2e6, "header_bytes": 3},
    ]
    data = b"12345" + stored(TONE, "<f4") + b"123" + stored(TONE.conj(), "<f4") + b"1"
    first, second = load_recording(write_sigmf(tmp_path, data, captures, offset=70_000, trailing_bytes=1)).segments
    assert (peak(first), peak(second)) == ((1.001e6, -6.02), (1.999e6, -6.02))
    assert (second.first_row, second.rows, second.samples.first_sample) == (32, 32, 4096)
    assert second.times(np.array([0])) == dt.datetime(2024, 1, 1, tzinfo=dt.UTC).timestamp() + 0.512


def test_sigmf_captures_join_unless_time_jumps(tmp_path):
    stamps = {0: "00.000", 1000: "00.125", 2048: "09.000"}
    captures = [{"sample_start": start, "datetime": f"2024-01-01T00:00:{time}Z"} for start, time in stamps.items()]
    recording = load_recording(write_sigmf(tmp_path, stored(TONE, "<f4"), captures))
    assert [segment.rows for segment in recording.segments] == [16, 16]


@pytest.mark.parametrize("dated", [{}, {"datetime": "2024-01-01T00:00:00Z"}])
def test_sigmf_samples_that_were_lost_are_a_pause_and_stay_one_in_an_export(tmp_path, dated):
    indices = {0: 500, 1024: 1524, 2048: 82_548}
    captures = [{"sample_start": start, "global_index": index} for start, index in indices.items()]
    captures[0] |= dated
    recording = load_recording(write_sigmf(tmp_path, stored(TONE, "<f4"), [*captures, {"sample_start": 3072}]))
    assert [segment.rows for segment in recording.segments] == [16, 16]
    assert recording.times[16] - recording.times[0] == pytest.approx(10.256, abs=1e-6)
    SigmfExport(recording, {}, tmp_path / "b.sigmf-meta").write()
    np.testing.assert_allclose(load_recording(tmp_path / "b.sigmf-meta").times, recording.times, atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    ("capture", "spans", "expected"),
    [
        (1000, [(100, 50), (900, 300), (1500, 10)], [(0, 200), (500, 510)]),
        (0, [(900, 300), (1500, 10)], [(0, 200), (500, 510)]),
        (0, [(100, 50), (1500, 10)], [(100, 150), (1500, 1510)]),  # counted from the start of the file
    ],
)
def test_sigmf_annotations_are_clipped_to_the_file(tmp_path, capture, spans, expected):
    metadata = {
        "global": {"core:offset": 1000},
        "captures": [{"core:sample_start": capture}],
        "annotations": [{"core:sample_start": start, "core:sample_count": count} for start, count in spans],
    }
    assert [(found.first_sample, found.stop_sample) for found in annotations_of(tmp_path, metadata)] == expected


@pytest.mark.parametrize("suffix", [".sigmf-data", ".iq", ".cf32", ".wav"])
def test_sigmf_by_its_metadata_or_folder_is_read_once(tmp_path, suffix):
    meta = write_sigmf(tmp_path, stored(TONE, "<f4"), suffix=suffix)
    for path in meta, tmp_path, meta.with_suffix(suffix):
        assert [segment.source for segment in load_recording(path).segments] == [str(meta)]


@pytest.mark.parametrize("compression", ["", "gz", "zip"])
def test_sigmf_archive(tmp_path, compression):
    meta, path = write_sigmf(tmp_path, stored(TONE, "<f4")), tmp_path / f"b.sigmf.{compression}".rstrip(".")
    with zipfile.ZipFile(path, "w") if compression == "zip" else tarfile.open(path, f"w:{compression}") as archive:
        for file in meta, meta.with_suffix(".sigmf-data"):
            (archive.write if compression == "zip" else archive.add)(file, f"a/{file.name}")
    np.testing.assert_array_equal(load_recording(path).power_db, load_recording(meta).power_db)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut off"):
        load_recording(path)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"datatype": "cf24"}, "core:datatype must be"),
        ({"sample_rate": "fast"}, "core:sample_rate must be a number"),
        ({"captures": [{"sample_start": 0}, {"sample_start": 9999}]}, "cut off"),
        ({"captures": [{"sample_start": 0, "datetime": "noon"}]}, "core:datetime"),
        ({"suffix": "_other.bin"}, "a.sigmf-data is missing"),
    ],
)
def test_broken_sigmf_names_its_cause(tmp_path, fields, cause):
    with pytest.raises(InputError, match=cause):
        load_recording(write_sigmf(tmp_path, stored(TONE, "<f4"), **fields))


def test_reference_iq(shared_data, tmp_path):
    recording = load_recording(shared_data / "sigmf" / "fm_2Msps.sigmf-meta")
    assert (recording.power_db.shape, recording.frequencies_hz[512]) == ((976, 1024), 98e6)
    assert recording.times[0] == dt.datetime.fromisoformat("2026-06-15T17:48:13.436516Z").timestamp()
