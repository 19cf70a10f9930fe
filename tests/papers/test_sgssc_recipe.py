import csv
import dataclasses
import json

import jax
import numpy as np
import pytest

from sslspec import jobs
from sslspec.errors import InputError
from sslspec.evaluation.splits import split_rows
from sslspec.io.saved_model import SavedModel
from sslspec.io.signals import Signals
from sslspec.papers.sgssc import fitting as paper_fitting
from sslspec.papers.sgssc import recipe as paper
from sslspec.runs.classification import job
from sslspec.runs.config_files import load_config
from sslspec.runs.training_context import TrainingContext

# The same sizes as in the estimators' tests, so that compiled programs are shared.
TINY = {"model.depth": 1, "model.width": 16, "model.heads": 2, "model.mlp_width": 32, "probe.steps": 40}
NAMES = np.array(["<b>x</b>", "=1+1", "plain"])


def tones(count=60, seed=0):
    label = np.arange(count) % 3
    return np.cos(np.outer(label + 1, np.arange(20)) / 2) + 0.2 * np.random.default_rng(seed).normal(
        size=(count, 20)
    ), label


def configured(name="sgssc", **settings):
    return load_config(
        name, TINY | {"train.epochs": 2, "seed": 3} | {k.replace("__", "."): v for k, v in settings.items()}
    )


def table(folder):
    with (folder / "predictions.csv").open() as file:
        return list(csv.DictReader(file))


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


def assert_same(a, b):
    jax.tree.map(np.testing.assert_array_equal, a, b)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Fewer rows than a batch, a length that is no multiple of the patch, a NaN, and few labels."""
    folder, (x, label) = tmp_path_factory.mktemp("few"), tones()
    x[4, 7] = np.nan
    np.savez(folder / "x.npz", x=x, label=np.where(np.arange(60) < 15, label, -1), classes=NAMES)
    jobs.run(configured(data__path=folder / "x.npz"), folder / "run")
    return folder / "run"


def test_few_labels_give_a_prediction_for_every_row_and_an_estimate(run):
    rows = table(run)
    assert list(rows[0]) == ["source", "index", "label", "confidence", "unfamiliar"]
    assert [int(row["index"]) for row in rows] == list(range(60))
    assert np.mean([row["label"].lstrip("'") for row in rows] == NAMES[tones()[1]]) > 0.9
    assert metrics(run)["estimated_accuracy"] > 0.8 and metrics(run)["steps"] == 2
    assert "<b>x</b>" not in (run / "report.html").read_text()


def test_report_is_redrawn_without_the_data(run):
    page = (run / "report.html").read_text()
    (run / "report.html").unlink()
    jobs.redraw(run)
    assert (run / "report.html").read_text() == page


def test_predict_scores_a_labelled_input_by_class_name(run, tmp_path):
    x, label = tones(seed=1)
    np.savez(tmp_path / "new.npz", x=x, label=2 - label, classes=NAMES[::-1])
    jobs.predict(run, str(tmp_path / "new.npz"), tmp_path / "out", {})
    assert metrics(tmp_path / "out")["accuracy"] > 0.9 and len(table(tmp_path / "out")) == 60


@pytest.mark.parametrize("shape", [(4, 21), (4, 3, 20)])
def test_another_shape_is_refused(run, tmp_path, shape):
    np.savez(tmp_path / "other.npz", x=np.ones(shape))
    with pytest.raises(InputError, match=r"other\.npz.*learnt from \(1, 20\)"):
        jobs.predict(run, str(tmp_path / "other.npz"), tmp_path / "out", {})
    with pytest.raises(InputError, match=r"pretrained encoder takes .*\(1, 20\)"):
        jobs.run(configured(data__path=tmp_path / "other.npz", pretrained=run), tmp_path / "transfer")


def test_labels_play_no_part_in_pretraining_and_none_leave_an_encoder(run, tmp_path):
    np.savez(tmp_path / "x.npz", x=np.load(run.parent / "x.npz")["x"])
    lines = jobs.run(configured(data__path=tmp_path / "x.npz"), tmp_path / "run")
    assert "encoder" in lines[0] and not (tmp_path / "run/predictions.csv").exists()
    assert_same(SavedModel.read(tmp_path / "run").arrays["encoder"], SavedModel.read(run).arrays["encoder"])
    with pytest.raises(InputError, match="only an encoder"):
        jobs.predict(tmp_path / "run", str(tmp_path / "x.npz"), tmp_path / "out", {})


def test_sgssc_learns_to_predict_spectra_and_its_encoder_keeps_the_level_of_masked_signals():
    config = configured(train__epochs=60, train__learning_rate=0.01)
    fitted = job.learn(paper, config, Signals.from_arrays(tones()[0]), TrainingContext())
    true, predicted = fitted.figures["true_spectra"], fitted.figures["predicted_spectra"]
    assert np.corrcoef(true.ravel(), predicted.ravel())[0, 1] > 0.7
    assert fitted.model.inputs(tones()[0]).std() == pytest.approx(0.3, abs=0.01)


def test_the_magnitude_target_is_the_dfts_and_can_be_learnt():
    config = configured(train__epochs=60, train__learning_rate=0.01, method__target="magnitude")
    x = tones()[0]
    figures = job.learn(paper, config, Signals.from_arrays(x), TrainingContext()).figures
    expected = np.fft.fftshift(np.abs(np.fft.fft((x[:6] - x.mean()) / x.std(), norm="ortho")), axes=-1)
    np.testing.assert_allclose(figures["true_spectra"], expected, atol=1e-4)
    assert np.corrcoef(expected.ravel(), figures["predicted_spectra"].ravel())[0, 1] > 0.7


def test_transfer_keeps_the_encoder_and_does_not_depend_on_units(run):
    x, label = tones()
    config, shown = configured(pretrained=run, train__epochs=0), np.where(np.arange(60) < 15, label, -1)
    found = []
    for values in (x, 1e-9 * x + 3e-8):
        signals = Signals.from_arrays(values, shown)
        model = job.learn(paper, config, signals, TrainingContext.for_config(config)).model
        assert_same(model.variables, SavedModel.read(run).arrays["encoder"])
        found.append(model.probabilities(signals.x))
    np.testing.assert_allclose(*found, atol=0.02)


def test_refit_gives_the_same_classifier_when_features_do_not_fit_in_memory(run, monkeypatch):
    config, saved = configured(data__path=run.parent / "x.npz"), SavedModel.read(run)
    signals = job.load_data(config)
    monkeypatch.setattr(paper_fitting, "_KEPT_FEATURE_BYTES", 0)
    found = paper.refit(config, saved, signals).model.probabilities(signals.x)
    np.testing.assert_allclose(found, paper.restore(saved).probabilities(signals.x), atol=0.01)


def test_protocol_scores_both_probes_and_test_labels_choose_nothing(run, monkeypatch):
    signals = Signals.from_arrays(*tones(150))
    config = configured(pretrained=run, train__epochs=0, protocol__labels=(0.1, 30), protocol__repeats=2)
    fitted = job.learn(paper, config, signals, TrainingContext.for_config(config))
    found = fitted.metrics
    assert [found[f"{part}_rows"] for part in ("train", "validation", "test")] == [90, 30, 30]
    assert [(row["classifier"], row["labels"]) for row in found["results"]] == [
        (kind, count) for kind in ("attention", "linear") for count in (9, 30)
    ]
    assert found["accuracy"] == found["accuracy_attention_at_30"] > 0.9 and found["accuracy_linear_at_10pct"] > 0.8
    # Two tokens; each weight of a dense layer costs a multiplication and an addition for each.
    assert 1 < found["encoder_flops"] / (2 * 2 * (16 * 16 + 4 * 16 * 16 + 2 * 16 * 32)) < 1.6

    split, label = split_rows(signals.label, seed=3), signals.label.copy()
    label[split.test] = (label[split.test] + 1) % 3
    monkeypatch.setattr(paper, "split_rows", lambda *_, **__: split)
    misled = job.learn(paper, config, dataclasses.replace(signals, label=label), TrainingContext.for_config(config))
    assert misled.metrics["accuracy"] < 0.1
    assert_same(misled.model.save().arrays, fitted.model.save().arrays)


def test_supervised_baseline_trains_the_encoder(run):
    x, label = tones()
    config = configured("baseline:supervised", pretrained=run, finetune__steps=60, finetune__learning_rate=0.01)
    signals = Signals.from_arrays(x, np.where(np.arange(60) < 15, label, -1))
    model = job.learn(paper, config, signals, TrainingContext.for_config(config)).model
    assert (model.probabilities(signals.x).argmax(-1) == label).mean() > 0.9
    before = SavedModel.read(run).arrays["encoder"]
    assert not np.allclose(model.variables["params"]["embed"]["kernel"], before["params"]["embed"]["kernel"])


def test_each_recording_gets_one_row(tmp_path):
    rng, time = np.random.default_rng(0), np.arange(4096)
    for folder, turns in (("slow", 0.01), ("fast", 0.3), ("unlabelled", 0.3)):
        (tmp_path / "data" / folder).mkdir(parents=True)
        for number in range(2):
            iq = np.exp(2j * np.pi * turns * time) * (time > 2000) + 0.01 * rng.normal(size=len(time))
            iq.astype(np.complex64).tofile(tmp_path / "data" / folder / f"{number}_433.92M_250k.cf32")
    jobs.run(configured("baseline:random", data__path=tmp_path / "data", data__frame_length=16), tmp_path / "run")
    rows = table(tmp_path / "run")
    assert len(rows) == 6
    assert [row["label"] for row in rows] == ["slow" if "slow/" in row["source"] else "fast" for row in rows]


@pytest.mark.parametrize(
    ("label", "settings", "message"),
    [
        ([0, 0, -1, -1], {}, "one class"),
        ([0, 1, -1, -1], {"probe__kinds": "forest"}, "choose from"),
        ([0, 1, -1, -1], {"probe__steps": 0}, "above 0"),
        ([0, 1, -1, -1], {"method__mask_ratio": 1}, "below 1"),
        ([0, 1, -1, -1], {"model__heads": 3}, "multiple"),
        ([0, 1, 0, 1], {"protocol__labels": "0"}, "above 0"),
    ],
)
def test_what_cannot_work_is_refused_before_training(label, settings, message):
    with pytest.raises(InputError, match=message):
        job.learn(paper, configured(**settings), Signals.from_arrays(tones(4)[0], label), TrainingContext())
