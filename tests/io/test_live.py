import datetime as dt
import json
import os
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sslspec import InputError, load_recording
from sslspec.io.live import Block, Gap, follow
from sslspec.io.live.blocks import Chunk
from sslspec.io.live.iq import IqDecoder
from sslspec.io.live.sweeps import SweepDecoder
from sslspec.io.recordings.options import ReadOptions
from sslspec.io.recordings.raw_iq import ENCODINGS
from tests.io.test_sweep_csv import ranges, sweep

IQ = np.random.default_rng(0).integers(0, 256, 1 << 16, np.uint8).tobytes()
PLAIN = ReadOptions()


def fed(decoder, content, size):
    chunks = (Chunk(content[at : at + size], at) for at in range(0, len(content), size))
    return [item for chunk in chunks for item in decoder.feed(chunk)] + list(decoder.flush())


def blocks(items):
    return [item for item in items if isinstance(item, Block)]


def power(items):
    return np.concatenate([block.segment.read(0, block.segment.rows) for block in blocks(items)])


def assert_same(items, recording):
    segments = [block.segment for block in blocks(items)]
    rows = [row for segment in segments for row in segment.read(0, segment.rows)]
    assert len(rows) == len(recording.power_db)
    for row, expected in zip(rows, recording.power_db[:], strict=True):
        np.testing.assert_array_equal(row, expected[: len(row)])
    np.testing.assert_allclose(np.concatenate([s.times(np.arange(s.rows)) for s in segments]), recording.times, 0, 1e-6)
    starts = [block.segment for block in blocks(items) if not block.continues]
    for live, whole in zip(starts, recording.segments, strict=True):
        assert (live.first_row, live.hop_starts, live.dated) == (whole.first_row, whole.hop_starts, whole.dated)
        np.testing.assert_array_equal(live.frequencies_hz, whole.frequencies_hz)


SWEEPS = {
    "rtl": sweep()[0],
    "one hop": sweep(hops=1)[0],
    "hackrf": sweep("hackrf", hops=8)[0],
    "falling ranges": ranges((2400, 100)),
    "joined mid-sweep": sweep()[0][2:],
    "lost hops": [line for number, line in enumerate(sweep()[0]) if number not in (8, 15)],
    "cut": [*sweep()[0][:-2], sweep()[0][-2][:-20]],
    "CRLF": [line.replace("\n", "\r\n") for line in sweep()[0]],
    "paused": sweep(seconds=[0, 10, 20, 9000, 9010, 9020])[0],
    "retuned": sweep()[0] + sweep(hops=2, step=1e3, low=433e6, seconds=range(60, 120, 10))[0],
}


@pytest.mark.parametrize("size", [70, 333, 10**6])
@pytest.mark.parametrize("name", SWEEPS)
def test_sweeps_equal_the_files_however_they_arrive(tmp_path, name, size):
    (path := tmp_path / "a.csv").write_bytes(content := "".join(SWEEPS[name]).encode())
    items = fed(SweepDecoder(path, ReadOptions(timezone="UTC+2", ppm=3, level_offset_db=7)), content, size)
    assert_same(items, load_recording(path, timezone="UTC+2", ppm=3, level_offset_db=7))
    assert [(gap.cause, gap.seconds) for gap in items if isinstance(gap, Gap)] == [("paused", 8970)] * (
        name == "paused"
    )


def test_a_sweep_is_out_with_its_last_hop():
    decoder = SweepDecoder(Path("-"), PLAIN)
    out = [len(blocks(decoder.feed(Chunk(line.encode(), 0)))) for line in sweep()[0]]
    assert np.flatnonzero(out).tolist() == [4, 7, 11, 15, 19, 23] and decoder.stall_seconds == 100


def test_time_runs_on_through_the_hour_that_autumn_repeats():
    clock = ["01:40", "02:10", "02:40", "02:10", "02:25", "02:40", "03:10"]
    content = "".join(f"2024-10-27, {time}:00, 100, 102, 1.00, 9, -1, -2\n" for time in clock).encode()
    items = fed(SweepDecoder(Path("-"), ReadOptions(timezone="Europe/Berlin")), content, 50)
    times = np.concatenate([block.segment.times(np.arange(block.segment.rows)) for block in items])
    assert np.diff(times).tolist() == [1800, 1800, 1800, 900, 900, 1800]


@given(st.sampled_from([".cu8", ".cs16"]), st.integers(2000, 70_000))
def test_iq_equals_the_files_however_it_arrives(tmp_path_factory, suffix, size):
    (path := tmp_path_factory.getbasetemp() / f"20240101_120000Z_433M_250k{suffix}").write_bytes(IQ)
    items, recording = fed(IqDecoder(path, ENCODINGS[suffix], PLAIN), IQ, size), load_recording(path)
    assert_same(items, recording)
    samples = np.concatenate([block.segment.samples.read(0, 10**6) for block in items])
    np.testing.assert_array_equal(samples, recording.captures[0].read(0, 10**6))


@pytest.mark.parametrize(("name", "content"), [("a.csv", "".join(sweep(rows=9)[0]).encode()), ("a_250k.cf32", IQ)])
def test_a_growing_file_resumes_after_any_block(tmp_path, name, content):
    path, position, items = tmp_path / name, None, []
    for size in len(content) // 3 + 11, 2 * len(content) // 3 + 5:
        path.write_bytes(content[:size])
        items.append(next(follow(str(path), PLAIN, position=position)))  # and is killed
        position = json.loads(json.dumps(items[-1].position))
    path.write_bytes(content)
    items += follow(str(path), PLAIN, position=position, end_after_seconds=0)
    np.testing.assert_array_equal(power(items), load_recording(path).power_db)
    assert [block.segment.first_row for block in items[1:]] == np.cumsum([b.segment.rows for b in items[:-1]]).tolist()
    assert not list(follow(str(path), PLAIN, position=items[-1].position, end_after_seconds=0))


def test_a_folder_gives_each_file_once_whatever_is_renamed_or_replaced(tmp_path):
    (tmp_path / "notes.txt").write_text("On the roof")
    (tmp_path / "b.bin").write_bytes(IQ[:1024])
    items = follow(str(tmp_path), ReadOptions(format="cu8"), stall_seconds=0.01)

    def next_block():
        segment = next(item for item in items if isinstance(item, Block)).segment
        return Path(segment.source).name, segment.first_row, segment.rows

    assert next_block() == ("b.bin", 0, 4)
    assert next(items).cause == "stalled"
    (tmp_path / "a.bin").write_bytes(IQ[1024:1536])
    assert next_block() == ("a.bin", 0, 2)
    (tmp_path / "a.bin").rename(tmp_path / "a1.bin")
    with (tmp_path / "b.bin").open("ab") as file:
        file.write(IQ[:256])
    assert next_block() == ("b.bin", 4, 1)
    (tmp_path / "b.bin").write_bytes(IQ[5000:9096])
    assert next_block() == ("b.bin", 0, 16)
    assert next(items).cause == "stalled"


def piped(tmp_path, write):
    os.mkfifo(path := tmp_path / "pipe")

    def run():
        with path.open("wb", buffering=0) as file:
            write(file)

    (writer := threading.Thread(target=run, daemon=True)).start()
    return str(path), writer


def test_a_writer_that_is_ahead_of_the_clock_waits_and_loses_nothing(tmp_path):
    (tmp_path / "a.cu8").write_bytes(IQ * 8)
    path, _ = piped(tmp_path, lambda file: file.write(IQ * 8))
    items = list(follow(path, ReadOptions(format="cu8", sample_rate_hz=100.0), buffer_bytes=1000))
    np.testing.assert_array_equal(power(items), load_recording(tmp_path / "a.cu8").power_db)
    assert [block.continues for block in items] == [False] + [True] * (len(items) - 1) and items[0].segment.dated


@pytest.mark.parametrize("pause", [0.5, 0], ids=["midway", "at the end"])
def test_what_a_slow_reader_misses_is_reported_and_shifts_nothing(tmp_path, pause):
    content, may_go_on, flooded = (IQ * 100)[:-3], threading.Event(), threading.Event()

    def write(file):
        file.write(content[:1001])
        may_go_on.wait()
        file.write(content[1001:-9000])
        if pause:
            flooded.set()
        time.sleep(pause)
        file.write(content[-9000:])
        file.close()
        time.sleep(0.2)
        flooded.set()

    (tmp_path / "a.cu8").write_bytes(content)
    options = ReadOptions(fft_size=128, format="cu8", sample_rate_hz=1e9)
    stream = follow(piped(tmp_path, write)[0], options, buffer_bytes=100_000)
    items = [next(stream)]
    may_go_on.set()
    assert flooded.wait(30)
    items += stream
    whole = load_recording(tmp_path / "a.cu8", fft_size=128).power_db
    for segment in (block.segment for block in blocks(items)):
        np.testing.assert_array_equal(segment.read(0, segment.rows), whole[segment.first_row :][: segment.rows])
    gaps = [item for item in items if isinstance(item, Gap)]
    assert {gap.cause for gap in gaps} == {"dropped"} and sum(not b.continues for b in blocks(items)) == len(gaps) + 1
    assert sum(gap.seconds for gap in gaps) * 1e9 == pytest.approx(128 * (len(whole) - len(power(items))))


def test_iq_is_timed_anew_after_a_stall():
    decoder = IqDecoder(Path("-"), ENCODINGS[".cu8"], ReadOptions(sample_rate_hz=128.0))
    start = dt.datetime(2024, 1, 1, tzinfo=dt.UTC).timestamp()
    found = [next(decoder.feed(Chunk(IQ[:256], 256 * n, start + late))) for n, late in enumerate([1, 2.3, 63])]
    assert [block.continues for block in found] == [False, True, False]
    # A chunk that is only late moves the clock by no more than a crystal may drift.
    assert [b.segment.times(np.array(0)) - start for b in found] == pytest.approx([0, 1.0002, 62], abs=1e-6)


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (IQ, PLAIN, "for IQ, give --config.data.format"),
        (b"a;b\n1;2\n", PLAIN, "is no sweep"),
        (b"2024-03-27, 10:00:00, 100, 200, 1.00, 9, -1, -2\n" * 3, PLAIN, "imply 100"),
    ],
)
def test_a_pipe_of_something_else_is_refused(tmp_path, content, options, cause):
    with pytest.raises(InputError, match=cause):
        list(follow(piped(tmp_path, lambda file: file.write(content))[0], options))


def test_what_cannot_be_followed_is_named(tmp_path):
    with pytest.raises(InputError, match="sample_rate_hz"):
        next(follow("-", ReadOptions(format="cu8")))
    np.save(tmp_path / "a.npy", -np.ones((4, 4)))
    with pytest.raises(InputError, match="cannot be followed"):
        next(follow(str(tmp_path / "a.npy"), PLAIN))
