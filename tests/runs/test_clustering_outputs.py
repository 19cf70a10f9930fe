import csv
import dataclasses

import numpy as np
import pytest

from sslspec.errors import InputError
from sslspec.io.recording import Recording
from sslspec.results import store
from sslspec.runs.clustering import outputs
from tests.report import toy_run
from tests.report.toy_run import CLUSTERS, catalogue_of, noise, write_run


@pytest.fixture(scope="module")
def catalogue():
    return catalogue_of(toy_run.band(), CLUSTERS, 3)


def tiles(folder):
    with (folder / "assignments.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def occupancy(folder):
    return "".join(tile["occupied"] for tile in tiles(folder))


def test_assignments_place_each_tile_and_its_activity(tmp_path, catalogue):
    write_run(tmp_path, catalogue)
    rows = tiles(tmp_path)
    assert [int(row["cluster"]) for row in rows] == CLUSTERS
    assert rows[8]["name"] == "unknown"
    assert float(rows[11].pop("level_db")) == pytest.approx(20, abs=0.5)
    assert rows[11] == {
        "source": "roof.csv",
        **{"row_start": "384", "row_stop": "500", "bin_start": "256", "bin_stop": "380"},
        **{"time_start": "2024-06-01T14:06:24.000000+02:00", "time_stop": "2024-06-01T14:08:20.000000+02:00"},
        **{"freq_low_hz": "868256000.0", "freq_high_hz": "868380000.0"},
        **{"cluster": "2", "name": catalogue.descriptions[2].name, "occupied": "1"},
        **{"active_row_start": "400", "active_row_stop": "450", "active_bin_start": "300", "active_bin_stop": "320"},
    }


def test_what_the_input_does_not_give_is_empty(tmp_path):
    write_run(tmp_path, catalogue_of(Recording.from_array(noise(128, 128)), [0], 1))
    (row,) = tiles(tmp_path)
    assert {row[heading] for heading in ("time_start", "freq_high_hz", "level_db", "active_row_start")} == {""}


def test_a_tile_follows_the_detector_its_cluster_or_the_user(tmp_path):
    mixed = catalogue_of(toy_run.band(), [1, 0, 0, 1, 0, 1, 1, 0, -1, 1, 0, 0], 2)
    write_run(tmp_path / "cluster", mixed, occupancy_per_tile=False)
    assert occupancy(tmp_path / "cluster") == "100101101100"
    write_run(tmp_path, mixed)
    assert occupancy(tmp_path) == "101100101101"
    (tmp_path / "names.csv").write_text("cluster,name,occupied\n1,spur,0\n")
    outputs.redraw(tmp_path)
    assert occupancy(tmp_path) == "001000001001"
    assert tiles(tmp_path)[0]["name"] == "spur"


def test_names_are_replaced_until_they_are_edited(tmp_path, catalogue, caplog):
    write_run(tmp_path, catalogue)
    renamed = dataclasses.replace(outputs.automatic_names(catalogue), name=("a", "b", "c"))
    write_run(tmp_path, catalogue, names=renamed)
    assert (tmp_path / "names.csv").read_text() == "\ufeffcluster,name,occupied\n0,a,0\n1,b,1\n2,c,1\n"

    (tmp_path / "names.csv").write_text(edited := "Cluster;Name;Occupied\n1;beacon;1\n")
    assert any("33.3%  beacon" in line for line in write_run(tmp_path, catalogue))
    assert not caplog.text
    write_run(tmp_path, catalogue_of(toy_run.band(), CLUSTERS[::-1], 3))
    assert (tmp_path / "names.csv").read_text() == edited
    assert "clusters have changed" in caplog.text


def test_a_bad_edit_or_store_leaves_the_outputs_as_they_were(tmp_path, catalogue, monkeypatch):
    with pytest.raises(InputError, match="no finished clustering run"):
        outputs.redraw(tmp_path)
    write_run(tmp_path, catalogue)
    before = [(tmp_path / name).read_bytes() for name in ("report.html", "assignments.csv")]
    outputs.redraw(tmp_path)
    (tmp_path / "names.csv").write_text("cluster,name,occupied\n7,x,1\n")
    with pytest.raises(InputError, match="line 2: there is no cluster 7"):
        outputs.redraw(tmp_path)
    monkeypatch.setattr(store, "_FORMAT", 0)
    with pytest.raises(InputError, match="upgrade sslspec"):
        outputs.redraw(tmp_path)
    (tmp_path / "catalogue.npz").write_bytes((tmp_path / "catalogue.npz").read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        outputs.redraw(tmp_path)
    assert [(tmp_path / name).read_bytes() for name in ("report.html", "assignments.csv")] == before


def test_examples_are_the_most_typical_tiles_of_all_bands():
    segments = [toy_run.segment(noise(256, 512, seed), f"{seed}.csv") for seed in range(4)]
    found = catalogue_of(toy_run.recording(*segments), np.arange(32) % 2, 2)
    typical = [tile for cluster in (0, 1) for tile in cluster + 2 * np.argsort(found.distance[cluster::2])[:6]]
    assert found.examples.tiles.tolist() == typical
    segment, place = divmod(typical[0], 8)
    top, left = 128 * (place // 4), 128 * (place % 4)
    np.testing.assert_array_equal(found.examples.values[0], noise(256, 512, segment)[top:, left:][:128, :128])
