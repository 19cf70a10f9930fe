"""The manual's walk-through and examples run, and every other command in it is one that the launcher accepts."""

import contextlib
import csv
import json
import pickle
import re
import shlex
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import sslspec
from sslspec import cli
from sslspec.runs.config_files import load_config

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
STATION = "<b>Radio</b> =1+1"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def commands(text):
    lines = re.findall(r"^(?:\S*sslspec|\S*python launch\.py) (.*)", text.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def write_sweep(path, seed, newcomer=False):
    """rtl_power's layout: three hops of 128 bins, with a station in the first and bursts in the second."""
    rng = np.random.default_rng(seed)
    power = rng.normal(-40, 0.7, (1024, 384))
    power[:, 30:60] += 20
    for start in range(10, 1024, 32):
        power[start : start + 3, 200:204] += 15
    if newcomer:
        power[np.arange(1024), 265 + np.arange(1024) % 100] += 25
        power[np.arange(1024) % 64 < 20, 262:372] += 12
    with path.open("w") as file:
        for row, values in enumerate(power):
            stamp = f"{datetime(2024, 5, 20 + seed) + timedelta(seconds=10 * row):%Y-%m-%d, %H:%M:%S}"
            for hop, levels in enumerate(values.reshape(3, 128)):
                low, cells = 88_000_000 + hop * 640_000, ", ".join(f"{level:.2f}" for level in [*levels, levels[-1]])
                print(f"{stamp}, {low}, {low + 640_000}, 5000.00, 64, {cells}", file=file)


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def walked(tmp_path_factory, launch):
    """A folder in which docs/catalogue.md has been followed, with the station named at step 4."""
    folder = tmp_path_factory.mktemp("walk")
    write_sweep(folder / "sweep.csv", 0)
    write_sweep(folder / "tuesday.csv", 1, newcomer=True)
    with contextlib.chdir(folder):
        for words in commands("".join(blocks("docs/catalogue.md", "sh"))):
            if words[0] == "report":
                station = rows(folder / "runs/roof/assignments.csv")[0]["cluster"]
                (folder / "runs/roof/names.csv").write_text(f"cluster,name,occupied\n{station},{STATION},1\n")
            launch(*words)
    return folder


def test_names_reach_the_prediction_and_the_export(walked):
    tiles = rows(walked / "runs/tuesday/assignments.csv")
    assert {tile["name"] for tile in tiles if tile["bin_start"] == "0"} == {STATION}
    assert {tile["name"] for tile in tiles if tile["bin_start"] == "256"} == {"unknown"}
    assert not {tile["name"] for tile in tiles if tile["bin_start"] == "128"} & {STATION, "unknown", "idle"}
    (box,) = (box for box in rows(walked / "tuesday-boxes.csv") if box["name"] == STATION)
    assert float(box["freq_low_hz"]) == pytest.approx(88_150_000, abs=10_000)


def test_running_again_keeps_the_edited_names(walked, launch, monkeypatch):
    monkeypatch.chdir(walked)
    names = Path("runs/roof/names.csv").read_bytes()
    assert (
        "already finished" in launch("--config=explore", "--config.data.path=sweep.csv", "--workdir=runs/roof").stdout
    )
    refused = launch("--config=explore", "--config.data.path=tuesday.csv", "--workdir=runs/roof", check=False)
    assert (refused.returncode, len(refused.stderr.splitlines())) == (2, 1)
    assert Path("runs/roof/names.csv").read_bytes() == names


def test_the_estimator_gives_the_launchers_result(walked):
    fitted = clone(sslspec.SpectrumClusterer()).fit(walked / "sweep.csv")
    assert fitted.labels_.tolist() == [int(tile["cluster"]) for tile in rows(walked / "runs/roof/assignments.csv")]
    expected = [int(tile["cluster"]) for tile in rows(walked / "runs/tuesday/assignments.csv")]
    for estimator in (pickle.loads(pickle.dumps(fitted)), sslspec.load(walked / "runs/roof")):
        assert estimator.predict(walked / "tuesday.csv").tolist() == expected
    assert len(fitted.transform(np.asarray(sslspec.load_recording(walked / "sweep.csv").power_db))) == len(expected)


def test_the_python_examples_run(walked, monkeypatch, capsys):
    monkeypatch.chdir(walked)
    for block in blocks("docs/python.md", "python"):
        exec(block, {})
    assert STATION in capsys.readouterr().out


def test_the_configs_page_runs(walked, launch, monkeypatch):
    monkeypatch.chdir(walked)
    for words in commands("".join(blocks("docs/configs.md", "sh"))):
        launch(*words)
    assert [(row["cluster.k"], row["clusters"]) for row in rows(walked / "runs/k/sweep.csv")] == [
        ("2", "2"),
        ("3", "3"),
    ]
    Path("mine.py").write_text(blocks("docs/configs.md", "python")[0])
    assert load_config("mine.py").data.timezone == "Europe/Berlin"


def test_a_sweep_survives_a_failed_cell_and_trains_once_for_all_k(walked, launch, monkeypatch):
    monkeypatch.chdir(walked)
    words = [
        "sweep",
        "--config=autoencoder_rn",
        *("--config.model.widths=4,4,4,4", "--config.model.blocks=1", "--config.train.steps=2"),
        "--config.data.path=sweep.csv",
        "--grid=cluster.k=2,5000,3",
        "--workdir=runs/s",
    ]
    done = launch(*words, check=False)
    assert (done.returncode, done.stderr.count("Resuming from step")) == (1, 1)
    assert [bool(row["error"]) for row in rows(walked / "runs/s/sweep.csv")] == [False, True, False]
    assert json.loads(Path("runs/s/cells/cluster.k=3/metrics.json").read_text())["clusters"] == 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_links_are_real(page):
    for words in commands("".join(blocks(page, "(?:sh|bash)"))):
        arguments = cli.parse(words, cli.COMMANDS)[1]
        if arguments.config and "$" not in " ".join(words):
            load_config(arguments.config, arguments.overrides)
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
