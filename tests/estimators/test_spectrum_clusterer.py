import contextlib
from unittest import SkipTest

import numpy as np
from sklearn.base import clone
from sklearn.utils.estimator_checks import estimator_checks_generator

import sslspec
from sslspec import jobs
from sslspec.runs.config_files import load_config
from sslspec.simulate.waterfall import simulate_waterfall


def test_scikit_learns_checks():
    a_result_for_each_row = {"clustering", "transformer_general", "transformer_data_not_an_array"}
    a_result_for_each_row |= {"methods_sample_order_invariance", "methods_subset_invariance"}
    a_fixed_number_of_bins = {"n_features_in", "n_features_in_after_fitting"}
    for instance, check in estimator_checks_generator(sslspec.SpectrumClusterer(epochs=0)):
        if check.func.__name__.removeprefix("check_") not in a_result_for_each_row | a_fixed_number_of_bins:
            with contextlib.suppress(SkipTest):
                check(instance)


def test_a_clone_of_a_loaded_run_trains_as_the_run_did(tmp_path):
    recording = simulate_waterfall(512)[0]
    np.save(tmp_path / "band.npy", recording.power_db)
    settings = {"data.path": tmp_path / "band.npy", "cluster.k": 3, "cluster.restarts": 2, "seed": 5}
    jobs.run(load_config("pca", settings), tmp_path / "run")
    loaded = sslspec.load(tmp_path / "run")
    expected = sslspec.SpectrumClusterer(3, config="pca", random_state=5, overrides={"cluster.restarts": 2})
    assert loaded.get_params() == expected.get_params()
    np.testing.assert_array_equal(
        clone(loaded).fit_predict(tmp_path / "band.npy"), loaded.predict(tmp_path / "band.npy")
    )
