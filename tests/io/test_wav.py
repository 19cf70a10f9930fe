import datetime as dt
import struct

import numpy as np
import pytest

from sslspec import load_recording

VALUES = np.random.default_rng(0).integers(-999, 999, (1024, 2), np.int16)
START = dt.datetime(2024, 2, 1, 12, 30, 15, 250_000, dt.UTC).timestamp()


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def auxi(center_hz, time=(2024, 2, 4, 1, 12, 30, 15, 250)):
    return chunk(b"auxi", struct.pack("<16HII", *time, *time, center_hz, 8000).ljust(164, b"\0"))


def capture(path, before=b"", after=b"", stated=VALUES.nbytes, beyond=0, values=VALUES):
    with path.open("wb") as file:
        file.write(b"RIFF\0\0\0\0WAVE" + chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, 8000, 32_000, 4, 16)) + before)
        file.write(b"data" + struct.pack("<I", stated) + values.tobytes())
        file.truncate(file.seek(beyond, 1))  # sparse
        file.write(after)
    return load_recording(path).captures[0]


@pytest.mark.parametrize("after", [b"", chunk(b"LIST", bytes(999))])
@pytest.mark.parametrize("wraps", [0, 1, 3])
def test_a_size_that_wrapped_is_restored(tmp_path, wraps, after):
    assert capture(tmp_path / "a.wav", after=after, beyond=wraps << 32).count == 1024 + (wraps << 30)


@pytest.mark.parametrize("beyond", [0, 1 << 32])
@pytest.mark.parametrize("stated", [0, 400, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_size_that_is_out_of_date_hides_no_samples(tmp_path, stated, beyond):
    assert capture(tmp_path / "a.wav", stated=stated, beyond=beyond).count == 1024 + beyond // 4


@pytest.mark.parametrize("place", ["before", "after"])
def test_auxi_outranks_the_name(tmp_path, place):
    found = capture(tmp_path / "a_20200101_000000Z_7MHz.wav", **{place: auxi(2_437_000_000)})
    assert (found.center_hz, found.start_time, found.count) == (2.437e9, START, 1024)


def test_the_name_fills_in_what_auxi_cannot_say(tmp_path):
    path = tmp_path / "HDSDR_20240201_123015Z_5760000kHz_RF.wav"
    for stated in 0, 5_760_000_000 % 2**32:
        found = capture(path, auxi(stated, (0,) * 8))
        assert (found.center_hz, found.start_time) == (5.76e9, int(START))


def test_auxi_as_xml(tmp_path):
    xml = '<?xml version="1.0"?><SDR-XML-Root><Definition RadioCenterFreq="7100000" UTCSeconds="1706790615"/>'
    found = capture(tmp_path / "a.wav", chunk(b"auxi", xml.encode("utf-16-le")))
    assert (found.center_hz, found.start_time) == (7.1e6, 1706790615)


def test_mono_audio_saved_as_stereo_is_real_valued(tmp_path):
    found = capture(tmp_path / "audio_7100000Hz.wav", values=VALUES[:, [0, 0]])
    np.testing.assert_array_equal(found.read(0, 1024), VALUES[:, 0] / 32768)
    assert found.center_hz is None


def test_a_wav_under_another_suffix_is_still_one(tmp_path):
    assert capture(tmp_path / "a.cu8").count == capture(tmp_path / "a.bin").count == 1024
