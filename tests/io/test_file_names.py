import datetime as dt
from pathlib import Path

import pytest

from sslspec.io.recordings.file_names import from_name

NOON = dt.datetime(2024, 2, 1, 12, tzinfo=dt.UTC).timestamp()


@pytest.mark.parametrize(
    ("name", "center_hz", "rate_hz"),
    [
        ("HackRF-20250411_183354-433_92MHz-2_4MSps-2MHz.complex16s", 433.92e6, 2.4e6),
        ("USRP-2_437GHz-20MSps-20MHz.complex32s", 2.437e9, 20e6),
        ("RTL-SDR-27_145MHz-250KSps-250KHz.cs8", 27.145e6, 250e3),
        ("SDRPlay-125KHz-2MSps-1_536MHz.complex", 125e3, 2e6),
        ("433_92MHz-2_4MSps.complex16u", 433.92e6, 2.4e6),
        ("door_868_300MHz-1MSps.complex", 868.3e6, 1e6),
        ("door_433_92MHz_2_4Msps.cu8", 433.92e6, 2.4e6),
        ("door_433,92MHz_2,048Msps.cu8", 433.92e6, 2.048e6),
        ("433,920kHz 2,400,000sps.cu8", 433.92e6, 2.4e6),
        ("433,920M_250k.cu8", 433.92e6, 250e3),
        ("1,090MHz_2Msps.cu8", None, 2e6),
        ("433.92MHz,250k.cu8", 433.92e6, 250e3),
        ("40_68MHz.complex", 40.68e6, None),
        ("1_433MHz_250k.cu8", 433e6, 250e3),
        ("take_1_433MHz-2MSps.complex", 433e6, 2e6),
        ("2024-01-31_433MHz-2Msps.cs8", 433e6, 2e6),
        ("g001_98MHz_2Msps.cu8", 98e6, 2e6),
        ("capture_433.92M_250k", 433.92e6, 250e3),
        ("2024-02-01_12-00-00_2400000SPS_137100000Hz.cs16", 137.1e6, 2.4e6),
    ],
)
def test_tuning(name, center_hz, rate_hz):
    assert from_name(Path(name), "")[:2] == (rate_hz, center_hz)


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("SDRSharp_20240201_120000Z_7100kHz_IQ.wav", NOON),
        ("HDSDR_20240201_120000Z_7100kHz_RF.wav", NOON),
        ("SDRuno_20240201_120000Z_7100kHz.wav", NOON),
        ("gqrx_20240201_120000_7100000_250000_fc.raw", NOON),
        ("SDRuno_20240201_140000_7100kHz.wav", NOON),
        ("baseband_7100000Hz_14-00-00_01-02-2024.wav", NOON),
        ("HackRF-20240201_140000-7_1MHz-2MSps.complex16s", NOON),
        ("20249999_120000_7100kHz.wav", None),
    ],
)
def test_a_start_is_local_unless_it_is_in_utc(name, start):
    assert from_name(Path(name), "UTC+2")[1:] == (7.1e6, start)
