import dataclasses
import signal
import types
from pathlib import Path

import jax
import numpy as np
import pytest

from sslspec.errors import InputError, Interrupted, TrainingError
from sslspec.io import codes
from sslspec.io.examples import ArrayExamples, ExampleView
from sslspec.training import checkpoints, feed, loop, pace, sharding
from sslspec.training.embedding import Embedder
from sslspec.training.loop import train
from tests.training import toy
from tests.training.processes import free_address, output_of, start
from tests.training.toy import EXAMPLES, SETTINGS, Toy, ToyEncoder, signalling_after, weights


def run(examples=EXAMPLES, folder=None, collapse_at=-1, pretrained=None, **settings):
    settings = dataclasses.replace(SETTINGS, **settings)
    return train(Toy(ToyEncoder(), collapse_at), examples, settings, seed=1, folder=folder, pretrained=pretrained)


def start_program(folder, reads, *hosts, devices=1):
    return start(toy.__file__, folder, reads, *hosts, devices=devices)


@pytest.fixture(scope="module")
def whole():
    return run()


def test_length_counts_steps(whole):
    assert (whole.summary["steps"], whole.summary["epochs"]) == (12, 3)
    assert [point["step"] for point in whole.history] == list(range(1, 13))
    assert dataclasses.replace(SETTINGS, epochs=None, steps=7).total_steps(4) == 7
    assert dataclasses.replace(SETTINGS, epochs=None, steps=700, max_epochs=5).total_steps(4) == 20


@pytest.mark.parametrize(("reads", "number"), [(4, signal.SIGTERM), (12, signal.SIGINT), (19, signal.SIGTERM)])
def test_a_signal_saves_and_the_resumed_run_equals_a_whole_one(whole, tmp_path, reads, number):
    with pytest.raises(Interrupted, match="stopped at step"):
        run(signalling_after(reads, number), tmp_path)
    resumed = run(folder=tmp_path)
    np.testing.assert_array_equal(weights(resumed), weights(whole))
    assert resumed.history == whole.history
    assert any((tmp_path / "tensorboard").glob("events.*"))


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # the launcher hides Orbax's
def test_a_damaged_checkpoint_falls_back_to_the_one_before(whole, tmp_path, caplog):
    with pytest.raises(Interrupted):
        run(signalling_after(19), tmp_path, checkpoint_seconds=0)
    older, newest = sorted((tmp_path / "checkpoints").iterdir(), key=lambda path: int(path.name))
    for path in newest.rglob("d/*"):
        path.write_bytes(bytes(path.stat().st_size))
    with caplog.at_level("INFO", "sslspec"):
        np.testing.assert_array_equal(weights(run(folder=tmp_path)), weights(whole))
    assert f"step {newest.name} is damaged" in caplog.text
    assert f"Resuming from step {older.name} " in caplog.text


def test_a_failed_save_leaves_earlier_checkpoints(tmp_path, monkeypatch):
    checkpoints.save(tmp_path, 1, {"a": np.arange(3)}, {"n": 1})

    def full(*args, **kwargs):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(checkpoints.ocp.Checkpointer, "save", full)
    with pytest.raises(TrainingError, match="the disk is full"):
        checkpoints.save(tmp_path, 2, {"a": np.arange(4)}, {"n": 2})
    arrays, note = checkpoints.load_newest(tmp_path)
    assert (arrays["a"].tolist(), note) == ([0, 1, 2], {"n": 1})


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_under_the_tensorboard_log_ends_the_run(tmp_path, monkeypatch):
    with Path("/dev/full").open("wb", 0) as full, pytest.raises(OSError, match="No space left"):
        monkeypatch.setattr("tensorboardX.record_writer.open_file", lambda path: full)
        run(folder=tmp_path)


def test_a_collapse_keeps_the_weights_of_the_last_good_epoch():
    collapsed = run(collapse_at=2, schedule="constant")
    assert collapsed.summary["training_ended_by"] == "collapse"
    np.testing.assert_array_equal(weights(collapsed), weights(run(epochs=1, schedule="constant")))


def test_a_time_budget_still_gives_a_model():
    summary = run(max_minutes=0.0).summary
    assert (summary["steps"], summary["training_ended_by"]) == (1, "time budget")


def test_a_loss_that_is_not_finite_stops_the_run():
    with pytest.raises(TrainingError, match="the loss became nan at step 1"):
        run(ArrayExamples(x=np.full((3, 5), np.nan, np.float32)))


def test_pretrained_weights_are_the_start(whole):
    again = run(epochs=0, pretrained=whole.encoder_variables)
    jax.tree.map(np.testing.assert_array_equal, again.encoder_variables, whole.encoder_variables)
    with pytest.raises(InputError, match="another shape"):
        run(ArrayExamples(x=np.zeros((3, 6), np.float32)), pretrained=whole.encoder_variables)


@pytest.mark.parametrize("count", [0, 1, 13, 16, 30])
def test_embedding_in_batches_equals_one_call(whole, count):
    x = EXAMPLES.take(np.arange(count))["x"]
    expected = ToyEncoder().apply(whole.encoder_variables, x, train=False).pooled
    np.testing.assert_allclose(Embedder(ToyEncoder(), whole.encoder_variables, batch_size=16)(x), expected, atol=1e-6)


def test_many_embeddings_are_kept_on_disk(whole, monkeypatch):
    monkeypatch.setattr("sslspec.training.embedding._ROWS_IN_MEMORY", 8)
    embedder = Embedder(ToyEncoder(), whole.encoder_variables, batch_size=16)
    table = embedder.table(EXAMPLES)
    assert not isinstance(table, np.ndarray)
    np.testing.assert_array_equal(table[7:99], embedder(EXAMPLES)[7:])


@pytest.fixture
def accelerator(monkeypatch):
    """The CPU, treated as a device with a megabyte of its own."""
    monkeypatch.setattr(sharding, "on_accelerator", lambda: True)
    monkeypatch.setattr(sharding, "device_memory", lambda: 1 << 20)
    monkeypatch.setattr(feed, "_LOAD_BYTES", 8 * 20)


def test_scanned_steps_on_a_resident_dataset_equal_single_ones(whole, accelerator, monkeypatch):
    calls, reads, compile_step = [], [], loop.train_step

    def recording_step(*arguments):
        step = compile_step(*arguments)
        return lambda state, chunk, position, seed: calls.append(position.size) or step(state, chunk, position, seed)

    monkeypatch.setattr(loop, "train_step", recording_step)
    trained = run(ExampleView(EXAMPLES, transform=lambda batch: reads.append(len(batch["x"])) or batch))
    assert calls == [4, 4, 4]
    assert sum(reads) < 2 * len(EXAMPLES)  # three epochs that each embed and train would read them six times
    np.testing.assert_allclose(weights(trained), weights(whole), atol=1e-5)
    np.testing.assert_allclose(*([point["loss"] for point in one.history] for one in (trained, whole)), rtol=1e-4)


@pytest.mark.parametrize("resident", [False, True])
def test_tiles_travel_as_bytes_and_arrive_as_the_host_would_decode_them(accelerator, resident):
    tiles = np.random.default_rng(0).normal(-90, 5, (9, 4, 4)).astype(np.float32)
    tiles[3, 1] = np.nan
    stored = ArrayExamples(**codes.encode_tiles(tiles))
    decoded = ExampleView(stored, transform=lambda batch: {"x": codes.decode(batch)}, on_device=True)
    source, indices = feed.Feed(ExampleView(decoded, np.arange(9)[::-1])), np.array([[5, 0], [8, 5]])
    if resident:
        source.keep_on_devices()
    (chunk,) = source.chunks([indices], {"target": 10 * np.arange(9)})
    assert (chunk.columns["codes"].dtype, chunk.rows is not None) == (np.uint8, resident)
    np.testing.assert_allclose(chunk.batch(1)["x"], decoded.take(np.array([0, 3]))["x"], rtol=1e-6)
    assert chunk.batch(1)["target"].tolist() == [80, 50]


def test_quick_steps_are_reviewed_ever_less_often_and_slow_ones_each_time(monkeypatch):
    def intervals(step_seconds):
        clock = types.SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
        monkeypatch.setattr(pace, "time", clock)
        paced = pace.Pace(SETTINGS, 0.0)
        for _ in range(7):
            steps = next(steps for steps in range(1, 1000) if paced.review_is_due(steps, False))
            clock.now += steps * step_seconds
            paced.review(steps, False)
            yield steps

    assert list(intervals(1 / 64)) == [1, 2, 4, 8, 16, 16, 16]
    assert set(intervals(1.0)) == {1}


def test_an_exact_embedding_stays_float32_where_the_default_is_bfloat16(whole):
    x = EXAMPLES.take(np.arange(8))["x"]
    with jax.default_matmul_precision("bfloat16"):
        for exact in (False, True):
            encode = Embedder(ToyEncoder(), whole.encoder_variables, exact=exact)._encode
            assert ("HIGHEST" in encode.lower(whole.encoder_variables, x).as_text()) == exact


def test_four_devices_give_the_result_of_one(whole, tmp_path):
    assert "devices 4" in output_of(start_program(tmp_path, 0, devices=4))
    np.testing.assert_allclose(np.load(tmp_path / "weights0.npy"), weights(whole), atol=1e-5)


def test_a_checkpoint_from_four_devices_resumes_on_one(whole, tmp_path):
    assert "stopped at step" in output_of(start_program(tmp_path, 12, devices=4))
    np.testing.assert_allclose(weights(run(folder=tmp_path)), weights(whole), atol=1e-5)


def test_two_processes_train_save_and_resume(whole, tmp_path):
    def both(*reads):
        coordinator = free_address()
        processes = [start_program(tmp_path, count, coordinator, 2, index) for index, count in enumerate(reads)]
        return [output_of(process) for process in processes]

    assert all("stopped at step" in output for output in both(0, 12))  # a signal to one stops both
    assert all("devices 2" in output for output in both(0, 0))
    for index in range(2):
        np.testing.assert_allclose(np.load(tmp_path / f"weights{index}.npy"), weights(whole), atol=1e-5)


def test_hosts_that_see_different_checkpoints_are_refused(tmp_path):
    with pytest.raises(Interrupted):
        run(signalling_after(12), tmp_path / "0")
    coordinator = free_address()
    processes = [start_program(tmp_path / str(index), 0, coordinator, 2, index) for index in range(2)]
    assert all("see different checkpoints" in output_of(process) for process in processes)
