"""What sets the comparison methods apart from one another."""

import functools
import re
from pathlib import Path

import jax
import numpy as np
import pytest

from benchmarks import comparison_tables
from sslspec.configs.baseline import PRETRAINED
from sslspec.errors import InputError
from sslspec.methods import build_method
from sslspec.models import build_encoder

ENCODER = build_encoder({"name": "vit", "patch": (4,), "width": 8, "depth": 1, "heads": 2, "mlp_width": 8})
X = np.random.default_rng(0).normal(size=(6, 2, 16)).astype(np.float32)


def quickly(function):
    return jax.jit(function, compiler_options={"xla_backend_optimization_level": 0})


def shapes_of(method, x):
    return jax.eval_shape(lambda: method.init_with_output(jax.random.key(0), {"x": x}))


def random_variables(method):
    rng = np.random.default_rng(0)
    return jax.tree.map(lambda leaf: rng.normal(0, 0.3, leaf.shape).astype(np.float32), shapes_of(method, X)[1])


def test_nnclr_queues_each_batch_but_not_the_one_that_it_starts_on():
    method = build_method({"name": "nnclr", "queue_size": 10, "projector": (8,), "predictor_width": 8}, ENCODER)
    start = quickly(lambda x: method.init(jax.random.key(0), {"x": x})["queue"])
    np.testing.assert_array_equal(start(X)["rows"], start(X[::-1] ** 2)["rows"])
    variables = random_variables(method)
    step = quickly(functools.partial(method.apply, mutable=["queue"]))
    queue = step(variables, {"x": X}, rngs={"views": jax.random.key(0)})[1]["queue"]["rows"]
    np.testing.assert_array_equal(queue[6:], variables["queue"]["rows"][:4])
    np.testing.assert_allclose(np.linalg.norm(queue[:6], axis=1), 1, rtol=1e-5)


def test_cpc_contexts_do_not_see_the_future():
    method = build_method({"name": "cpc", "width": 8}, ENCODER)
    contexts = quickly(functools.partial(method.apply, random_variables(method), method="contexts"))
    change = np.abs(contexts(X) - contexts(np.where(np.arange(16) < 8, X, -X))).max(axis=(1, 2))
    assert (change > 1e-6).tolist() == [False, False, True, True]


def test_infots_learns_its_gates_from_the_meta_loss_alone():
    method = build_method({"name": "infots", "projector": (8,), "meta_speed": 1.0}, ENCODER)

    def losses(variables):
        loss, metrics = method.apply(variables, {"x": X}, rngs={"views": jax.random.key(0)})
        return jax.numpy.stack([loss, metrics["meta_loss"]])

    gradients = quickly(jax.jacrev(losses))(random_variables(method))["params"]
    of_loss, of_meta_loss = gradients.pop("gates")
    assert np.all(of_meta_loss)
    np.testing.assert_allclose(of_loss, of_meta_loss, rtol=1e-4)
    assert not any(np.any(leaf[1]) for leaf in jax.tree.leaves(gradients))


@pytest.mark.parametrize("name", PRETRAINED)
def test_a_signal_of_one_patch_works_or_is_refused_by_cause(name):
    method = build_method({"name": name}, ENCODER)
    if method.needs:
        with pytest.raises(InputError, match="at least two patches"):
            shapes_of(method, X[..., :3])
    else:
        assert shapes_of(method, X[:1, :1, :3])[0][0].shape == ()


def test_the_manuals_new_method_trains(unoptimised):
    page = (Path(__file__).parents[2] / "docs" / "research.md").read_text()
    names = {"__name__": __name__}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert "largest_error" in names["trained"].history[-1]


def test_one_resumable_command_makes_the_papers_tables(tmp_path, unoptimised):
    np.savez(tmp_path / "Ramps.npz", x=np.arange(200 * 2 * 128).reshape(200, 2, 128), label=np.arange(200) % 11)
    tiny = "model.depth=1 model.width=8 model.heads=1 model.mlp_width=8 train.steps=1 probe.steps=1 probe.kinds=linear"
    words = f"--methods sgssc --channels awgn rician --set {tiny} data.simulated_frames=200 protocol.labels=22".split()
    comparison_tables.main([*words, "--workdir", str(tmp_path)])
    finished = (tmp_path / "sgssc" / "awgn_to_rician" / "metrics.json").read_text()
    assert "final_loss" not in finished, "a transfer pretrains no further"
    comparison_tables.main([*words, "--workdir", str(tmp_path), "--series", str(tmp_path / "Ramps.npz")])
    assert (tmp_path / "sgssc" / "awgn_to_rician" / "metrics.json").read_text() == finished
    tables = (tmp_path / "tables.md").read_text()
    assert all(part in tables for part in ("rician → awgn, 22 labels", "Ramps, 22 labels", "| SGSSC* | 0.", "FLOPs"))
