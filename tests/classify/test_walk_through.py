"""The walk-through of docs/classify.md runs on the simulated devices, and prints what the page shows."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import polars as pl
import pytest

from sslspec import cli
from sslspec.simulate.captures import write_example

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "classify.md").read_text()


def run(words):
    command, arguments = cli.parse(words, cli.COMMANDS)
    return "\n".join(command.run(arguments))


def test_the_walk_through_names_three_devices_and_marks_the_fourth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (module,) = re.findall(r"^python -m (\S+)$", PAGE, re.MULTILINE)
    monkeypatch.delitem(sys.modules, module)
    runpy.run_module(module, run_name="__main__")
    learn, predict, suggest, refit = map(shlex.split, re.findall(r"^sslspec (.*)", PAGE, re.MULTILINE))
    assert "Accuracy 1.000, measured on 6 recordings" in run(learn)
    assert re.findall(r"^```text\n(.*)\n", PAGE, re.MULTILINE)[0] in run(predict).splitlines()
    boxes = pl.read_csv("runs/found/box_predictions.csv").filter(unfamiliar=0)
    wide = boxes.filter(pl.col("freq_high_hz") - pl.col("freq_low_hz") > 60e3)
    assert wide["label"].to_list() == ["tyre"] * 2  # the only device with two tones

    shutil.copy("tuesday_433.92M_1024k.cu8", "captures")
    assert "Suggested 1 to label" in run(suggest)
    assert "Classified 7 recordings" in run(refit)


def test_the_example_overwrites_no_recording(tmp_path):
    (own := tmp_path / "tuesday_433.92M_1024k.cu8").write_bytes(b"mine")
    with pytest.raises(FileExistsError):
        write_example(tmp_path)
    assert (own.read_bytes(), list(tmp_path.iterdir())) == (b"mine", [own])
