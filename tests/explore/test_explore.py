import dataclasses

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from sslspec.activity.scan import scan
from sslspec.errors import InputError
from sslspec.evaluation.detection import naming_scores, tile_truth
from sslspec.explore import recipe as explore
from sslspec.explore.groups import find_groups
from sslspec.io.recording import Recording
from sslspec.io.recordings import load_recording
from sslspec.io.saved_model import SavedModel
from sslspec.io.tiles import TileGrid
from sslspec.runs.clustering.recipe import Assigned
from sslspec.runs.config_files import load_config
from sslspec.runs.training_context import TrainingContext
from sslspec.simulate.devices import random_devices, simulate_devices
from sslspec.simulate.waterfall import EMITTERS, simulate_waterfall

KNOWN = [emitter for emitter in EMITTERS if emitter.kind != "dotted"]


def fit(recording, context=None, **settings):
    config = load_config("explore", {"train.steps": 20} | {key.replace("__", "."): v for key, v in settings.items()})
    return explore.fit(config, TileGrid(recording), context or TrainingContext())


def assign(model, recording):
    bands = [model.assign(scanned) for scanned in scan(TileGrid(recording).bands())]
    return Assigned(*map(np.concatenate, zip(*bands, strict=True)))


def noise(rows, bins):
    return np.random.default_rng(0).normal(-100, 1, (rows, bins))


def blobs(sizes, spread):
    labels = np.arange(len(sizes)).repeat(sizes)
    points = np.eye(16)[labels] + np.random.default_rng(0).normal(0, spread, (len(labels), 16))
    return points / np.linalg.norm(points, axis=1, keepdims=True), labels


@pytest.fixture(scope="module")
def trained():
    return fit(simulate_waterfall(8192, 0, KNOWN)[0])


@pytest.fixture(scope="module")
def devices(tmp_path_factory):
    samples, boxes = simulate_devices(random_devices(6, 5), 4, 5)
    path = tmp_path_factory.mktemp("iq") / "a_433.92M_250k.cf32"
    (samples / 64).astype(np.complex64).tofile(path)
    recording = load_recording(path, fft_size=128)
    return recording, boxes, fit(recording).model


def test_the_data_chooses_the_number_of_groups():
    points, labels = blobs([30, 12, 5, 1], 0.04)
    assert find_groups(points, 22, 0.5, 0).tolist() == labels.tolist()
    assert find_groups(points, 9, 0.0, 0).max() == 8
    assert not find_groups(points[:30], 22, 0.5, 0).any()


def test_a_rare_group_survives_beside_a_crowd():
    points, labels = blobs([1500, 4], 0.06)
    assert adjusted_rand_score(labels, find_groups(points, 2, 0.0, 0)) == 1


def test_a_new_waterfall_is_named_and_a_new_emitter_is_unknown(trained):
    recording, boxes = simulate_waterfall(8192, 1)
    truth, assigned = tile_truth(TileGrid(recording), boxes), assign(trained.model, recording)
    dotted = truth.kind == 1 + np.unique(boxes.kind).tolist().index("dotted")
    assert assigned.novel[dotted].mean() >= 0.9
    assert assigned.novel[(truth.kind > 0) & ~dotted].mean() <= 0.03
    assert naming_scores(truth, np.where(assigned.novel, -1, assigned.cluster))["named_accuracy"] > 0.95
    assert (assigned.cluster[truth.kind == 0] == explore.IDLE).mean() > 0.99


def test_training_lowers_the_loss(trained):
    assert trained.history[-1]["loss"] < trained.history[0]["loss"] - 0.1


def test_devices_are_told_apart_by_their_keying(devices):
    recording, boxes, model = devices
    middles = (boxes.row_start + boxes.row_stop) // 2 // 128
    assert adjusted_rand_score(boxes.kind, assign(model, recording).cluster[middles]) > 0.9


def test_a_model_of_iq_refuses_a_waterfall_and_one_of_waterfalls_takes_iq(devices, trained):
    recording, _, model = devices
    with pytest.raises(InputError, match="IQ samples"):
        assign(model, Recording.from_array(noise(128, 128)))
    assert assign(trained.model, recording).novel.any()


def test_a_saved_model_answers_the_same(trained, tmp_path):
    trained.model.save().write(tmp_path)
    recording, restored = simulate_waterfall(1000, 2)[0], explore.restore(SavedModel.read(tmp_path))
    for before, after in zip(assign(trained.model, recording), assign(restored, recording), strict=True):
        np.testing.assert_array_equal(before, after)


def test_a_pretrained_encoder_is_the_start(trained):
    context = TrainingContext(pretrained=trained.model.save())
    again = fit(simulate_waterfall(8192, 0, KNOWN)[0], context, train__epochs=0, cluster__k=4).model
    np.testing.assert_array_equal(again.exemplars, trained.model.exemplars)
    assert again.k == 4


def test_a_long_recording_is_sampled():
    grid = TileGrid(simulate_waterfall(5_000_000, 0)[0])
    config = load_config("explore", {"data.max_tiles": 512, "data.max_transmissions": 50})
    assert len(explore.prepare(config, grid)) == 50


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (200, 130)])
def test_noise_makes_one_idle_cluster(shape, tmp_path):
    recording = Recording.from_array(noise(*shape))
    fit(recording).model.save().write(tmp_path)
    model = explore.restore(SavedModel.read(tmp_path))
    assert model.k == 1 and not assign(model, recording).cluster.any()
    assert assign(model, simulate_waterfall(128)[0]).novel.any()


def test_one_burst_in_a_ragged_tile_makes_two_clusters_and_says_so(caplog):
    power = noise(150, 100)
    power[135:145, 40:50] += 20
    recording = Recording.from_array(power)
    assigned = assign(fit(recording, cluster__k=5).model, recording)
    assert assigned.cluster.tolist() == [0, 1] and np.isfinite(assigned.features).all()
    assert "making 2" in caplog.text


def test_a_setting_out_of_range_is_refused():
    with pytest.raises(InputError, match=r"data\.max_transmissions"):
        fit(Recording.from_array(noise(1, 1)), data__max_transmissions=10**6)


def test_collisions_of_two_emitters_get_no_cluster_but_a_rare_emitter_does():
    kinds = np.array([[1, 0, 0], [0, 1, 0], [0.7, 0.7, 0], [0, 0, 1]]).repeat([60, 60, 10, 4], axis=0)
    points = kinds + np.random.default_rng(0).normal(0, 0.01, kinds.shape)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    labels = find_groups(points, 22, 0.3, 0)
    assert labels.max() == 2
    assert np.flatnonzero(labels == 2).tolist() == [130, 131, 132, 133]
    assert len(set(find_groups(points, 4, 0.0, 0)[[0, 60, 120, 130]])) == 4  # a given k is kept


def test_emitters_are_known_in_a_recording_with_finer_rows_and_bins():
    def waterfall(fineness):
        power = noise(1024 * fineness, 256 * fineness)
        rows, bins = np.indices(power.shape) // fineness
        power[(rows % 16 < 2) & (bins // 4 == 8)] += 20
        power[(rows % 64 < 12) & (bins // 20 == 9)] += 20
        recording = Recording.from_array(power)
        segment = dataclasses.replace(recording.segments[0], row_seconds=9 / fineness, bin_width_hz=6e3 / fineness)
        return dataclasses.replace(recording, segments=(segment,))

    model = explore.restore(fit(waterfall(1)).model.save())
    narrow, wide = assign(model, waterfall(1)).cluster[:2]
    finer = assign(model, waterfall(3))
    clusters = finer.cluster.reshape(-1, 6)
    assert narrow != wide and set(clusters[:, 0]) == {narrow} and set(clusters[:, 4]) == {explore.IDLE, wide}
    assert finer.novel[finer.cluster > 0].mean() < 0.1
