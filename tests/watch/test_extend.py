import shutil
from pathlib import Path

import pytest

import sslspec
from sslspec import jobs
from tests.watch.sites import CHANGES, IQ_NAME, SITE, TUESDAY, emitter_at, name_emitter, rows_of


def test_every_name_and_number_stays_and_the_new_one_can_be_named(roof, tmp_path):
    run, later = Path(shutil.copytree(roof, tmp_path / "run")), tmp_path / "later"
    kinds = [f"{row['cluster']},kind {row['cluster']},{row['occupied']}\n" for row in rows_of(run / "names.csv")]
    (run / "names.csv").write_text("".join(["cluster,name,occupied\n", *kinds]))
    name_emitter(run, SITE.emitters_hz[3], "a spur", occupied=0)
    with_pirate = tmp_path / "pirate.csv"
    with_pirate.write_text("".join(SITE.lines(TUESDAY + 160, SITE.changed(TUESDAY)[0][160:220])))
    assert "New emitters: 1." in jobs.extend(run, str(with_pirate), later, {})[0]
    for table, key in ("names.csv", "cluster"), ("emitter_names.csv", "emitter"):
        before, after = ({(r[key], r["name"], r["occupied"]) for r in rows_of(one / table)} for one in (run, later))
        assert {row for row in before if row[1]} <= after

    name_emitter(later, CHANGES[0][2], "pirate")
    jobs.predict(later, str(roof.parent / "tuesday.csv"), tmp_path / "tuesday", {})
    assert emitter_at(tmp_path / "tuesday", CHANGES[0][2])["name"] == "pirate"
    for hz in SITE.emitters_hz[:3]:
        assert emitter_at(tmp_path / "tuesday", hz)["emitter"] == emitter_at(roof, hz)["emitter"]
    told = [(row["event"], row["name"]) for row in rows_of(tmp_path / "tuesday/events.csv") if row["name"] != "pirate"]
    assert told[:2] == [("gone", "Radio Ö"), ("back", "Radio Ö")]
    assert [event for event, _ in told[2:]] == ["louder", "floor"]


def test_what_was_learnt_from_iq_is_no_longer_new(shed):
    estimator = sslspec.load(shed)
    names, emitters = estimator.names_.tolist(), estimator.emitters_.select("emitter", "cluster").rows()
    estimator.extend(shed.parent / IQ_NAME)
    assert estimator.names_.tolist()[: len(names)] == names and len(estimator.names_) > len(names)
    assert set(emitters) < set(estimator.emitters_.select("emitter", "cluster").rows())
    assert "new" not in estimator.events(shed.parent / IQ_NAME)["event"]


def test_a_model_of_format_1_keeps_its_names_and_gains_a_baseline_if_it_is_of_iq():
    stored = Path(__file__).parents[1] / "stored_runs/v1"
    names = sslspec.load(stored / "explore_iq").names_.tolist()
    estimator = sslspec.load(stored / "explore_iq").extend(stored / "captures")
    assert estimator.names_.tolist()[: len(names)] == names and "Device A" in names
    assert estimator.events(stored / "captures").is_empty()
    with pytest.raises(sslspec.InputError, match="cannot be extended"):
        sslspec.load(stored / "explore").extend(stored / "waterfall.npy")
