import json

import numpy as np
import pytest

from sslspec.errors import InputError, SslspecError
from sslspec.io.atomic import open_atomic
from sslspec.io.saved_model import SavedModel
from sslspec.runs.config_files import load_config
from sslspec.runs.folder import claim


def start(folder, fingerprint="data", **overrides):
    with claim(folder, "train", load_config("pca", overrides).to_dict(), fingerprint):
        (folder / "checkpoints").mkdir(exist_ok=True)


def test_the_same_run_resumes_and_any_other_is_refused(tmp_path):
    start(tmp_path)
    start(tmp_path, **{"data.path": "moved.csv"})
    before = (tmp_path / "config.json").read_bytes()
    with pytest.raises(InputError, match="seed=0, not 1"):
        start(tmp_path, seed=1)
    with pytest.raises(InputError, match="other data"):
        start(tmp_path, "edited")
    with pytest.raises(InputError, match="a training run"), claim(tmp_path, "predict", {"job": "clustering"}, "data"):
        pass
    assert (tmp_path / "config.json").read_bytes() == before


def test_a_run_that_saved_nothing_may_be_corrected(tmp_path):
    with claim(tmp_path, "train", load_config("pca").to_dict(), "data"):
        pass
    start(tmp_path, seed=1)
    assert json.loads((tmp_path / "config.json").read_text())["config"]["seed"] == 1


@pytest.mark.parametrize("name", ["notes.txt", "config.json"])
def test_a_folder_of_the_users_own_files_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(InputError):
        start(tmp_path)
    assert (tmp_path / name).read_text() == '{"mine": 1}'


def test_two_runs_cannot_share_a_folder(tmp_path):
    with (
        claim(tmp_path, "train", load_config("pca").to_dict(), "data"),
        pytest.raises(SslspecError, match="another run is at work"),
    ):
        start(tmp_path)


def test_a_failed_write_keeps_the_earlier_file(tmp_path):
    path = tmp_path / "metrics.json"
    path.write_text("earlier")
    with pytest.raises(OSError), open_atomic(path) as file:
        file.write(b"half")
        raise OSError
    assert [(entry.name, entry.read_text()) for entry in tmp_path.iterdir()] == [("metrics.json", "earlier")]


def test_a_model_round_trips_and_a_newer_or_damaged_one_is_named(tmp_path):
    SavedModel({"k": 3}, {"encoder": {"params": {"w": np.eye(2)}}}).write(tmp_path / "model")
    saved = SavedModel.read(tmp_path)
    assert saved.settings == {"k": 3}
    np.testing.assert_array_equal(saved.arrays["encoder"]["params"]["w"], np.eye(2))
    SavedModel({"format_version": 99}, {}).write(tmp_path / "model")
    with pytest.raises(InputError, match="format version 99"):
        SavedModel.read(tmp_path)
    path = SavedModel.locate(tmp_path)
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(InputError, match="damaged"):
        SavedModel.read(tmp_path)
