"""From a live input to events, and what stays in memory and on disk."""

import contextlib
import gc
import itertools
import json
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest

import sslspec
from sslspec import jobs
from sslspec.io.live import Block, Complete, Gap, follow
from sslspec.io.live.blocks import Chunk
from sslspec.io.live.iq import IqDecoder
from sslspec.io.recordings.options import ReadOptions
from sslspec.io.recordings.raw_iq import ENCODINGS
from sslspec.simulate import iq_site
from sslspec.watch.journal import Journal
from sslspec.watch.source import START, parts_after, read_ahead
from sslspec.watch.stream import Stream
from sslspec.watch.watcher import Watcher
from tests.watch.sites import (
    CHANGES,
    IQ_CENTRE_HZ,
    IQ_NAME,
    IQ_RATE_HZ,
    SITE,
    emitter_at,
    name_emitter,
    rows_of,
)

LAUNCH = Path(__file__).parents[2] / "launch.py"


@contextlib.contextmanager
def watcher_in(folder, run, iq_bytes=0):
    with contextlib.closing(Journal(folder)) as journal:
        yield Watcher(jobs.load_cataloguer(run), folder, journal, START, "UTC", "", iq_bytes)


def iq_items(air, size, waiting=0):
    decoder = IqDecoder(Path(IQ_NAME), ENCODINGS[".cu8"], ReadOptions())
    chunks = (Chunk(air[at : at + size], at, waiting=waiting) for at in range(0, len(air), size))
    return read_ahead(parts_after(START, (block for chunk in chunks for block in decoder.feed(chunk)), None))


def told(rows):
    return sorted((row["event"], int(row["emitter"]), round(float(row["centre_hz"]), -3)) for row in rows)


@pytest.fixture(scope="module")
def predicted_iq(shed):
    return told(sslspec.load(shed).events(shed.parent / IQ_NAME).to_dicts())


def test_a_pipe_of_sweeps_gives_the_events_of_predict(roof, tmp_path):
    sweeps = roof.parent / "tuesday.csv"
    words = [sys.executable, LAUNCH, "watch", f"--model={roof}", "--input=-", f"--workdir={tmp_path / 'live'}"]
    done = subprocess.run(words, input=sweeps.read_bytes(), capture_output=True, check=True)
    predicted = sslspec.load(roof).events(sweeps).with_columns(source="source").to_dicts()
    assert [json.loads(line) for line in done.stdout.splitlines()] == [row | {"source": "-"} for row in predicted]
    assert [row["event"] for row in rows_of(tmp_path / "live/events.csv")] == [event for event, *_ in CHANGES]
    assert emitter_at(tmp_path / "live", SITE.emitters_hz[0])["name"] == "Radio Ö"


def test_iq_gives_the_events_of_predict_within_a_second_and_keeps_what_is_unknown(shed, predicted_iq, tmp_path):
    arrivals = []
    with watcher_in(tmp_path, shed, 5e6) as watcher:
        for number, item in enumerate(iq_items((shed.parent / IQ_NAME).read_bytes(), IQ_RATE_HZ // 5), 1):
            watcher.take(item)
            arrivals += [number / 10] * (watcher.count - len(arrivals))
        watcher.finish()
    events = rows_of(tmp_path / "events.csv")
    assert told(events) == predicted_iq
    for kind, offset_hz, start in iq_site.changed_schedule(12)[1]:
        (at,) = (
            at
            for at, row in zip(arrivals, events, strict=True)
            if row["event"] == kind and abs(float(row["centre_hz"]) - IQ_CENTRE_HZ - offset_hz) < 5e3
        )
        assert kind == "gone" or start < at < start + 0.85
    kept = [sslspec.load_recording(path).segments[0].samples for path in sorted(tmp_path.glob("iq/*.sigmf-meta"))]
    assert [one.center_hz - IQ_CENTRE_HZ for one in kept] == pytest.approx([-30e3, -100e3, 12e3, 62e3], abs=5e3)


def test_a_watch_that_is_behind_gives_the_same_events(shed, predicted_iq, tmp_path):
    """Half a row later, too: the louder sensor must stay itself when the jammer sets in beside it."""
    with watcher_in(tmp_path, shed) as watcher:
        for item in iq_items((shed.parent / IQ_NAME).read_bytes()[128:], 300_001, waiting=10**6):
            watcher.take(item)
        watcher.finish()
    assert told(rows_of(tmp_path / "events.csv")) == predicted_iq


def test_the_last_capture_in_a_folder_does_not_wait_for_another(shed, tmp_path):
    (captures := tmp_path / "captures").mkdir()
    air = b"".join(iq_site.as_cu8([iq_site.Sent(3, 0.02, -30e3, 25)], 1, IQ_RATE_HZ, 0))
    (captures / f"g001_{IQ_NAME}").write_bytes(air[:90_000])
    with watcher_in(tmp_path, shed) as watcher, contextlib.closing(follow(str(captures), ReadOptions())) as items:
        for item in itertools.islice(parts_after(START, items, None), 2):
            watcher.take(item)
    assert isinstance(item, Complete) and [row["event"] for row in rows_of(tmp_path / "events.csv")] == ["new"]


def test_without_a_model_it_learns_first_and_only_once(roof, tmp_path):
    monday, tuesday = ((roof.parent / f"{day}.csv").read_text().splitlines(True) for day in ("monday", "tuesday"))
    growing, events = tmp_path / "growing.csv", []
    for lines in tuesday[:130], tuesday:
        growing.write_text("".join(monday + lines))
        sslspec.SpectrumClusterer().watch(
            growing, tmp_path / "live", learn_minutes=110, on_event=events.append, end_after_seconds=0
        )
    assert [event["event"] for event in events] == ["gap"] + [event for event, *_ in CHANGES]
    assert len(sslspec.load(tmp_path / "live").events(roof.parent / "tuesday.csv")) == len(CHANGES)


def test_a_dismissed_emitter_raises_nothing_and_a_gap_is_recorded(roof, tmp_path, caplog):
    power_db, _ = SITE.changed(0)
    blocks = [
        Block(SITE.recording(start, power_db[start:stop]).segments[0], start > 0, 0)
        for start, stop in [(0, 90), (90, 200)]
    ]
    first, second = parts_after(START, iter(blocks), None)
    with watcher_in(tmp_path, roof) as watcher:
        watcher.take(first)
        name_emitter(tmp_path, SITE.emitters_hz[0], "Radio Ö", occupied=0)
        watcher.take(second)
        watcher.take(Gap("dropped", "-", 1.7e9, 2.5))
    new, gap = rows_of(tmp_path / "events.csv")
    assert (new["event"], gap["event"], gap["time"]) == ("new", "gap", "2023-11-14T22:13:20.000000+00:00")
    assert "could not keep up, and dropped 2.5 s" in gap["detail"]


def test_the_table_of_emitters_is_right_even_when_it_is_not_the_latest(roof, tmp_path, monkeypatch):
    monkeypatch.setattr("sslspec.watch.watcher._SAVE_SECONDS", 0)
    monkeypatch.setattr("sslspec.watch.watcher._TALLY_SHARE", 1e-9)
    power_db, _ = SITE.changed(0)
    blocks = (Block(SITE.recording(at, power_db[at : at + 18]).segments[0], at > 0, 0) for at in (0, 18, 36))
    with watcher_in(tmp_path, roof) as watcher:
        for part in parts_after(START, blocks, None):
            watcher.take(part)
            assert float(emitter_at(tmp_path, SITE.emitters_hz[0])["duty_cycle"]) == 1
    assert emitter_at(tmp_path, CHANGES[0][2])["name"] == "unknown"


def held_bytes(root):
    seen, waiting, total = set(), [root], 0
    while waiting:
        if id(one := waiting.pop()) not in seen and not isinstance(one, type | types.ModuleType):
            seen.add(id(one))
            total += sys.getsizeof(one)
            if isinstance(one, types.FunctionType):
                waiting += one.__closure__ or ()
            else:
                waiting += [one.base] if isinstance(one, np.ndarray) else gc.get_referents(one)
    return total


def test_memory_is_flat(roof, tmp_path, monkeypatch):
    """With short windows, all that is kept of the recent past is full after 256 rows. One row has 2,048 bytes."""
    monkeypatch.setattr("sslspec.activity.windows._MOST_ROWS", 32)
    monkeypatch.setattr("sslspec.watch.watcher._SAVE_SECONDS", 0)
    chunks = SITE.chunks(0, 4 * 256)
    blocks = (Block(SITE.recording(first, power_db).segments[0], first > 0, 0) for first, power_db in chunks)
    with watcher_in(tmp_path, roof) as watcher:
        sizes = [watcher.take(part) or held_bytes(watcher) for part in parts_after(START, blocks, None)]
    assert sizes[1] > 256 * 2048 and sizes[3] - sizes[1] < 512 * 64


def test_of_iq_only_the_recent_past_is_held(monkeypatch):
    monkeypatch.setattr("sslspec.activity.tracker.Tracker.samples_needed", 50_000)
    monkeypatch.setattr("sslspec.activity.tracker.Tracker.feed", lambda *_: [])
    air = np.random.default_rng(0).bytes(2_560_000)
    parts = iq_items(air, 25_600)
    stream = Stream((first := next(parts)).segment)
    for part in [first, *parts]:
        stream.add(part.segment)
    assert held_bytes(stream) < 300_000
    expected = ENCODINGS[".cu8"].decode(np.frombuffer(air[-100_000:], np.uint8))
    np.testing.assert_array_equal(stream.segment.samples.read(1_230_000, 1_280_000), expected)
