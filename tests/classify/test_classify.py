import csv
import dataclasses
import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import sslspec
from sslspec import jobs
from sslspec.classify import recipe as classify
from sslspec.classify.radio import structure
from sslspec.classify.refit import refit
from sslspec.classify.suggest import choose, suggest
from sslspec.errors import InputError
from sslspec.io.signals import Signals, Source
from sslspec.runs.config_files import load_config
from sslspec.runs.training_context import TrainingContext
from sslspec.simulate.frames import simulate_signals
from sslspec.weights import shipped

TINY = {"train.steps": 2, "train.batch_size": 16, "series.model.widths": (8,), "iq.model.width": 8}
NAMES = np.array(["<b>slow</b>", "=middle", "fast"])


def tones(count=90, seed=0):
    rng, label = np.random.default_rng(seed), np.arange(count) % 3
    waves = np.cos(np.outer(label + 1, np.arange(24)) / 2 + rng.uniform(0, 7, (count, 1)))
    return 1e6 * (waves + 0.1 * rng.normal(size=(count, 24))), label


def first_only(label, count):
    return np.where(np.arange(len(label)) < count, label, -1)


def fit(signals, **settings):
    return classify.fit(load_config("classify", TINY | settings), signals, TrainingContext())


def read(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file, delimiter=";" if "source;" in path.read_text() else ","))


def write(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")  # as a European spreadsheet saves it
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture(scope="module")
def unlabelled_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classify")
    np.savez(folder / "tones.npz", x=tones()[0])
    jobs.run(load_config("classify", TINY | {"data.path": folder / "tones.npz"}), folder / "run")
    suggest(jobs.load_classifier, folder / "run", 4)
    return folder / "run"


@pytest.fixture
def run(unlabelled_run, tmp_path):
    return shutil.copytree(unlabelled_run, tmp_path / "run")


@pytest.fixture(scope="module")
def fitted():
    x, label = tones()
    return fit(Signals.from_arrays(x, first_only(label, 3)))


def test_one_label_a_class_is_enough_but_gives_no_estimate(fitted):
    x, label = tones(seed=1)
    assert (fitted.model.assess(x[:, None].astype(np.float32)).probabilities.argmax(1) == label).mean() > 0.95
    assert fitted.held_out is None


def test_labels_reach_nothing_but_the_classifier(fitted):
    other = fit(Signals.from_arrays(tones()[0])).model.save().arrays
    jax.tree.map(np.testing.assert_array_equal, other, {name: fitted.model.arrays[name] for name in other})


def test_a_class_without_a_label_is_never_predicted(fitted):
    x, label = tones()
    signals = Signals.from_arrays(x, np.where(label == 1, -1, label), classes=NAMES)
    result = classify.refit(load_config("classify"), fitted.model.save(), signals)
    probabilities = result.model.assess(signals.x).probabilities
    assert not probabilities[:, 1].any()
    np.testing.assert_allclose(probabilities.sum(1), 1, atol=1e-5)
    assert (result.held_out.probabilities.argmax(1) == label[result.held_out.rows]).all()


def test_labels_beyond_memory_are_fitted_in_parts(fitted, monkeypatch):
    monkeypatch.setattr(classify, "_LABELS_AT_ONCE", 30)
    signals = Signals.from_arrays(*tones())
    result = classify.refit(load_config("classify"), fitted.model.save(), signals)
    assert len(result.held_out.rows) == 30
    assert (result.model.assess(signals.x).probabilities.argmax(1) == signals.label).all()


def test_two_rows_of_one_sample_and_many_channels_some_constant():
    x = np.ones((2, 20, 1))
    x[1, :3] = 2
    signals = Signals.from_arrays(x, [0, 1])
    assert fit(signals).model.assess(signals.x).probabilities.argmax(1).tolist() == [0, 1]


def test_radio_frames_are_classified_from_few_labels():
    pool, test = (
        simulate_signals(300, "awgn", seed, length=64, snrs_db=(10, 18), classes=("BPSK", "QAM16", "AM-DSB"))
        for seed in (0, 1)
    )
    shown = np.concatenate([np.flatnonzero(pool.label == one)[:4] for one in range(3)])
    result = fit(dataclasses.replace(pool, label=np.where(np.isin(range(300), shown), pool.label, -1)))
    assert (result.model.assess(test.x).probabilities.argmax(1) == test.label).mean() > 0.9
    assert {"contrast", "family", "settings"} <= set(result.history[0])


def test_radio_frames_take_a_copy_of_the_shipped_encoder_and_no_pretraining():
    frames = simulate_signals(22, "awgn")
    result = classify.fit(
        load_config("classify"), dataclasses.replace(frames, label=np.full(22, -1)), TrainingContext()
    )
    assert result.metrics == {"steps": 0, "shipped_encoder": shipped("frames").settings["identity"]}
    jax.tree.map(
        np.testing.assert_array_equal, result.model.save().arrays["encoder"], shipped("frames").arrays["encoder"]
    )


def test_refit_renews_a_model_of_format_1(tmp_path, monkeypatch):
    stored = Path(__file__).parents[1] / "stored_runs/v1"
    run = shutil.copytree(stored / "classify_series", tmp_path / "run")
    monkeypatch.chdir(stored)
    before = read(run / "predictions.csv")
    refit(classify, run)
    assert jobs.load_classifier(run).familiarity
    assert [row["label"] for row in read(run / "predictions.csv")] == [row["label"] for row in before]


def test_structure_tells_noise_from_signal():
    noise, signal = (simulate_signals(110, "awgn", snrs_db=(snr,)).x for snr in (-40, 10))
    assert structure(noise).mean() < 0.2
    assert structure(signal).mean() > 0.95


def test_from_no_labels_through_suggestions_to_a_classifier(run):
    rows, label = read(run / "suggestions.csv"), tones()[1]
    assert {label[int(row["index"])] for row in rows[:3]} == {0, 1, 2}
    assert all((run / row["picture"]).read_bytes().startswith(b"\x89PNG") for row in rows)
    write(run / "suggestions.csv", [row | {"label": NAMES[label[int(row["index"])]]} for row in rows[:3]] + rows[3:])
    assert "Added 3 labels" in refit(classify, run)[0]
    assert [row["label"].lstrip("'") for row in read(run / "predictions.csv")] == NAMES[label].tolist()
    assert json.loads((run / "metrics.json").read_text())["steps"] == 2

    suggest(jobs.load_classifier, run, 3)
    again = read(run / "suggestions.csv")
    assert [bool(row["label"]) for row in again] == [True] * 3 + [False] * 4
    assert len({row["index"] for row in again}) == 7
    assert "<b>" not in (run / "suggestions.html").read_text()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([{}, {}], "label column .* is empty"),
        ([{"label": "a"}, {"label": "a"}], "one class"),
        ([{"label": "a", "index": 90}, {}], "no signal at index 90"),
        ([{"label": "a", "source": "other.npz"}, {}], "no source 'other.npz'"),
        ([{"label": "a", "index": 1}, {"label": "b", "index": 1}], "same signal"),
    ],
)
def test_refit_names_what_is_wrong_and_keeps_the_model(run, changes, message):
    rows, before = read(run / "suggestions.csv"), (run / "model/model.npz").read_bytes()
    write(run / "suggestions.csv", [row | change for row, change in zip(rows, changes, strict=False)])
    with pytest.raises(InputError, match=message):
        refit(classify, run)
    assert (run / "model/model.npz").read_bytes() == before


def answer(run, names=NAMES):
    rows, label = read(run / "suggestions.csv"), tones()[1]
    write(run / "suggestions.csv", [row | {"label": names[label[int(row["index"])]]} for row in rows])


def test_a_second_suggest_keeps_every_line_and_column(run, monkeypatch):
    monkeypatch.setattr(
        "sslspec.report.signal_pictures.draw_signals", lambda all: (b"" for _ in all)
    )  # 86 would take seconds
    rows = [{"Who, me?": f"=note {n}", **row} for n, row in enumerate(read(run / "suggestions.csv"))]
    rows[0]["label"], rows[1]["label"] = "slow", "?"
    write(run / "suggestions.csv", rows)
    suggest(jobs.load_classifier, run, 86)
    again = read(run / "suggestions.csv")
    assert [row | {"Who, me?": row["Who, me?"].lstrip("'")} for row in again[:4]] == rows
    assert sorted(int(row["index"]) for row in again) == list(range(90))
    with pytest.raises(InputError, match="already"):
        suggest(jobs.load_classifier, run, 1)


def test_clearing_the_labels_goes_back_to_the_datas_own(run):
    answer(run)
    refit(classify, run)
    answer(run, ["", "NA", "?"])
    assert "no label" in refit(classify, run)[0]
    assert not jobs.load_classifier(run).layout.classes
    assert not (run / "predictions.csv").exists()


def test_refit_takes_in_new_files_and_known_classes_in_any_spelling(tmp_path):
    (data := tmp_path / "data").mkdir()
    (x, label), names, run = tones(), np.array(["AM-DSB", "BPSK", "FM"]), tmp_path / "run"
    np.savez(data / "b.npz", x=x, label=first_only(label, 4), classes=names)
    config = load_config("classify", {"data.path": data})
    assert any("Not tested: BPSK, FM." in line for line in jobs.run(config, run))
    assert "Not tested, for want of labels to hold out: BPSK, FM." in (run / "report.html").read_text()
    suggest(jobs.load_classifier, run, 3)
    answer(run, ["am dsb", "bpsk", "Fm"])
    np.savez(data / "a.npz", x=tones(30, seed=1)[0])
    assert "New classes" not in " ".join(refit(classify, run))
    assert [row["label"] for row in read(run / "predictions.csv")] == names[np.arange(120) % 3].tolist()
    assert "already finished" in jobs.run(config, run)[0]

    np.savez(data / "b.npz", x=x[::-1], label=first_only(label, 4)[::-1], classes=names)
    with pytest.raises(InputError, match="has changed since it was suggested"):
        refit(classify, run)


@pytest.mark.parametrize(("value", "row"), [(9.97e36, 50), (-(2.0**40), 1)])
def test_a_fill_value_spoils_no_other_row_and_is_named(tmp_path, caplog, value, row):
    x, label = tones()
    x[row, 5] = value
    np.savez(tmp_path / "x.npz", x=x, label=first_only(label, 9))
    jobs.run(load_config("classify", {"data.path": tmp_path / "x.npz"}), tmp_path / "run")
    found = np.array([int(line["label"]) for line in read(tmp_path / "run/predictions.csv")])
    assert np.delete(found == label, row).all()
    assert f"x.npz, index {row}: a value far beyond" in caplog.text


@pytest.mark.parametrize("in_training", [False, True])
def test_noise_silence_and_a_class_without_labels_are_unfamiliar(in_training):
    (x, label), (new, truth) = tones(), tones(seed=1)
    rows = (label < 2) | in_training
    classifier = sslspec.SignalClassifier().fit(x[rows], np.where(label < 2, first_only(label, 24), -1)[rows])
    strange = np.concatenate([new[truth == 2], 1e6 * np.random.default_rng(0).normal(size=(20, 24)), np.zeros((1, 24))])
    assert classifier.unfamiliar(strange).all()
    assert classifier.predict_proba(strange).max() <= 0.6
    assert classifier.unfamiliar(new[truth < 2]).mean() < 0.05
    assert classifier.predict_proba(new[truth < 2]).max(1).mean() > 0.9


def test_a_list_of_series_of_unequal_length():
    x, label = tones()
    ragged = [row[: 20 + n % 5] for n, row in enumerate(x)]
    marked = np.where(np.arange(90) < 12, NAMES[label], "nan")
    classifier = sslspec.SignalClassifier().fit(ragged, marked)
    assert classifier.classes_.tolist() == sorted(NAMES)
    assert classifier.score(ragged, np.char.upper(NAMES[label])) == 1
    assert classifier.predict(ragged[:1]) == NAMES[0]


def test_a_recording_is_suggested_once_and_not_if_it_has_a_label(fitted):
    x, label = tones()
    signals = dataclasses.replace(
        Signals.from_arrays(x, first_only(label, 1)),
        sources=tuple(Source(str(name), whole=True) for name in range(3)),
        source=label.astype(np.int32),
    )
    assert sorted(np.unique(label[rows]).tolist() for rows in choose(fitted.model, signals, 5, 0)) == [[1], [2]]
