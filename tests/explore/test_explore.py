import dataclasses
import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from sslspec import InputError, Recording, SpectrumClusterer, load_recording
from sslspec.evaluation.detection import naming_scores, tile_truth
from sslspec.explore.exemplars import Exemplars
from sslspec.explore.kinds import find_kinds
from sslspec.explore.model import IDLE
from sslspec.io.tiles import TileGrid
from sslspec.simulate.devices import random_devices, simulate_devices
from sslspec.simulate.waterfall import EMITTERS, simulate_waterfall

KNOWN = [emitter for emitter in EMITTERS if emitter.kind != "dotted"]


def fit(recording, k=None, **settings):
    return SpectrumClusterer(k, overrides={key.replace("__", "."): v for key, v in settings.items()}).fit(recording)


def noise(rows, bins):
    return np.random.default_rng(0).normal(-100, 1, (rows, bins))


def blobs(sizes, spread):
    labels = np.arange(len(sizes)).repeat(sizes)
    return np.eye(16)[labels] + np.random.default_rng(0).normal(0, spread, (len(labels), 16)), labels


@pytest.fixture(scope="module")
def trained():
    return fit(simulate_waterfall(8192, 0, KNOWN)[0])


@pytest.fixture(scope="module")
def devices(tmp_path_factory):
    samples, boxes = simulate_devices(random_devices(6, 5), 4, 5)
    path = tmp_path_factory.mktemp("iq") / "a_433.92M_250k.cf32"
    (samples / 64).astype(np.complex64).tofile(path)
    return boxes, fit(load_recording(path, fft_size=128))


def test_the_data_chooses_the_number_of_kinds():
    points, labels = blobs([30, 12, 5, 1], 0.04)
    weights = np.ones(len(points))
    assert find_kinds(points, weights, 0.5, 22).tolist() == labels.tolist()
    assert find_kinds(points, weights, 0.0, 9).max() == 8
    assert not find_kinds(points[:30], weights[:30], 0.5, 22).any()


def test_a_rare_kind_survives_beside_a_crowd_however_few_exemplars_are_kept():
    points, labels = blobs([6000, 3], 0.06)
    order, exemplars = np.random.default_rng(0).permutation(len(points)), Exemplars(50)
    numbers = np.concatenate([exemplars.add(points[part], np.ones(len(part))) for part in np.array_split(order, 30)])
    kinds = find_kinds(exemplars.points, exemplars.weights, 1.0, 1000)
    assert len(exemplars.points) <= 50
    assert adjusted_rand_score(labels[order], kinds[exemplars.row_of[numbers]]) == 1


@given(st.integers(1, 20), st.integers(1, 5))
def test_exemplars_stand_for_all_that_was_added(most, batches):
    points, exemplars = np.random.default_rng(most).normal(size=(60, 2)), Exemplars(most)
    numbers = np.concatenate([exemplars.add(part, np.ones(len(part))) for part in np.array_split(points, batches)])
    np.testing.assert_array_equal(np.bincount(exemplars.row_of[numbers]), exemplars.weights)


def test_a_new_waterfall_is_named_and_a_new_emitter_is_unknown(trained):
    recording, boxes = simulate_waterfall(8192, 1)
    truth, cluster = tile_truth(TileGrid(recording), boxes), trained.predict(recording)
    dotted = truth.kind == 1 + np.unique(boxes.kind).tolist().index("dotted")
    assert (cluster[dotted] == -1).mean() >= 0.9
    assert (cluster[(truth.kind > 0) & ~dotted] == -1).mean() <= 0.03
    assert naming_scores(truth, cluster)["named_accuracy"] > 0.95
    assert (cluster[truth.kind == 0] == IDLE).mean() > 0.99


def test_devices_are_told_apart_by_their_keying(devices):
    boxes, fitted = devices
    middles = (boxes.row_start + boxes.row_stop) // 2 // 128
    assert adjusted_rand_score(boxes.kind, fitted.labels_[middles]) > 0.9


def test_a_model_of_iq_refuses_a_waterfall(devices):
    with pytest.raises(InputError, match="IQ samples"):
        devices[1].predict(noise(128, 128))


def test_a_saved_model_answers_the_same(trained):
    recording, restored = simulate_waterfall(1000, 2)[0], pickle.loads(pickle.dumps(trained))
    assert trained.catalogue(recording).transmissions.equals(restored.catalogue(recording).transmissions)


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (200, 130)])
def test_noise_makes_one_idle_cluster(shape):
    fitted = pickle.loads(pickle.dumps(fit(noise(*shape))))
    assert fitted.names_.tolist() == ["idle"] and not fitted.predict(noise(*shape)).any()
    assert (fitted.predict(simulate_waterfall(128)[0]) == -1).any()


def test_one_burst_in_a_ragged_tile_makes_two_clusters_and_says_so(caplog):
    power = noise(150, 100)
    power[135:145, 40:50] += 20
    fitted = fit(power, 5)
    assert fitted.labels_.tolist() == [0, 1] and np.isfinite(fitted.transform(power)).all()
    assert "making 2" in caplog.text


def test_a_setting_out_of_range_is_refused():
    with pytest.raises(InputError, match=r"data\.max_transmissions"):
        fit(noise(1, 1), data__max_transmissions=10**6)


def test_emitters_are_known_in_a_recording_with_finer_rows_and_bins():
    def waterfall(fineness):
        power = noise(1024 * fineness, 256 * fineness)
        rows, bins = np.indices(power.shape) // fineness
        power[(rows % 16 < 2) & (bins // 4 == 8)] += 20
        power[(rows % 64 < 12) & (bins // 20 == 9)] += 20
        recording = Recording.from_array(power)
        axes = {"row_seconds": 9 / fineness, "bin_width_hz": 6e3 / fineness, "times": lambda row: row * 9 / fineness}
        return dataclasses.replace(recording, segments=(dataclasses.replace(recording.segments[0], **axes),))

    fitted = fit(waterfall(1))
    columns = ["emitter", "cluster", "transmissions"]
    assert fitted.emitters_[columns].rows() == [(0, 1, 64), (1, 2, 16)]
    assert fitted.catalogue(waterfall(3)).emitters[columns].rows() == fitted.emitters_[columns].rows()


def test_channels_of_one_kind_are_emitters_of_their_own_with_their_duty_cycles():
    rng, power, duties = np.random.default_rng(1), noise(1500, 512), []
    for left, calls in (40, 4), (100, 12), (104 + 60, 30), (300, 60), (420, 8):
        on = np.zeros(len(power), bool)
        for top in rng.integers(len(power), size=calls):
            on[top : top + rng.integers(2, 40)] = True
        power[on, left : left + 4] += rng.uniform(8, 25)
        duties.append(on.mean())
    assert fit(power).emitters_["duty_cycle"].to_list() == pytest.approx(duties, abs=0.005)


def test_a_hopper_is_one_emitter_beside_a_station():
    rng, power = np.random.default_rng(0), noise(2000, 512)
    for top in range(0, 2000, 20):
        left = 100 + 30 * rng.integers(8)
        power[top : top + 15, left : left + 6] += 15
    power[:, 450:456] += 15
    hopper, station = fit(power).emitters_.iter_rows(named=True)
    assert (hopper["transmissions"], station["transmissions"]) == (100, 1)
    assert (hopper["duty_cycle"], station["duty_cycle"]) == pytest.approx((0.75, 1), abs=0.01)


def test_the_start_of_the_training_file_holds_nothing_unknown(trained):
    start = np.asarray(simulate_waterfall(8192, 0, KNOWN)[0].power_db[:40])
    segment = simulate_waterfall(8192, 0, KNOWN)[0].segments[0]
    short = Recording((dataclasses.replace(segment, rows=40, read=lambda a, b: start[a:b]),), "", lambda: "")
    emitters = trained.catalogue(short).emitters
    assert len(emitters) and emitters.filter(pl.col("cluster") < 0).is_empty()
