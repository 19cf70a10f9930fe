import numpy as np
import pytest
from matplotlib.image import imread

from sslspec import InputError
from sslspec.runs.info import describe_input


@pytest.fixture
def sweep(tmp_path):
    times = ["10:00:00", "10:00:10", "10:00:20", "13:00:30", "13:00:40"]
    path = tmp_path / "$roof$.csv"
    path.write_text("".join(f"2024-03-27, {time}, 88000000, 89000000, 1000000.00, 9, -1, -1\n" for time in times))
    return str(path)


def test_a_sweep_shows_its_span_gaps_and_tiles(sweep):
    text = "\n".join(describe_input(sweep, {}))
    for fact in "sweep CSV", "5 rows", "88–89 MHz", "10:00:00 to 2024-03-27 13:00:50", "3 h from", "2 of 128":
        assert fact in text


def test_iq_uses_the_options_given(tmp_path):
    (tmp_path / "a.cu8").write_bytes(bytes(4096))
    text = "\n".join(describe_input(str(tmp_path), {"fft_size": 64, "sample_rate_hz": 250e3}))
    assert "32 rows of 64 bins" in text and "2,048 at 250 kS/s" in text and "center_hz" in text


def test_signals_show_their_classes(tmp_path):
    np.savez(tmp_path / "a.npz", iq=np.ones((3, 2, 16)), label=["fm", "", "fm"])
    text = "\n".join(describe_input(str(tmp_path / "a.npz"), {}))
    assert "3 IQ frames of 16 samples" in text and "2 labelled, 1 not" in text and "fm (2)" in text


def test_a_picture_replaces_only_an_earlier_one(sweep, tmp_path):
    for _ in range(2):
        describe_input(sweep, {}, tmp_path / "a.png")
    assert imread(tmp_path / "a.png").shape[:2] == (600, 1100)
    (tmp_path / "b.png").write_bytes(b"mine")
    with pytest.raises(InputError, match="exists"):
        describe_input(sweep, {}, tmp_path / "b.png")


def test_a_file_that_is_neither_says_what_is_read(tmp_path):
    (tmp_path / "a.pdf").write_bytes(b"%PDF")
    with pytest.raises(InputError, match="reads sweep CSV"):
        describe_input(str(tmp_path / "a.pdf"), {})
