"""Workers and hosts give the result of one core."""

import os
import pickle
import signal
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from benchmarks.kill_and_resume import LAUNCHER
from sslspec.runs.host_shares import _RecordsOnly
from tests.training.processes import free_address, output_of, start

FORKING = """
import os, sys, time
from sslspec.errors import SslspecError
from sslspec.io import workers
workers.allow_forking()
def work(item):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(60)
try:
    list(workers.map_on_cores(work, range(9), 2))
except SslspecError as error:
    sys.exit(str(error))
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only there are workers forked")


def test_two_hosts_and_forked_workers_list_the_same_transmissions(tmp_path):
    power = np.random.default_rng(0).standard_normal((17_000, 1024), np.float32) - 100
    power[:, 700:710] += 20
    for top in range(90, len(power), 900):
        power[top : top + 20, 100:130] += 15
    np.save(tmp_path / "band.npy", power)
    words = ["--config=explore", f"--config.data.path={tmp_path}/band.npy"]
    shared = [f"--workdir={tmp_path}/two", "--distributed", f"--coordinator={free_address()}", "--processes=2"]
    list(map(output_of, [start(LAUNCHER, *words, *shared, f"--process_id={index}") for index in range(2)]))
    output_of(start(LAUNCHER, *words, f"--workdir={tmp_path}/one"))
    two, one = (pl.read_parquet(tmp_path / run / "transmissions.parquet") for run in ("two", "one"))
    assert len(one) == 20 and one.equals(two)


def test_what_a_host_sends_cannot_name_code():
    for sent in os.getcwd, Path(), LookupError:
        with pytest.raises(pickle.UnpicklingError):
            _RecordsOnly(BytesIO(pickle.dumps(sent))).load()


def forked():
    parent = subprocess.Popen(
        [sys.executable, "-c", FORKING], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    return parent, [int(parent.stdout.readline()) for _ in range(2)]


@on_linux
def test_workers_end_with_a_killed_parent():
    parent, _ = forked()
    parent.kill()
    assert parent.communicate(timeout=30) == ("", "")  # the pipes close once the workers have gone too


@on_linux
def test_a_killed_worker_ends_the_run_with_one_line():
    parent, workers = forked()
    os.kill(workers[0], signal.SIGKILL)
    assert parent.communicate(timeout=30)[1].startswith("a worker was killed") and parent.returncode == 1
