"""The one home of meshes: weights are replicated, and batches are split along their rows."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from sslspec.training import hosts


@functools.cache
def mesh() -> Mesh:
    return Mesh(np.array(jax.devices()), ("batch",), axis_types=(AxisType.Auto,))


def replicated() -> NamedSharding:
    return NamedSharding(mesh(), PartitionSpec())


def compile_for_mesh(function: Callable[..., Any], **options: Any) -> Any:
    """`jax.jit` with results on every device."""
    if jax.default_backend() == "cpu":  # its default schedule takes up to four times the scratch memory
        options["compiler_options"] = {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}
    return jax.jit(function, out_shardings=replicated(), **options)


@functools.cache
def compile_for_rows(function: Callable[..., Any]) -> Callable[..., Any]:
    """`jax.jit` for `function(rows, *constants)`, with the rows split over the devices. Every host must call it."""
    compiled = compile_for_mesh(function)
    return lambda rows, *constants: compiled(load_sharded(rows.__getitem__, np.arange(len(rows))), *constants)


def replicate(tree: Any) -> Any:
    """Copy arrays that every host holds alike to every device."""
    return jax.tree.map(lambda leaf: jax.make_array_from_process_local_data(replicated(), np.asarray(leaf)), tree)


def load_sharded(take: Callable[[np.ndarray], Any], indices: np.ndarray) -> Any:
    """The rows `take(indices)` split over the devices, with each host reading only its own share.

    Rows that do not divide among the devices are replicated, so that the number of devices never changes a result.
    """
    if len(indices) % mesh().size:
        return replicate(take(indices))
    share = take(indices.reshape(hosts.count(), -1)[hosts.index()])
    sharding = NamedSharding(mesh(), PartitionSpec("batch"))
    return jax.tree.map(lambda rows: jax.make_array_from_process_local_data(sharding, np.asarray(rows)), share)
