"""The one home of `jax.distributed`: the processes of a run, and what they tell each other. One alone needs no JAX."""

import sys

import numpy as np


def join(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """Join a run over several hosts, before any array exists. Slurm and Cloud TPU supply what is None."""
    import jax

    # Unless told otherwise, the coordinator listens on every interface.
    jax.distributed.initialize(coordinator, processes, process_id, coordinator_bind_address=coordinator)


def index() -> int:
    return sys.modules["jax"].process_index() if _joined() else 0


def count() -> int:
    return sys.modules["jax"].process_count() if _joined() else 1


def is_first() -> bool:
    return index() == 0


def devices_in_use() -> list[str]:
    """Those of all hosts, and none in a process that has not needed JAX."""
    jax = sys.modules.get("jax")
    return [f"{device.platform}:{device.device_kind}" for device in jax.devices()] if jax else []


def on_any(*flags: bool) -> list[bool]:
    """Whether each flag is set on any host. Clocks and signals differ between hosts, and their decisions must not."""
    return of_all(np.array(flags)).any(axis=0).tolist()


def of_all(values: np.ndarray) -> np.ndarray:
    """(hosts, ...) from each host's `values`."""
    if count() == 1:
        return values[None]
    from jax.experimental import multihost_utils

    return multihost_utils.process_allgather(values)


def _joined() -> bool:
    return "jax" in sys.modules and sys.modules["jax"].distributed.is_initialized()
