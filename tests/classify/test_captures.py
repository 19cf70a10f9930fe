"""IQ captures from end to end: one clear file of each device, and others at another rate, tuning and level."""

import csv
import json

import numpy as np
import pytest

import sslspec
from sslspec import jobs
from sslspec.classify import recipe
from sslspec.classify.refit import refit
from sslspec.classify.suggest import suggest
from sslspec.runs.config_files import load_config

UNITS_S = {"bell": 200e-6, "gate": 500e-6, "pump": 1200e-6}


def capture(path, device, rate=250_000, offset_hz=30e3, amplitude=0.3):
    """A packet of pulse-width keying from 0.1 s on; of the device `sweep`, chirps."""
    rng = np.random.default_rng(len(str(path.name)) + rate)
    if device == "sweep":
        sent = np.tile(np.exp(2j * np.pi * np.cumsum(np.linspace(-15e3, 15e3, rate // 200)) / rate), 20)
    else:
        runs = np.ravel([(1, 3) if bit else (3, 1) for bit in rng.integers(2, size=32)]) * round(UNITS_S[device] * rate)
        sent = np.repeat(np.arange(len(runs)) % 2 == 0, runs)
    z = np.pad(amplitude * sent * np.exp(2j * np.pi * offset_hz / rate * np.arange(len(sent))), rate // 10)
    path = path.with_name(f"{path.name}_433.92M_{rate // 1000}k.cf32")
    path.parent.mkdir(parents=True, exist_ok=True)
    (z + 0.01 * rng.normal(size=(len(z), 2)).view(complex)[:, 0]).astype(np.complex64).tofile(path)


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def run(tmp_path):
    for device in UNITS_S:
        capture(tmp_path / "data" / device / "a", device)
    lines = jobs.run(load_config("classify", {"data.path": tmp_path / "data"}), tmp_path / "run")
    assert lines[1].startswith("Not tested: bell, gate, pump.")
    return tmp_path / "run"


def test_rate_tuning_and_level_do_not_matter_and_files_are_what_is_counted(run, tmp_path):
    for device in UNITS_S:
        capture(tmp_path / "new" / device.upper() / "b", device, 1_024_000, -200e3, 0.02)
    capture(tmp_path / "new/bell/wrongly filed", "gate")
    capture(tmp_path / "new/stranger", "sweep")
    lines = jobs.predict(run, str(tmp_path / "new"), tmp_path / "out", {})
    files, boxes = rows(tmp_path / "out/predictions.csv"), rows(tmp_path / "out/box_predictions.csv")
    assert [row["label"] for row in files[:4]] == ["bell", "gate", "pump", "gate"]
    assert [row["unfamiliar"] for row in files] == list("00001") and float(files[4]["confidence"]) < 0.4
    assert lines[1].startswith("Accuracy 0.750, measured on 4 recordings")
    assert json.loads((tmp_path / "out/metrics.json").read_text())["signals"] == 5
    assert [row["label"] for row in boxes] == [row["label"] for row in files]
    assert [float(row["time_start"]) for row in boxes] == pytest.approx([0.1] * 5, abs=2e-3)
    assert float(boxes[0]["freq_low_hz"]) < 433.72e6 < float(boxes[0]["freq_high_hz"])

    frames = sslspec.load_signals(tmp_path / "new")
    expected = np.array([row["label"] for row in files])[frames.source]
    fitted = sslspec.SignalClassifier().fit(sslspec.load_signals(tmp_path / "data"))
    for classifier in (sslspec.load(run), fitted):
        assert classifier.predict(frames).tolist() == expected.tolist()
        assert classifier.unfamiliar(frames).tolist() == (frames.source == 4).tolist()
    with pytest.raises(sslspec.InputError, match="holds no IQ recording"):
        fitted.predict(frames.x)


def test_a_file_without_a_rate_is_read_at_the_models(run, tmp_path):
    (path,) = (tmp_path / "data/gate").iterdir()
    jobs.predict(run, str(path.rename(tmp_path / "x.cf32")), tmp_path / "out", {})
    assert [(row["label"], row["unfamiliar"]) for row in rows(tmp_path / "out/predictions.csv")] == [("gate", "0")]


def test_a_new_file_is_suggested_labelled_and_followed_when_it_moves(run, tmp_path):
    capture(tmp_path / "data/new", "sweep")
    suggest(jobs.load_classifier, run, 5)
    (line,) = rows(run / "suggestions.csv")
    (run / "suggestions.csv").write_text(f"source,index,label\n{line['source']},0,radar\n")
    (tmp_path / "data/unsorted").mkdir()
    (moved,) = (tmp_path / "data").glob("new*")
    moved.rename(tmp_path / "data/unsorted" / moved.name)
    refit(recipe, run)
    assert [row["label"] for row in rows(run / "predictions.csv")] == ["bell", "gate", "pump", "radar"]
