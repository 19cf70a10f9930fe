"""Matrix products with bfloat16 operands and float32 sums, where the hardware multiplies those twice as fast or more.

Everything around the products stays float32. `JAX_DEFAULT_MATMUL_PRECISION=highest` keeps the operands float32 too.
"""

import functools
from pathlib import Path

import jax
import jax.numpy as jnp


@functools.cache
def _has_bfloat16() -> bool:
    device = jax.local_devices()[0]
    if device.platform == "cpu":
        features = Path("/proc/cpuinfo")
        return features.exists() and "avx512_bf16" in features.read_text()
    return device.platform == "tpu" or (
        "NVIDIA" in device.device_kind and float(getattr(device, "compute_capability", 0)) >= 8
    )


def operand_dtype() -> jnp.dtype:
    exact = jax.config.jax_default_matmul_precision in ("highest", "float32")
    return jnp.dtype(jnp.bfloat16 if _has_bfloat16() and not exact else jnp.float32)


def dot(a: jax.Array, b: jax.Array, a_axis: int = 1, b_axis: int = 0) -> jax.Array:
    """Contract one axis of each matrix, giving float32. To differentiate a product, use `matmul`."""
    a, b = a.astype(operand_dtype()), b.astype(operand_dtype())
    return jax.lax.dot_general(a, b, (((a_axis,), (b_axis,)), ((), ())), preferred_element_type=jnp.float32)


@jax.custom_vjp
def matmul(a: jax.Array, b: jax.Array) -> jax.Array:
    """`a @ b` for float32 (M, K) and (K, N). JAX's own gradient would mix the types, and so run in float32."""
    return dot(a, b)


def _forward(a: jax.Array, b: jax.Array) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
    a, b = a.astype(operand_dtype()), b.astype(operand_dtype())
    return dot(a, b), (a, b)


def _backward(operands: tuple[jax.Array, jax.Array], gradient: jax.Array) -> tuple[jax.Array, jax.Array]:
    a, b = operands
    return dot(gradient, b, 1, 1), dot(a, gradient, 0, 0)


matmul.defvjp(_forward, _backward)
