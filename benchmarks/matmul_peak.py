"""How fast one device multiplies large matrices: the yardstick of the other rows."""

import functools
from pathlib import Path

import numpy as np

from benchmarks.case import Case, Work

SIZE = 4096


def product(dtype: str, _scratch: Path) -> Work:
    import jax
    import jax.numpy as jnp

    matrix = jnp.asarray(np.random.default_rng(0).random((SIZE, SIZE), np.float32), dtype)
    square = jax.jit(lambda x: jnp.dot(x, x, preferred_element_type=jnp.float32))

    def work() -> str:
        square(matrix).block_until_ready()
        return jax.devices()[0].device_kind

    return work


CASES = [
    Case(f"Peak of {dtype} matrix products", "products", 1, functools.partial(product, dtype), {}, flops=2 * SIZE**3)
    for dtype in ("float32", "bfloat16")
]
