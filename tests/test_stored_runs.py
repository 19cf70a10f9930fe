"""Runs that users stored with a release open in every later one, and predict the same.

Never regenerate a folder under stored_runs/. A new format version adds a folder, and a migration for the older ones.
"""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import sslspec
from sslspec.simulate.devices import random_devices, simulate_devices

STORED = Path(__file__).parent / "stored_runs"
RUNS = sorted(path.parent for path in STORED.glob("*/*/config.json"))


def column(path, name):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [row[name] for row in csv.DictReader(file)]


def probability_of_first_class(run):
    labels, confidence = (np.array(column(run / "predictions.csv", name)) for name in ("label", "confidence"))
    assert len(set(labels)) == 2
    return min(labels), np.where(labels == min(labels), confidence.astype(float), 1 - confidence.astype(float))


def input_of(stored, folder):
    """The IQ recording is too large to keep, and is simulated again."""
    if stored.name != "explore_iq":
        return stored.parent / json.loads((stored / "config.json").read_text())["config"]["data"]["path"]
    samples, _ = simulate_devices(random_devices(12, seed=0), transmissions=5, seed=0)
    (samples / 32).astype(np.complex64).tofile(path := folder / "devices_433.92M_250k.cf32")
    return path


def test_each_job_has_a_stored_run():
    recipes = {"explore", "explore_iq", "deepcluster_rn", "classify", "classify_series", "classify_captures", "sgssc"}
    assert {run.name for run in RUNS} >= recipes


@pytest.mark.parametrize("stored", RUNS, ids=lambda run: f"{run.parent.name}-{run.name}")
def test_a_stored_run_redraws_and_predicts_the_same(stored, launch, tmp_path):
    run, new = Path(shutil.copytree(stored, tmp_path / "run")), tmp_path / "new"
    launch("report", f"--workdir={run}")
    assert (run / "report.html").stat().st_size > 10_000
    launch("predict", f"--model={run}", f"--input={input_of(stored, tmp_path)}", f"--workdir={new}")
    if (run / "names.csv").exists():
        # explore's tiles are drawn from boxes now, which may reach a tile more or less.
        least = 0.95 if stored.name == "explore_iq" else 1
        for name in ("cluster", "name", "occupied"):
            assert np.mean(np.equal(*(column(one / "assignments.csv", name) for one in (new, stored)))) >= least
        assert {"Renamed", "Device A"} & set(column(new / "assignments.csv", "name"))
    else:
        (found_class, found), (stored_class, expected) = map(probability_of_first_class, (new, stored))
        assert found_class == stored_class
        # The tolerance is for processors that multiply in bfloat16.
        np.testing.assert_allclose(found, expected, atol=0.03)


def test_a_run_that_holds_only_tiles_exports_as_it_did(launch, tmp_path):
    run = Path(shutil.copytree(STORED / "v1/explore_iq", tmp_path / "run"))
    launch("export", f"--workdir={run}", f"--output={tmp_path / 'boxes.csv'}")
    assert (tmp_path / "boxes.csv").read_text() == (run / "export.csv").read_text()


def test_the_command_that_made_a_stored_run_finds_it_finished(launch, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / "v1", tmp_path / "v1", ignore=shutil.ignore_patterns("*_*")))
    assert (
        "already finished" in launch("--config=explore", "--config.data.path=waterfall.npy", "--workdir=explore").stdout
    )
    assert "Renamed" in sslspec.load("explore").predict_names("waterfall.npy")


@pytest.mark.parametrize("name", ["explore", "explore_captures"])
def test_a_stored_run_of_emitters_lists_them_as_it_did_and_finds_nothing_new(name, launch, tmp_path):
    run, new = Path(shutil.copytree(STORED / "v2" / name, tmp_path / "run")), tmp_path / "new"
    launch("predict", f"--model={run}", f"--input={input_of(STORED / 'v2' / name, tmp_path)}", f"--workdir={new}")
    for heading in ("emitter", "name", "transmissions", "modulation"):
        assert column(new / "emitters.csv", heading) == column(run / "emitters.csv", heading)
    assert column(new / "events.csv", "event") == []
    launch("export", f"--workdir={run}", f"--output={tmp_path / 'boxes.csv'}")
    assert set(column(tmp_path / "boxes.csv", "name")) == set(column(run / "emitters.csv", "name"))
