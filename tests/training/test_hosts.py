import re
import socket

import jax
import pytest

from sslspec import cli
from sslspec.errors import InputError
from sslspec.training import cluster
from tests.training import scenarios
from tests.training.processes import free_address, start

# Each device's thread prints Gloo's greeting in pieces, so a line may hold any of them in any order.
GLOO_CHATTER = re.compile(r"\[Gloo\].*|(\[Gloo\] Rank|is connected to|peer ranks\.|Expected number .*? is :|[\d ])*")


def on_two_hosts(scenario, devices=(1, 1)):
    """Each one's exit code and lines."""
    flags = [f"--config={scenario}", f"--coordinator={free_address()}", "--processes=2"]
    hosts = [start(scenarios.__file__, *flags, f"--process_id={index}", devices=devices[index]) for index in range(2)]
    try:
        outputs = [host.communicate(timeout=90)[0] for host in hosts]  # JAX alone takes 100 s or 300 s to give up
    finally:
        for host in hosts:
            host.kill()
    lines = [[line for line in output.splitlines() if not GLOO_CHATTER.fullmatch(line)] for output in outputs]
    return [(host.returncode, own) for host, own in zip(hosts, lines, strict=True)]


def test_a_slow_host_that_rounds_otherwise_gets_the_first_ones_clusters():
    first, second = on_two_hosts("unlike_hosts")
    assert first == second
    assert first[0] == 0 and first[1][0].startswith("result"), first


def test_rows_keep_their_order_when_devices_are_not_ordered_by_host():
    assert on_two_hosts("interleaved_devices", devices=(3, 1)) == [(0, [f"result {list(range(8))}"])] * 2


def test_a_failure_on_one_host_ends_the_other_with_its_reason():
    assert on_two_hosts("first_fails") == [
        (2, ["sslspec: sweep.csv does not exist"]),
        (2, ["sslspec: host 0 ended the run: sweep.csv does not exist"]),
    ]


def test_sigterm_is_still_ours_after_joining():
    stopped = "stopped; to resume, run the same command"
    assert on_two_hosts("second_preempted") == [
        (130, [f"sslspec: host 1 ended the run: {stopped}"]),
        (130, [f"sslspec: {stopped}"]),
    ]


@pytest.mark.parametrize(
    ("coordinator", "address", "expected"),
    [
        ("host0:8476", "127.0.1.1", "[::]:8476"),
        ("host0:8476", "192.0.2.1", "host0:8476"),
        ("localhost:8476", "127.0.0.1", "localhost:8476"),
        ("127.0.0.1:8476", "127.0.0.1", "127.0.0.1:8476"),
        ("[::1]:8476", "::1", "[::1]:8476"),
    ],
)
def test_the_coordinator_listens_where_other_hosts_reach_it(monkeypatch, coordinator, address, expected):
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, port: [(None, None, None, "", (address, 0))])
    assert cluster.bind_address(coordinator) == expected


@pytest.mark.parametrize(
    ("tasks", "visible", "more", "expected"),
    [
        ("1(x2)", "0,1,2,3", {}, []),
        ("4(x2)", "0,1,2,3", {"SLURM_LOCALID": "3"}, [3]),
        ("4,2", "4,5,6,7", {"SLURM_LOCALID": "1"}, [2, 3]),
        ("2(x2)", "2,3", {"SLURM_LOCALID": "1", "SLURM_GPUS_PER_TASK": "2"}, []),
        ("4(x2)", "0", {"SLURM_LOCALID": "2", "SLURM_GPUS_ON_NODE": "4"}, []),
        ("2(x2)", "", {}, None),
        ("1(x2)", "0,1", {"JAX_LOCAL_DEVICE_IDS": "1"}, None),
    ],
)
def test_a_slurm_task_takes_its_whole_share_of_the_gpus(tasks, visible, more, expected):
    task = {"SLURM_STEP_TASKS_PER_NODE": tasks, "SLURM_NODEID": "1", "SLURM_LOCALID": "0"}
    assert cluster.slurm_gpus(task | {"CUDA_VISIBLE_DEVICES": visible} | more) == expected


def test_without_a_cluster_the_flags_are_named():
    process = start(scenarios.__file__, "--distributed")
    (line,) = process.communicate(timeout=90)[0].splitlines()
    assert process.returncode == 2 and "add --coordinator=HOST:PORT" in line


def test_a_wrong_coordinator_is_refused_before_joining():
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = f"127.0.0.1:{other.getsockname()[1]}"
        for flags, message in {("host0", 2, 0): "HOST:PORT", (taken, 2, 2): "from 0", (taken, 2, 0): "in use"}.items():
            with pytest.raises(InputError, match=message), cluster.joined(*flags):
                pass


def test_a_device_out_of_memory_names_the_batch_size():
    with pytest.raises(jax.errors.JaxRuntimeError) as caught:
        jax.numpy.ones((1 << 25, 1 << 25)).block_until_ready()
    assert "--config.train.batch_size" in cli._explain(caught.value)
