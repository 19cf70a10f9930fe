"""The packaged config trains an encoder that explore can use."""

import jax
import numpy as np
import pytest

from sslspec import jobs
from sslspec.errors import InputError
from sslspec.features.encoder.describe import TransmissionEncoder
from sslspec.io.saved_model import SavedModel
from sslspec.models import build_encoder
from sslspec.pretrain.transmissions import simulated_pair
from sslspec.runs.config_files import load_config
from sslspec.simulate.devices import random_devices, simulate_devices
from sslspec.weights import shipped


def test_numpy_gives_what_was_trained_in_jax():
    pair, saved = simulated_pair(1, 0), shipped("transmissions")
    inputs = pair["shape"].astype(np.float32), pair["rhythm"].astype(np.float32)
    network = build_encoder(saved.settings["encoder"])
    with jax.default_matmul_precision("highest"):
        trained = jax.jit(network.apply, static_argnames="method")(saved.arrays["encoder"], *inputs, method="describe")
    for ours, theirs in zip(TransmissionEncoder().outputs(*inputs), trained, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_it_continues_on_a_recording_and_a_model_keeps_the_weights_that_it_was_made_with(tmp_path):
    path, first = tmp_path / "a_433.92M_250k.cf32", shipped("transmissions")
    (simulate_devices(random_devices(2, 5), 2, 5)[0] / 64).astype(np.complex64).tofile(path)
    short = {"data.path": path, "data.simulated": 8, "train.batch_size": 8, "train.steps": 2}
    jobs.run(load_config("encoder:continue", short), tmp_path / "encoder")
    second = SavedModel.read(tmp_path / "encoder")
    before, after = (saved.arrays["encoder"]["params"]["rhythm_0"]["kernel"] for saved in (first, second))
    assert 0 < np.abs(after - before).max() < 0.01
    assert second.settings["identity"] != first.settings["identity"]

    jobs.run(load_config("explore", {"data.path": path, "pretrained": tmp_path / "encoder"}), tmp_path / "run")
    kept = jobs.load_cataloguer(tmp_path / "run").model.describer.encoder
    assert kept.identity == second.settings["identity"]
    np.testing.assert_array_equal(kept.saved.arrays["encoder"]["params"]["rhythm_0"]["kernel"], after)
    with pytest.raises(InputError, match="only an encoder"):
        jobs.predict(tmp_path / "encoder", str(path), tmp_path / "predicted", {})


def test_a_sweep_is_refused_before_anything_is_simulated(tmp_path):
    np.save(tmp_path / "sweep.npy", np.random.default_rng(0).normal(-90, 1, (128, 128)))
    with pytest.raises(InputError, match="learns from IQ"):
        jobs.run(load_config("encoder", {"data.path": tmp_path / "sweep.npy"}), tmp_path / "run")
