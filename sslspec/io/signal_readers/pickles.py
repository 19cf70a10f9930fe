"""Unpickling that admits only NumPy arrays and plain containers, so that a file cannot run code.

NumPy's own classes trust the state that a pickle gives them, so stand-ins take only what is needed from it.
"""

import collections
import math
import pickle
from typing import IO, Any

import numpy as np

from sslspec.errors import InputError


class _Dtype:
    def __init__(self, code: str, *flags: bool) -> None:
        self.dtype = np.dtype(str(code))

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array(np.ndarray):
    def __setstate__(self, state: Any) -> None:
        version, shape, pickled, fortran_order, content = state
        if len(content) != math.prod(shape) * (1 if pickled.dtype.hasobject else pickled.dtype.itemsize):
            raise ValueError("an array's content does not fit its shape")
        super().__setstate__((version, shape, pickled.dtype, fortran_order, content))


def _empty_array(*arguments: Any) -> np.ndarray:
    """NumPy pickles an empty array, and then its state."""
    return np.empty(0, np.int8).view(_Array)


def _latin1(text: str, encoding: str = "latin1") -> bytes:
    """Python 2, and Python 3 up to protocol 2, write bytes as text."""
    return text.encode("latin1")


def _scalar(pickled: _Dtype, content: bytes | str) -> Any:
    return np.frombuffer(_latin1(content) if isinstance(content, str) else content, pickled.dtype).item()


def _from_buffer(buffer: bytes, pickled: _Dtype, shape: tuple[int, ...], order: Any, axes: Any = None) -> np.ndarray:
    values = np.frombuffer(buffer, pickled.dtype).view(_Array)
    return values.reshape(shape, order=order) if axes is None else values.reshape(shape).transpose(axes)


_ADMITTED = {
    "numpy.ndarray": _empty_array,
    "numpy.dtype": _Dtype,
    "numpy.core.multiarray._reconstruct": _empty_array,
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": _from_buffer,
    "_codecs.encode": _latin1,
    "collections.OrderedDict": collections.OrderedDict,
}


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        admitted = _ADMITTED.get(f"{module.replace('numpy._core', 'numpy.core')}.{name}")
        if admitted is None:
            raise InputError(f"the pickle asks for {module}.{name}, but only arrays and plain containers are admitted")
        return admitted


def unpickle_arrays(file: IO[bytes]) -> Any:
    """Load a pickle; pass each array in it through `np.asarray`."""
    try:
        return _ArrayUnpickler(file, encoding="latin1").load()
    except InputError:
        raise
    except Exception as error:  # a damaged pickle can raise anything
        raise InputError(f"this is no pickle of arrays, or it is damaged ({error})") from error
