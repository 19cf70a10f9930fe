"""Refuse before pretraining a method and an encoder that cannot work together, or on this data."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np

from sslspec.errors import InputError, SslspecError, blame
from sslspec.methods import build_method
from sslspec.models import build_encoder
from sslspec.models.encoder import Encoded

_ROWS = 4  # of the traced batch
_POSITIVE = ("temperature", "epsilon")
_BELOW_ONE = ("ratio", "prior", "share")


def check_encoder(model: Mapping[str, Any], shape: tuple[int, ...]) -> Encoded:
    """The shapes of what the encoder makes of examples of `shape`. It is only traced, so nothing is computed."""
    with _refusing(f"the encoder {model['name']} cannot take inputs of shape {shape}"):
        forward = functools.partial(build_encoder(model).init_with_output, train=False)
        encoded, _ = jax.eval_shape(forward, jax.random.key(0), _batch(shape))
    if not isinstance(encoded, Encoded) or encoded.pooled.ndim != 2 or len(encoded.pooled) != _ROWS:
        raise InputError(f"the encoder {model['name']} must return an Encoded, whose `pooled` has a row per example")
    return encoded


def check_pair(method: Mapping[str, Any], model: Mapping[str, Any], shape: tuple[int, ...]) -> None:
    if ":" not in method["name"]:
        _check_ranges(method)
    pair = f"the method {method['name']} does not work with the encoder {model['name']} on inputs of shape {shape}"
    with _refusing(pair):
        start, key = build_method(method, build_encoder(model)).init_with_output, jax.random.key(0)
        result, _ = jax.eval_shape(start, {"params": key, "views": key}, {"x": _batch(shape)})
    paired = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Mapping)
    if not paired or any(leaf.shape for leaf in jax.tree.leaves(result)):
        raise InputError(f"the method {method['name']} must return a loss and a dict of metrics, each one number")


def _check_ranges(method: Mapping[str, Any]) -> None:
    """Our methods name their settings alike. Such values would trace, and then give a loss that is not a number."""
    for key, setting in method.items():
        for value in setting if isinstance(setting, tuple) else (setting,):
            if isinstance(value, bool) or not isinstance(value, int | float):
                continue
            if (isinstance(value, int) or key.endswith(_POSITIVE)) and value <= 0:
                raise InputError(f"method.{key} is {setting}, and must be above 0")
            if value < 0 or (key.endswith(_BELOW_ONE) and value >= 1):
                upper = " and below 1" if key.endswith(_BELOW_ONE) else ""
                raise InputError(f"method.{key} is {setting}, and must be at least 0{upper}")


def _batch(shape: tuple[int, ...]) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct((_ROWS, *shape), np.float32)


@contextlib.contextmanager
def _refusing(what: str) -> Iterator[None]:
    try:
        yield
    except SslspecError:
        raise
    except Exception as error:  # outside code is any Python
        raise InputError(f"{what}: {blame(error)}") from error
