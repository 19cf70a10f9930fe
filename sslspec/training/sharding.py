"""The one home of meshes: weights are replicated, and batches are split along their rows."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from sslspec.ops.blocks import Workers
from sslspec.training import hosts


class AllDevices(Workers):
    """Every host must make the same calls."""

    def compile_for_rows(self, function: Callable[..., Any], *constants: Any) -> Callable[[np.ndarray], Any]:
        compiled, constants = _compile_cached(function), replicate(constants)
        return lambda rows: compiled(load_sharded(rows.__getitem__, np.arange(len(rows))), *constants)

    def agree(self, fit: Callable[[], Sequence[np.ndarray]]) -> Sequence[np.ndarray]:
        return hosts.of_first(fit)


@functools.cache
def mesh() -> Mesh:
    return Mesh(np.array(jax.devices()), ("batch",), axis_types=(AxisType.Auto,))


def on_accelerator() -> bool:
    return jax.default_backend() != "cpu"


def device_memory() -> int:
    """The bytes that the smallest device of any host has of its own: 0 for a CPU."""
    limits = [(device.memory_stats() or {}).get("bytes_limit", 0) for device in mesh().local_devices]
    return int(hosts.of_all(min(limits) if on_accelerator() else 0).min())


def connect_devices() -> None:
    """Run the first collective now. It opens the connections, and for that Gloo waits only 30 s for a slower host."""
    compile_for_mesh(jnp.sum)(load_sharded(np.asarray, np.arange(mesh().size))).block_until_ready()


def replicated() -> NamedSharding:
    return NamedSharding(mesh(), PartitionSpec())


def compile_for_mesh(function: Callable[..., Any], **options: Any) -> Any:
    """`jax.jit` with results on every device."""
    if jax.default_backend() == "cpu":  # its default schedule takes up to four times the scratch memory
        options["compiler_options"] = {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}
    return jax.jit(function, out_shardings=replicated(), **options)


_compile_cached = functools.cache(compile_for_mesh)


def compile_for_one_call(function: Callable[..., Any]) -> Any:
    """Without a CPU's optimiser, which takes 8 s over the drawing of ResNet18's weights, to save half a second."""
    options = {"xla_backend_optimization_level": 0} if jax.default_backend() == "cpu" else None
    return jax.jit(function, out_shardings=replicated(), compiler_options=options)


def replicate(tree: Any) -> Any:
    """Copy arrays that every host holds alike to every device. Those that are there already skip the host."""
    if all(getattr(leaf, "sharding", None) == replicated() for leaf in jax.tree.leaves(tree)):
        return _compile_cached(_copy)(tree)
    return jax.make_array_from_process_local_data(replicated(), jax.tree.map(np.asarray, tree))


def _copy(tree: Any) -> Any:
    return jax.tree.map(jnp.copy, tree)


def load_sharded(take: Callable[[np.ndarray], Any], indices: np.ndarray) -> Any:
    """The rows `indices` (..., B), split along B over the devices. Each host calls `take` for its own share, flat.

    Rows that do not divide among the devices are replicated, so that the number of devices never changes a result.
    """
    share, sharding = indices, replicated()
    if indices.shape[-1] % mesh().size == 0:
        outer = indices.shape[:-1]
        local = [device.process_index == hosts.index() for device in mesh().devices]  # a pod's lie in no order
        share = indices.reshape(*outer, mesh().size, -1)[..., local, :].reshape(*outer, -1)
        sharding = NamedSharding(mesh(), PartitionSpec(*[None] * len(outer), "batch"))

    def place(rows: np.ndarray) -> jax.Array:
        mine = np.asarray(rows).reshape(share.shape + rows.shape[1:])
        return jax.make_array_from_process_local_data(sharding, mine, indices.shape + rows.shape[1:])

    return jax.tree.map(place, take(share.ravel()))
