import os
import subprocess
import sys

import numpy as np

from benchmarks import agreement, run


def test_the_accelerator_check_runs_at_a_tiny_size_on_the_cpu():
    env = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}  # compiling is its cost
    command = [sys.executable, "-m", "benchmarks.accelerator", "--tiny"]
    done = subprocess.run(command, cwd=run.ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("| agrees |") == 6
    assert all(
        f"| {work}" in done.stdout for work in ("ResNet18 training", "SGSSC embedding", "k-means,", "Input path")
    )


def test_an_embedding_rounded_to_bfloat16_is_caught():
    names = ("resnet_losses", "sgssc_losses", "tile_features", "frame_features", "distances")
    exact = dict.fromkeys(names, np.random.default_rng(0).normal(size=(64, 24)).astype(np.float32))
    rounded = {name: (values.view(np.uint32) & 0xFFFF0000).view(np.float32) for name, values in exact.items()}
    failed = [check.title for check in agreement.compare(rounded, exact) if check.difference > check.limit]
    assert "ResNet18's embedding" in failed and "ResNet18's losses" not in failed
