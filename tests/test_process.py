import os
import platform
import subprocess
import sys

import pytest

PROGRAM = """
import os, numpy as np, sslspec
from sslspec.io.workers import map_ahead
from sslspec.training import sharding

def keeps_freed_memory():
    resident = lambda: int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    block = np.ones(64 << 20, np.uint8)
    before = resident()
    del block
    return before - resident() < 32 << 20

def compile_something(number):
    import jax
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    sharding.compile_for_mesh(lambda x: x + number)(np.ones(3))
    return os.path.isdir(os.environ["SSLSPEC_CACHE"] + "/compiled")

list(map_ahead(abs, [1]))
print(compile_something(1), keeps_freed_memory())
sslspec.tune_process()
print(compile_something(2), keeps_freed_memory())
"""


def test_numpys_tools_load_only_when_they_are_used():
    program = (
        "import sys, sslspec; sslspec.tune_process(); import numpy, scipy.fft; print('unittest' in sys.modules); "
        "from numpy.testing import assert_equal; numpy.testing.assert_equal(1, 1); print('unittest' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["False", "True"], done.stderr


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is tuned")
def test_the_process_changes_only_when_its_owner_asks(tmp_path):
    env = {key: value for key, value in os.environ.items() if not key.startswith(("JAX_", "MALLOC_"))}
    env |= {"SSLSPEC_CACHE": str(tmp_path), "JAX_PLATFORMS": "cpu"}
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, env=env)
    assert done.stdout.splitlines() == ["False False", "True True"], done.stderr
