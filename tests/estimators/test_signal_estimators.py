import contextlib
import csv
import os
import pickle
from unittest import SkipTest

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator

import sslspec
from sslspec import jobs
from sslspec.runs.config_files import load_config

TINY = {"model.depth": 1, "model.width": 16, "model.heads": 2, "model.mlp_width": 32, "probe.steps": 40}


def tones(count=60, seed=0):
    """Series of three frequencies, named so that their alphabetical order is not that of first appearance."""
    rng, pitch = np.random.default_rng(seed), np.arange(count) % 3
    return np.cos(np.outer(pitch + 1, np.arange(20)) / 2) + 0.2 * rng.normal(size=(count, 20)), np.array(
        ["low", "mid", "high"]
    )[pitch]


def test_classifier_gives_the_launchers_result_and_loads_its_run(tmp_path):
    x, y = tones()
    shown = np.where(np.arange(len(y)) < 15, y, "")
    np.savez(tmp_path / "x.npz", x=x, label=shown)
    settings = TINY | {"data.path": tmp_path / "x.npz", "train.epochs": 2, "seed": 3}
    jobs.run(load_config("sgssc", settings), tmp_path / "run")
    with (tmp_path / "run/predictions.csv").open() as file:
        rows = list(csv.DictReader(file))

    classifier = sslspec.SignalClassifier("sgssc", epochs=2, random_state=3, overrides=TINY).fit(x, shown)
    probabilities = classifier.predict_proba(x)
    assert classifier.classes_.tolist() == ["high", "low", "mid"]
    assert classifier.predict(x).tolist() == [row["label"] for row in rows]
    np.testing.assert_allclose(probabilities.max(-1), [float(row["confidence"]) for row in rows], atol=1e-4)
    assert classifier.score(*tones(seed=1)) > 0.9
    assert classifier.score(x, shown) == classifier.score(sslspec.load_signals(tmp_path / "x.npz"))
    for other in (pickle.loads(pickle.dumps(classifier)), sslspec.load(tmp_path / "run")):
        np.testing.assert_allclose(other.predict_proba(x[:, None]), probabilities, atol=1e-6)
        assert other.get_params() == classifier.get_params()


def test_integer_labels_come_back_as_given_and_minus_one_is_unknown():
    x, _ = tones()
    y = np.array([10, 2, 7])[np.arange(len(x)) % 3]
    classifier = sslspec.SignalClassifier("baseline:random", overrides=TINY)
    classifier.fit(x, np.where(np.arange(len(x)) < 15, y, -1))
    assert classifier.classes_.tolist() == [2, 7, 10]
    assert (classifier.predict(x) == y).mean() > 0.9
    with pytest.raises(sslspec.InputError, match="no label"):
        clone(classifier).fit(x, np.full(len(x), -1))


def test_encoder_reads_radio_frames_in_every_form_and_any_unit():
    pairs = np.random.default_rng(0).normal(size=(10, 2, 32))
    frames = pairs[:, 0] + 1j * pairs[:, 1]
    encoder = sslspec.SelfSupervisedEncoder("random", overrides=TINY)
    embedded = encoder.fit_transform(frames)
    assert embedded.shape == (10, 16) and len(encoder.get_feature_names_out()) == 16
    for form in (pairs, frames * 2.0**-40, sslspec.Signals.from_arrays(frames)):
        np.testing.assert_allclose(encoder.transform(form), embedded, atol=1e-5)
    with pytest.raises(sslspec.InputError, match=r"learnt from \(2, 32\)"):
        encoder.transform(frames[:, :20])
    with pytest.raises(sslspec.InputError, match="choose from"):
        sslspec.SelfSupervisedEncoder("supervised").fit(frames)


def test_encoder_sits_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(sslspec.SelfSupervisedEncoder("random", overrides=TINY), LogisticRegression())
    search = GridSearchCV(pipeline, {"selfsupervisedencoder__random_state": [1]}, cv=2).fit(*tones())
    assert search.best_score_ > 0.9


@pytest.mark.parametrize(
    "estimator", [sslspec.SelfSupervisedEncoder("random"), sslspec.SignalClassifier("baseline:random")]
)
def test_scikit_learns_checks(estimator):
    """Every fit compiles a model, so the checks that fit many are run only with SSLSPEC_ALL_CHECKS=1."""
    not_applicable = {
        "check_complex_data",  # complex rows are radio frames
        "check_classifiers_classes",  # -1 means unknown, as in scikit-learn's own semi-supervised classifiers
    }
    quick = ("cloneable", "tags", "repr", "constructible", "_params", "in_init", "unfitted", "mixin", "empty", "fit1d")
    for instance, check in estimator_checks_generator(clone(estimator).set_params(overrides=TINY)):
        name = check.func.__name__
        if name not in not_applicable and (os.environ.get("SSLSPEC_ALL_CHECKS") or any(word in name for word in quick)):
            with contextlib.suppress(SkipTest):
                check(instance)
