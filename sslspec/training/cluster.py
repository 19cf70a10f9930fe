"""Join a run over several hosts: the one home of `jax.distributed.initialize`."""

import contextlib
import ipaddress
import logging
import os
import re
import signal
import socket
from collections.abc import Iterator, Mapping

import jax
import numpy as np

from sslspec.errors import InputError, Interrupted
from sslspec.training import hosts, sharding
from sslspec.training.interruption import signals_handled_by

_logger = logging.getLogger(__name__)


@contextlib.contextmanager
def joined(coordinator: str | None, processes: int | None, process_id: int | None) -> Iterator[None]:
    """Enter before any array exists. Slurm and Cloud TPU supply what is None. After an error, call `hosts.abandon`."""
    if coordinator and not re.fullmatch(r".+:\d+", coordinator):
        raise InputError(f"--coordinator={coordinator} should be HOST:PORT")
    if processes is not None and not 0 <= (process_id or 0) < processes:
        raise InputError(f"--process_id counts from 0, and must be below --processes={processes}")
    listen_on = bind_address(coordinator) if coordinator and not process_id else None
    if listen_on:
        _check_free(listen_on)
    jax.config.update("jax_enable_preemption_service", False)  # it would take SIGTERM from the loop, which saves on it
    try:
        with signals_handled_by(signal.SIG_DFL):  # Python's handlers would not run until every host has come
            jax.distributed.initialize(
                coordinator, processes, process_id, slurm_gpus(os.environ), coordinator_bind_address=listen_on
            )
    except ValueError:
        raise InputError(
            "--distributed found no cluster; outside Slurm and Cloud TPU, "
            "add --coordinator=HOST:PORT, --processes=N and --process_id=I"
        ) from None
    with hosts.ended_by_any_failure():
        sharding.connect_devices()
        # JAX's own exit waits only 300 s for the first host, which has the outputs to write.
        try:
            yield
        except Interrupted:  # the hosts have agreed on it
            hosts.wait_for_all()
            raise
        hosts.wait_for_all()


def bind_address(coordinator: str) -> str:
    """Where the first host listens. Left to itself, JAX listens on every interface."""
    host, _, port = coordinator.rpartition(":")
    try:
        addresses = {str(found[4][0]) for found in socket.getaddrinfo(host.strip("[]"), None)}
    except socket.gaierror:
        raise InputError(f"--coordinator={coordinator} names a host that is not known here") from None
    meant_as_local = host == "localhost" or host.strip("[]") in addresses
    if meant_as_local or not all(ipaddress.ip_address(address).is_loopback for address in addresses):
        return coordinator
    # Debian gives a host's own name the address 127.0.1.1, which no other host reaches.
    _logger.info("%s is a loopback name here, so the coordinator listens on every interface.", host)
    return f"[::]:{port}"


def _check_free(address: str) -> None:
    """JAX may end in a segmentation fault if it cannot listen."""
    host, _, port = address.rpartition(":")
    try:
        family, *_, place = socket.getaddrinfo("0.0.0.0" if host == "[::]" else host.strip("[]"), port)[0]
        socket.create_server(place, family=family).close()
    except OSError as error:
        raise InputError(f"process 0 cannot listen on --coordinator={address}: {error.strerror}") from None


def slurm_gpus(environment: Mapping[str, str]) -> list[int] | None:
    """This task's share of the GPUs that it sees: empty for all of them, None to leave it to JAX, which takes one."""
    if "SLURM_STEP_TASKS_PER_NODE" not in environment or "JAX_LOCAL_DEVICE_IDS" in environment:
        return None
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", environment["SLURM_STEP_TASKS_PER_NODE"])  # such as 2(x3),1
    tasks = [int(tasks) for tasks, nodes in runs for _ in range(int(nodes or 1))][int(environment["SLURM_NODEID"])]
    visible = len(re.findall("[^,]+", environment.get("CUDA_VISIBLE_DEVICES", "")))
    on_node = int(environment.get("SLURM_GPUS_ON_NODE", visible))
    shared_out_by_slurm = "SLURM_GPUS_PER_TASK" in environment or 0 < visible < max(on_node, tasks)
    if tasks == 1 or shared_out_by_slurm:
        return []
    return np.array_split(np.arange(on_node), tasks)[int(environment["SLURM_LOCALID"])].tolist() or None
