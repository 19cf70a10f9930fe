"""The manual's walk-through and examples run, and every other command in it is one that the launcher accepts."""

import contextlib
import csv
import doctest
import json
import pickle
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest
from sklearn.base import clone

import sslspec
from sslspec import cli, process
from sslspec.runs.config_files import load_config
from sslspec.simulate.sweeps import GONE_HZ, NEW_HZ, SITE

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
STATION = "<b>Radio</b> =1+1"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def commands(text):
    lines = re.findall(r"^(?:\S*sslspec|\S*python launch\.py) (.*)", text.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def rows(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def at(table, hertz):
    """The rows whose centre is within a station's half width of that frequency."""
    return [row for row in table if abs(float(row["centre_hz"]) - hertz) < 25e3]


@pytest.fixture(scope="module")
def walked(tmp_path_factory, launch):
    """A folder in which docs/catalogue.md has been followed on its built-in data, and one station named."""
    folder, page = tmp_path_factory.mktemp("walk"), "".join(blocks("docs/catalogue.md", "sh"))
    subprocess.run(
        [sys.executable, *re.search(r"^python (-m \S+)", page, re.MULTILINE)[1].split()], cwd=folder, check=True
    )
    with contextlib.chdir(folder):
        for words in commands(page):
            if words[0] == "view":  # it serves until it is stopped; this is the edit that it would save
                (station,) = at(rows(folder / "runs/roof/emitters.csv"), GONE_HZ)
                Path("runs/roof/emitter_names.csv").write_text(f"emitter,name\n{station['emitter']},{STATION}\n")
                words = ["report", *words[1:]]
            launch(*words)
    return folder


def test_the_walk_lists_each_emitter_once(walked):
    emitters = rows(walked / "runs/roof/emitters.csv")
    assert [len(at(emitters, hertz)) for hertz in SITE.emitters_hz] == [1] * len(emitters)


def test_names_reach_the_prediction_and_the_export(walked):
    for table in "runs/tuesday/emitters.csv", "roof.csv":
        found = rows(walked / table)
        assert [row for row in found if row["name"] == STATION] == at(found, GONE_HZ) != []
    gone, new = events = rows(walked / "runs/tuesday/events.csv")
    assert [(gone["event"], gone["name"]), (new["event"], at(events, NEW_HZ))] == [("gone", STATION), ("new", [new])]


def test_running_again_keeps_the_edited_names(walked, launch, monkeypatch):
    monkeypatch.chdir(walked)
    names = Path("runs/roof/emitter_names.csv").read_bytes()
    assert (
        "already finished" in launch("--config=explore", "--config.data.path=sweep.csv", "--workdir=runs/roof").stdout
    )
    refused = launch("--config=explore", "--config.data.path=tuesday.csv", "--workdir=runs/roof", check=False)
    assert (refused.returncode, len(refused.stderr.splitlines())) == (2, 1)
    assert Path("runs/roof/emitter_names.csv").read_bytes() == names


def test_the_estimator_gives_the_launchers_result(walked):
    fitted = clone(sslspec.SpectrumClusterer()).fit(walked / "sweep.csv")
    assert fitted.labels_.tolist() == [int(tile["cluster"]) for tile in rows(walked / "runs/roof/assignments.csv")]
    expected = [int(tile["cluster"]) for tile in rows(walked / "runs/tuesday/assignments.csv")]
    for estimator in (pickle.loads(pickle.dumps(fitted)), sslspec.load(walked / "runs/roof")):
        assert estimator.predict(walked / "tuesday.csv").tolist() == expected
    assert len(fitted.transform(np.asarray(sslspec.load_recording(walked / "sweep.csv").power_db))) == len(expected)


def test_the_walk_of_the_watch_tells_both_changes_and_learns_the_new_one(walked, launch, monkeypatch, capsys):
    monkeypatch.chdir(walked)
    _, watched, extended = (launch(*words).stdout for words in commands("".join(blocks("docs/watch.md", "sh"))))
    gone, new = events = [json.loads(line) for line in watched.splitlines()]
    assert (gone["event"], gone["name"], new["event"], at(events, NEW_HZ)) == ("gone", STATION, "new", [new])
    assert "New emitters: 1." in extended
    exec(blocks("docs/watch.md", "python")[0], {})
    assert str(new) in capsys.readouterr().out


def test_the_python_examples_run(walked, monkeypatch, capsys):
    monkeypatch.chdir(walked)
    for block in blocks("docs/python.md", "python") + blocks("docs/activity.md", "python"):
        exec(block, {})
    assert STATION in capsys.readouterr().out


@pytest.mark.parametrize("name", sslspec.__all__)
def test_each_public_name_is_in_the_reference_with_an_example_that_runs(name, walked, monkeypatch):
    assert re.search(rf":: sslspec\.{name}\b", (ROOT / "docs/reference.md").read_text())
    monkeypatch.chdir(walked)
    monkeypatch.setattr(process, "_keep_freed_memory", lambda: None)  # later tests share this process
    monkeypatch.setattr(process, "_keep_compiled_programs", lambda: None)
    example = doctest.DocTestParser().get_doctest(getattr(sslspec, name).__doc__, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_the_notebook_runs(tmp_path):
    """Its cells assert their own results."""
    notebook = nbformat.read(ROOT / "docs/tour.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path)
    assert any("image/png" in output.get("data", ()) for cell in notebook.cells for output in cell.get("outputs", ()))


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
