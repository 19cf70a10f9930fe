import csv
import json
from types import SimpleNamespace

import numpy as np
import pytest
import sigmf
from scipy.io import wavfile

from sslspec import InputError, load_recording
from sslspec.io.atomic import write_json
from sslspec.io.box_files import load_boxes
from sslspec.io.tiles import TileGrid
from sslspec.results.merged_tiles import named_boxes
from sslspec.results.names import Names, write_names
from sslspec.results.services import Services
from sslspec.runs.clustering import outputs
from sslspec.runs.clustering.collector import catalogue_of_tiles
from sslspec.runs.clustering.export import export
from sslspec.runs.clustering.recipe import Assigned

NAME = "door_433M_128k.cf32"


def samples():
    """Noise for 512 rows of 1 ms, and a tone 20 kHz above the centre in rows 100 to 200."""
    iq = np.random.default_rng(0).normal(0, 0.01, 2 * 512 * 128).astype(np.float32).view(np.complex64)
    iq[100 * 128 : 200 * 128] += 0.02 * np.exp(2j * np.pi * 20 / 128 * np.arange(100 * 128))
    return iq


def finished_run(folder, path):
    """The outputs of a run whose two clusters are the idle and the occupied tiles."""
    model = SimpleNamespace(
        k=2, assign=lambda band: Assigned(band.occupied * 1, np.eye(len(band.occupied), 4), 0.0 * band.occupied, False)
    )
    catalogue = catalogue_of_tiles(model, TileGrid(load_recording(path)), 0, mark_unknown=False)
    outputs.write(
        folder, catalogue, Names(("idle", "tone"), (False, True), (False, True)), True, [], {}, "", Services()
    )
    write_names(folder / "names.csv", Names(("idle", "=door"), (False, True), (False, True)))
    write_json(
        folder / "config.json", {"format_version": 1, "command": "train", "config": {"data": {"path": str(path)}}}
    )
    return folder


@pytest.fixture
def run(tmp_path):
    (tmp_path / "data").mkdir()
    samples().tofile(tmp_path / "data" / NAME)
    return finished_run(tmp_path / "run", tmp_path / "data")


def test_the_csv_has_one_tight_box_under_its_edited_name(run, tmp_path):
    export(run, tmp_path / "boxes.csv")
    (box,) = csv.DictReader((tmp_path / "boxes.csv").read_text().splitlines())
    assert (box["name"], box["tiles"]) == ("'=door", "2")
    assert [float(box[key]) for key in ("time_start", "time_stop")] == pytest.approx([0.1, 0.2], abs=0.005)
    assert 433.015e6 < float(box["freq_low_hz"]) < 433.02e6 < float(box["freq_high_hz"]) < 433.025e6
    boxes = load_boxes(tmp_path / "boxes.csv", load_recording(tmp_path / "data"))
    assert boxes.kind == ["=door"]
    for edge in "row_start", "row_stop", "bin_start", "bin_stop":
        assert getattr(boxes, edge) == [int(box[edge])]


@pytest.mark.parametrize("output", ["elsewhere/out.sigmf-meta", "data/door_433M_128k.sigmf-meta"])
def test_sigmf_python_validates_the_export_and_finds_the_samples(run, tmp_path, output):
    before = load_recording(tmp_path / "data").fingerprint
    for _ in range(2):
        export(run, tmp_path / output)
    exported = sigmf.fromfile(tmp_path / output)
    exported.validate()
    np.testing.assert_array_equal(exported.read_samples(), samples())
    (annotation,) = exported.get_annotations()
    assert annotation["core:label"] == "=door"
    assert [annotation["core:sample_start"], annotation["core:sample_count"]] == pytest.approx([12_800] * 2, abs=800)
    assert annotation["core:freq_lower_edge"] < 433.02e6 < annotation["core:freq_upper_edge"]
    assert load_recording(tmp_path / "data").fingerprint == before
    assert len(load_boxes(tmp_path / output, load_recording(tmp_path / output))) == 1


def test_several_files_get_a_folder_and_a_wav_header_is_skipped(tmp_path):
    (tmp_path / "data").mkdir()
    for name in "a.wav", "b.wav":
        wavfile.write(tmp_path / "data" / name, 128_000, samples().view(np.float32).reshape(-1, 2))
    export(finished_run(tmp_path / "run", tmp_path / "data"), tmp_path / "out.sigmf-meta")
    exported = sigmf.fromfile(tmp_path / "out" / "b.sigmf-meta")
    exported.validate()
    np.testing.assert_array_equal(exported.read_samples(), samples())
    assert (tmp_path / "out" / "b.sigmf-data").read_bytes() == samples().tobytes()
    export(tmp_path / "run", tmp_path / "out.sigmf-meta")  # an unchanged copy may be replaced
    assert 15e3 < exported.get_annotations()[0]["core:freq_lower_edge"] < 20e3  # no centre is known


def test_nothing_of_the_users_is_overwritten(run, tmp_path):
    export(run, tmp_path / "edited.csv")
    for name in "edited.csv", "own.sigmf-meta", "other.sigmf-data":
        (tmp_path / name).write_text(json.dumps("mine"))
    for name in "edited.csv", "own.sigmf-meta", "other.sigmf-meta", "run/names.csv":
        with pytest.raises(InputError, match="exists"):
            export(run, tmp_path / name)
    assert [file.read_text() for file in tmp_path.glob("*.*")] == ['"mine"'] * 3


def test_what_cannot_be_exported_is_named(run, tmp_path):
    with pytest.raises(InputError, match=r"must end in \.csv"):
        export(run, tmp_path / "out.xlsx")
    samples()[:20_000].tofile(tmp_path / "data" / NAME)
    with pytest.raises(InputError, match="has changed since the run"):
        export(run, tmp_path / "out.sigmf-meta")
    np.save(tmp_path / "a.npy", np.random.default_rng(0).normal(size=(128, 256)))
    idle = finished_run(tmp_path / "idle", tmp_path / "a.npy")
    with pytest.raises(InputError, match="SigMF is for IQ"):
        export(idle, tmp_path / "out.sigmf-meta")
    assert "0 boxes" in export(idle, tmp_path / "idle.csv")[0]


def test_boxes_are_rectangles_of_one_name():
    name = np.array([list("aab"), list("aa."), list("b.b")], object).ravel()
    top, left = np.mgrid[0:384:128, 0:384:128].reshape(2, -1)
    place = {"row_start": top, "row_stop": top + 128, "bin_start": left, "bin_stop": left + 128}
    unknown = dict.fromkeys(("time_start", "time_stop", "freq_low_hz", "freq_high_hz", "level_db"), np.full(9, np.nan))
    tiles = place | unknown | {f"active_{edge}": np.full(9, -1) for edge in place}
    tiles |= dict.fromkeys(("segment", "source", "dated"), np.zeros(9, int)) | {"name": name, "occupied": name != "."}
    boxes = named_boxes(tiles)
    assert list(zip(boxes["name"], *(boxes[edge] // 128 for edge in place), strict=True)) == [
        ("a", 0, 2, 0, 2),
        ("b", 0, 1, 2, 3),
        ("b", 2, 3, 0, 1),
        ("b", 2, 3, 2, 3),
    ]
