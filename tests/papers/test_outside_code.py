"""A researcher's own method and encoder, named as module:Class."""

import sys

import numpy as np
import pytest
from sklearn.base import clone

import sslspec
from sslspec import jobs
from sslspec.cli import COMMANDS, parse
from sslspec.errors import InputError
from sslspec.io.saved_model import SavedModel
from sslspec.models import build_encoder
from sslspec.runs.config_files import load_config

CODE = """
import flax.linen as nn

from sslspec.methods.method import Method
from sslspec.models.encoder import Encoded, Encoder


class Mlp(Encoder):
    width: int = 8

    @nn.compact
    def __call__(self, x, *, train):
        pooled = nn.tanh(nn.Dense(self.width)(x.reshape(len(x), -1)))
        return Encoded(pooled, (pooled[:, None],))


class Rebuild(Method):
    weight: float = 1
    limit: int | None = None

    @nn.compact
    def __call__(self, batch):
        x = batch["x"]
        return self.weight * ((nn.DenseGeneral(x.shape[1:])(self.encoder(x, train=True).pooled) - x) ** 2).mean(), {}


class Broken(Method):
    def __call__(self, batch):
        return batch["views"]
"""
OWN = ["--config.method.name=lab:Rebuild", "--config.model.name=lab:Mlp", "--config.model.width=6"]
X = np.sin(np.outer(np.arange(24) % 2 + 1, np.arange(32))) + np.random.default_rng(0).normal(0, 0.1, (24, 32))


def command(*words):
    found, arguments = parse(list(words), COMMANDS)
    return found.run(arguments)


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lab.py").write_text(CODE)
    np.savez("x.npz", x=X, label=np.where(np.arange(24) < 10, np.arange(24) % 2, -1))
    yield
    sys.modules.pop("lab", None)


def test_a_run_of_outside_code_loads_only_once_the_caller_has_imported_it():
    short = ["--config.train.epochs=2", "--config.probe.kinds=linear", "--config.probe.steps=20"]
    words = ["--config=sgssc", "--config.data.path=x.npz", "--config.method.weight=0.5", *OWN, *short, "--workdir=run"]
    path = list(sys.path)
    command(*words)
    assert sys.path == path
    del sys.modules["lab"]

    predict = ["predict", "--model=run", "--input=x.npz", "--workdir=new"]
    transfer = ["--config=sgssc", "--config.data.path=x.npz", "--config.pretrained=run", "--workdir=transfer"]
    for attempt in (lambda: command(*predict), lambda: command(*transfer), lambda: sslspec.load("run")):
        with pytest.raises(InputError, match="--import=lab"):
            attempt()
    assert "lab" not in sys.modules
    assert "Classified 24" in command(*predict, "--import=lab")[0]
    assert "already finished" in command(*words)[0]

    loaded = sslspec.load("run")
    assert type(loaded.encoder_).__name__ == "Mlp" and loaded.params_["Dense_0"]["kernel"].shape == (32, 6)
    pooled = loaded.encoder_.apply(loaded.variables_, loaded.encoder_input(X), train=False).pooled
    np.testing.assert_allclose(pooled, loaded.embed(X), atol=1e-5)
    again = clone(sslspec.SelfSupervisedEncoder.from_run("run"))
    assert again.method == "lab:Rebuild"
    np.testing.assert_allclose(again.fit_transform(X), pooled, atol=1e-5)


@pytest.mark.parametrize("name", ["os:system", "json:JSONDecoder", "json:absent"])
def test_a_stored_run_can_name_only_an_encoder(name):
    with pytest.raises(InputError, match="no subclass"):
        build_encoder({"name": name})


def test_another_name_brings_its_own_settings():
    config = load_config("sgssc", {"method.limit": "3", "method.name": "lab:Rebuild", "model.name": "series_cnn"})
    assert config.method.to_dict() == {"name": "lab:Rebuild", "weight": 1.0, "limit": 3}
    assert config.model.to_dict() == {"name": "series_cnn", "widths": (48, 64, 96)}
    arguments = parse(["--config=baseline:nnclr", "--config.method.projector[0]=8"], COMMANDS)[1]
    assert load_config(arguments.config, arguments.overrides).method.projector == (8, 256, 128)


@pytest.mark.parametrize(
    ("config", "settings", "message"),
    [
        ("sgssc", {"method.name": "absent:Rebuild"}, "cannot import the module 'absent'"),
        ("sgssc", {"method.name": "lab:Mlp"}, "no subclass of .*Method"),
        ("sgssc", {"method.name": "lab:Broken"}, r"KeyError: 'views' \(.*lab.py, line 29\)"),
        ("sgssc", {"method.target": "phase"}, "choose from complex, magnitude"),
        ("sgssc", {"model.name": "series_cnn"}, "probe.kinds=linear"),
        ("baseline:simclr", {"model.name": "radio_cnn"}, "I and Q"),
        ("baseline:mae", {"model.name": "lab:Mlp"}, "needs an encoder with token_subset"),
        ("baseline:simclr", {"method.temperature": 0}, "above 0"),
        ("baseline:mae", {"method.mask_ratio": 1.5}, "below 1"),
    ],
)
def test_what_cannot_work_is_refused_before_pretraining(config, settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        jobs.run(load_config(config, settings | {"data.path": "x.npz"}), tmp_path / "run")
    assert not (tmp_path / "run/checkpoints").exists()


def test_the_encoder_of_a_classify_run_is_fine_tuned(tmp_path, request):
    stored = request.config.rootpath / "tests/stored_runs/v1/classify"
    saved = SavedModel.read(stored)
    iq = np.random.default_rng(0).normal(size=(8, 2, saved.settings["signals"]["length"]))
    np.savez("iq.npz", iq=iq, label=[0, 1, 0, 1, -1, -1, -1, -1])
    settings = {f"model.{key}": value for key, value in saved.settings["encoder"].items()}
    settings |= {"data.path": "iq.npz", "pretrained": stored, "finetune.steps": 3}
    jobs.run(load_config("baseline:supervised", settings), tmp_path / "run")
    before, after = (
        model.arrays["encoder"]["params"]["Dense_0"]["kernel"] for model in (saved, SavedModel.read(tmp_path / "run"))
    )
    assert 0 < np.abs(after - before).max() < 0.01
