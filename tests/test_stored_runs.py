"""Runs that users stored with a release open in every later one, and predict the same.

Never regenerate a folder under stored_runs/. A new format version adds a folder, and a migration for the older ones.
"""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

STORED = Path(__file__).parent / "stored_runs"
RUNS = sorted(path.parent for path in STORED.glob("*/*/config.json"))


def column(path, name):
    with path.open(newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def probability_of_bpsk(run):
    labels, confidence = (np.array(column(run / "predictions.csv", name)) for name in ("label", "confidence"))
    assert set(labels) == {"BPSK", "CPFSK"}
    return np.where(labels == "BPSK", confidence.astype(float), 1 - confidence.astype(float))


def test_each_job_has_a_stored_run():
    assert {run.name for run in RUNS} >= {"explore", "deepcluster_rn", "classify", "sgssc"}


@pytest.mark.parametrize("stored", RUNS, ids=lambda run: f"{run.parent.name}-{run.name}")
def test_a_stored_run_redraws_and_predicts_the_same(stored, launch, tmp_path):
    run, new = Path(shutil.copytree(stored, tmp_path / "run")), tmp_path / "new"
    clustering = (run / "names.csv").exists()
    source = stored.parent / ("waterfall.npy" if clustering else "frames.npz")
    launch("report", f"--workdir={run}")
    assert (run / "report.html").stat().st_size > 10_000
    launch("predict", f"--model={run}", f"--input={source}", f"--workdir={new}")
    if clustering:
        for name in ("cluster", "name", "occupied"):
            assert column(new / "assignments.csv", name) == column(stored / "assignments.csv", name)
        assert "Renamed" in column(new / "assignments.csv", "name")
    else:
        # The tolerance is for processors that multiply in bfloat16.
        np.testing.assert_allclose(probability_of_bpsk(new), probability_of_bpsk(stored), atol=0.03)
