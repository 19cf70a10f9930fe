"""What is an event, and what is none."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pytest

import sslspec
from sslspec import jobs
from sslspec.explore.events import looks
from sslspec.explore.events.detector import EventDetector
from sslspec.runs.config_files import load_config
from sslspec.simulate import iq_site
from sslspec.simulate.site import Site
from tests.watch.sites import CHANGES, IQ_CENTRE_HZ, IQ_NAME, IQ_RATE_HZ, SITE, TUESDAY, emitter_at, rows_of


def events_of(model, segment, power_db):
    detector = EventDetector(model, "UTC")
    detector.feed(segment, power_db.astype(np.float32))
    return detector.decide(ended=True)


@pytest.fixture(scope="module")
def model(roof):
    return jobs.load_cataloguer(roof).model


def test_each_change_is_one_event_and_is_told_in_time(model):
    power_db = SITE.changed(TUESDAY)[0]
    segment, detector, told = SITE.recording(TUESDAY, power_db).segments[0], EventDetector(model, "UTC"), []
    for row, sweep in enumerate(power_db):
        detector.feed(segment, sweep[None])
        told += [(row, event) for event in detector.decide()]
    assert [event for _, event in told] == events_of(model, segment, power_db)
    for (row, event), (kind, start, centre_hz) in zip(told, CHANGES, strict=True):
        assert (event["event"], event["centre_hz"]) == (kind, pytest.approx(centre_hz, abs=10e3))
        assert start <= row < start + (3 if kind in ("new", "back", "louder") else 20)


def _received_otherwise(case, power):
    """The frequencies, their step, and the power."""
    hz, step = SITE.hz, SITE.span_hz / SITE.bins
    return {
        "the same": (hz, step, power),
        "gain": (hz, step, power * 10.0 ** (np.arange(len(power))[:, None] > 60)),
        "ppm": (hz, step, np.array([np.interp(hz, hz * (1 + 5e-6), row) for row in power])),
        "coarser": (hz.reshape(-1, 2).mean(1), 2 * step, power.reshape(len(power), -1, 2).sum(2)),
        "finer": ((hz[:, None] + [-step / 4, step / 4]).ravel(), step / 2, np.repeat(power, 2, 1) / 2),
        "a part": (hz[100:300], step, power[:, 100:300]),
        "lost hops": (hz, step, np.where((np.arange(len(power))[:, None] % 40 < 30) & (hz < 90e6), np.nan, power)),
    }[case]


@pytest.mark.parametrize("case", ["the same", "gain", "ppm", "coarser", "finer", "a part", "lost hops"])
def test_another_receiver_is_no_event(model, case):
    power_db = next(SITE.chunks(TUESDAY, TUESDAY + 150))[1]
    hz, step, power = _received_otherwise(case, 10 ** (power_db / 10))
    segment = SITE.recording(TUESDAY, power_db).segments[0]
    segment = dataclasses.replace(segment, bins=len(hz), frequencies_hz=hz, bin_width_hz=step)
    assert events_of(model, segment, 10 * np.log10(power)) == []


@pytest.mark.parametrize(("rows", "gone"), [(5, []), (60, [0]), (400, [0, 10])])
def test_an_emitter_is_gone_only_once_its_habits_rule_out_a_pause(model, rows, gone):
    """Emitter 0 is always on, and 10 is a beacon that is heard every 60 rows."""
    power_db = SITE.received(TUESDAY, sum(SITE.power(TUESDAY, TUESDAY + rows, muted=(0, 10))))
    events = events_of(model, SITE.recording(TUESDAY, power_db).segments[0], power_db)
    assert [(one["event"], one["centre_hz"]) for one in events] == [
        ("gone", pytest.approx(SITE.emitters_hz[number], abs=10e3)) for number in gone
    ]


def test_a_station_that_fades_for_good_is_weaker(model):
    signals, floor = SITE.power(TUESDAY, TUESDAY + 60)
    power_db = SITE.received(TUESDAY, floor + signals / 20 + 0.95 * SITE.power(TUESDAY, TUESDAY + 60, (0,))[0])
    (event,) = events_of(model, SITE.recording(TUESDAY, power_db).segments[0], power_db)
    assert (event["event"], event["centre_hz"]) == ("weaker", pytest.approx(SITE.emitters_hz[0], abs=10e3))


def test_a_station_of_the_daytime_is_missed_only_by_day():
    site = Site(bins=256, row_seconds=120)
    days = site.recording(0, np.vstack([power_db for _, power_db in site.chunks(0, 1440)]))
    model = sslspec.SpectrumClusterer().fit(days).cataloguer_.model

    def without_it(hour):
        start = 1440 + 30 * hour
        power_db = site.received(start, sum(site.power(start, start + 90, muted=(6,))))
        return events_of(model, site.recording(start, power_db).segments[0], power_db)

    assert without_it(1) == []
    assert [(one["event"], one["centre_hz"]) for one in without_it(11)] == [
        ("gone", pytest.approx(site.emitters_hz[6], abs=20e3))
    ]


def test_predict_leads_with_the_events_and_a_pirate_takes_no_known_name(roof, launch, tmp_path):
    words = "predict", f"--model={roof}", "--fail_on_events"
    done = launch(*words, f"--input={roof.parent / 'tuesday.csv'}", f"--workdir={tmp_path / 'a'}", check=False)
    assert (done.returncode, done.stdout.splitlines()[0]) == (3, "Events: 1 new, 1 gone, 1 back, 1 louder, 1 floor.")
    new, gone, *_ = rows_of(tmp_path / "a/events.csv")
    assert (gone["name"], new["time"]) == ("Radio Ö", "2024-01-02T00:06:40.000000+00:00")
    assert emitter_at(tmp_path / "a", CHANGES[0][2])["emitter"] == new["emitter"]
    assert new["emitter"] not in [row["emitter"] for row in rows_of(roof / "emitters.csv")]
    assert new["name"].startswith("unknown")
    usual = launch(*words, f"--input={roof.parent / 'monday.csv'}", f"--workdir={tmp_path / 'b'}")
    assert usual.stdout.startswith("Events: none.")


def test_repeats_of_a_stranger_in_iq_are_one_event_and_one_emitter(shed):
    estimator, expected = sslspec.load(shed), iq_site.changed_schedule(12)[1]
    events = estimator.events(shed.parent / IQ_NAME)
    assert sorted(events.select("event", "centre_hz").rows()) == [
        (kind, pytest.approx(IQ_CENTRE_HZ + offset_hz, abs=5e3)) for kind, offset_hz, _ in sorted(expected)
    ]
    stranger = events.filter(event="new").sort("centre_hz")["emitter"][0]
    assert estimator.catalogue(shed.parent / IQ_NAME).emitters.filter(emitter=stranger)["transmissions"].item() == 3


def test_a_device_that_wandered_may_wander(tmp_path):
    def recording(name, offsets_hz):
        sent = [iq_site.Sent(0, 0.2 + 0.75 * n, offset_hz, 25) for n, offset_hz in enumerate(offsets_hz)]
        (path := tmp_path / f"{name}_{IQ_NAME}").write_bytes(b"".join(iq_site.as_cu8(sent, 5, IQ_RATE_HZ, len(name))))
        return path

    estimator = sslspec.SpectrumClusterer().fit(recording("a", [20e3, 65e3, 35e3, 80e3, 50e3, 10e3]))
    events = estimator.events(recording("bb", [28e3, 72e3, 88e3, -90e3, 43e3, 57e3]))
    assert events.select("event", "centre_hz").rows() == [("new", pytest.approx(IQ_CENTRE_HZ - 90e3, abs=5e3))]


def test_a_model_of_format_1_says_that_it_gives_no_events(tmp_path):
    stored = Path(__file__).parents[1] / "stored_runs/v1"
    run, waterfall = Path(shutil.copytree(stored / "explore", tmp_path / "run")), stored / "waterfall.npy"
    assert "gives no events" in jobs.predict(run, str(waterfall), tmp_path / "new", {})[0]
    assert not (tmp_path / "new/events.csv").exists()
    with pytest.raises(sslspec.InputError, match="gives no events"):
        sslspec.load(run).events(waterfall)
    with pytest.raises(sslspec.InputError, match="gives no events"):
        sslspec.load(run).watch("-", tmp_path / "live")


@pytest.mark.parametrize(("most_looks", "slow"), [(360, True), (144, False)])
def test_a_recording_too_long_for_a_look_a_row_still_tells_each_change(roof, tmp_path, monkeypatch, most_looks, slow):
    monkeypatch.setattr(looks, "_MOST_LOOKS", most_looks)
    jobs.run(load_config("explore", {"data.path": str(roof.parent / "monday.csv")}), tmp_path / "run")
    assert jobs.load_cataloguer(tmp_path / "run").model.baseline.pace == looks.Pace(10, slow, 7200 / most_looks)
    told = []
    for number, run in enumerate([roof, tmp_path / "run"]):
        jobs.predict(run, str(roof.parent / "tuesday.csv"), tmp_path / str(number), {})
        events = rows_of(tmp_path / str(number) / "events.csv")
        told.append(sorted((row["event"], round(float(row["centre_hz"]), -5)) for row in events))
    assert told[1] == told[0]
