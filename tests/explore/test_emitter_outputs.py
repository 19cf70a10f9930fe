"""What a user does with a list of emitters: services, known frequencies, names, occupancy and samples."""

import csv
import datetime as dt
import json
import shutil

import numpy as np
import pytest
import sigmf

from sslspec import jobs
from sslspec.errors import InputError
from sslspec.explore.kinds import find_kinds
from sslspec.results.services import Services
from sslspec.runs.clustering.export import export
from sslspec.runs.config_files import load_config

CHANNELS_HZ = 145.1e6, 145.5e6, 145.8e6


def rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def write_sweep(path, seed):
    """Two hours in sweeps of 10 s: a station, a channel that is on for a quarter of the first hour, and a pager."""
    power = np.random.default_rng(seed).normal(-40, 0.7, (720, 200))
    power[:, 18:23] += 20
    power[:360][np.arange(360) % 40 < 10, 99:102] += 15
    power[5::24, 159:162] += 15
    with path.open("w") as file:
        for row, levels in enumerate(power):
            stamp = f"{dt.datetime(2026, 3, 2 + seed, 8) + dt.timedelta(seconds=10 * row):%Y-%m-%d, %H:%M:%S}"
            cells = ", ".join(f"{level:.2f}" for level in [*levels, levels[-1]])
            print(f"{stamp}, 145000000, 146000000, 5000.00, 64, {cells}", file=file)


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("emitters")
    write_sweep(folder / "sweep.csv", 0)
    (folder / "plan.csv").write_text("# GQRX\n145400000, 145600000, FM, 12500, #FF0000, Simplex calling\n")
    (folder / "known.csv").write_text("frequency_mhz,name\n145.101,Repeater\n145.3,Silent\n")
    files = {"path": "sweep.csv", "band_plan": "plan.csv", "known_frequencies": "known.csv"}
    jobs.run(load_config("explore", {f"data.{key}": str(folder / name) for key, name in files.items()}), folder / "run")
    return folder / "run"


@pytest.fixture
def run(learnt, tmp_path):
    return shutil.copytree(learnt, tmp_path / "run")


def test_emitters_get_their_service_and_their_known_name(run):
    emitters = rows(run / "emitters.csv")
    assert [float(row["centre_hz"]) for row in emitters] == pytest.approx(CHANNELS_HZ, abs=3e3)
    assert [row["service"] for row in emitters] == ["Amateur 2 m", "Simplex calling", "Amateur 2 m"]
    assert [(row["name"] == "Repeater", row["listed"]) for row in emitters] == [(True, "1"), (False, "0"), (False, "0")]
    assert [int(row["transmissions"]) for row in emitters] == [1, 9, 30]


def test_occupancy_is_the_share_of_each_hour(run, tmp_path):
    export(run, tmp_path / "hours.csv", occupancy=True)
    hours = rows(tmp_path / "hours.csv")
    assert [row["hour_start"][:16] for row in hours] == ["2026-03-02T08:00", "2026-03-02T09:00"] * 3
    assert [float(row["occupancy"]) for row in hours] == pytest.approx([1, 1, 0.25, 0, 1 / 24, 1 / 24], abs=1e-3)


def test_an_emitters_name_and_its_dismissal_reach_the_next_days_export(run, tmp_path):
    (run / "emitter_names.csv").write_text("emitter,name,occupied\n0,Spur,0\n1,Club net,1\n")
    write_sweep(tmp_path / "next.csv", 1)
    jobs.predict(run, str(tmp_path / "next.csv"), tmp_path / "next", {})
    export(tmp_path / "next", tmp_path / "boxes.csv")
    boxes = rows(tmp_path / "boxes.csv")
    assert len(boxes) == 39 and [row["emitter"] for row in boxes if row["name"] == "Club net"] == ["1"] * 9


def test_a_transmissions_samples_are_exported_tuned_to_it(tmp_path):
    samples = np.random.default_rng(0).normal(0, 0.01, (250_000, 2)) @ [1, 1j]
    samples[100_000:125_000] += 0.3 * np.exp(2j * np.pi * 40.3e3 / 250e3 * np.arange(25_000))
    samples.astype(np.complex64).tofile(path := tmp_path / "key_433.92M_250k.cf32")
    jobs.run(load_config("explore", {"data.path": str(path)}), tmp_path / "run")
    export(tmp_path / "run", tmp_path / "one.sigmf-meta", transmission=0)
    (exported := sigmf.fromfile(str(tmp_path / "one.sigmf-meta"))).validate()
    tuned, rate_hz = exported.read_samples(), exported.get_global_field("core:sample_rate")
    offset_hz = np.angle(np.vdot(tuned[:-1], tuned[1:])) / (2 * np.pi) * rate_hz
    assert exported.get_captures()[0]["core:frequency"] + offset_hz == pytest.approx(433.9603e6, abs=70)
    assert np.count_nonzero(np.abs(tuned) > 0.15) / rate_hz == pytest.approx(0.1, abs=1e-3)
    with pytest.raises(InputError, match="no transmission 1"):
        export(tmp_path / "run", tmp_path / "two.sigmf-meta", transmission=1)


def test_sdr_plus_plus_plans_are_read_and_other_files_refused(tmp_path):
    bands = [{"name": "Wide", "start": 1e6, "end": 9e6}, {"name": "Narrow", "start": 2e6, "end": 3e6}]
    (plan := tmp_path / "plan.json").write_text(json.dumps({"bands": bands}))
    services = Services().with_files(str(plan), "")
    assert [services.service_at(hertz) for hertz in (2.5e6, 8e6, 100e6, 1e3)] == [
        "Narrow",
        "Wide",
        "FM broadcasting",
        "",
    ]
    plan.write_text("[1]")
    with pytest.raises(InputError, match="no band plan"):
        Services().with_files(str(plan), "")


@pytest.mark.parametrize(
    ("separation", "most", "expected"), [(1, 9, [0, 1, 2, 2, 2]), (0, 2, [0, 0, 1, 1, 1]), (0, 5, range(5))]
)
def test_kinds_too_faint_to_tell_apart_are_one_unless_more_are_asked_for(separation, most, expected):
    weights = np.array([2, 1, 0.1, 0.05, 0.01])
    assert find_kinds(np.eye(5, dtype=np.float32), weights, separation, most, least_weight=0.2).tolist() == list(
        expected
    )


def test_the_demos_five_senders_are_five_emitters(tmp_path):
    jobs.run(load_config("explore", {}), tmp_path / "run")
    assert len(rows(tmp_path / "run/emitters.csv")) == 5
