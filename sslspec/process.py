"""Settings that make sslspec faster but hold for the whole process, so that only its owner may ask for them."""

import atexit
import ctypes
import gc
import importlib.util
import os
import platform
import sys

from sslspec.io.cache_folder import cache_folder
from sslspec.io.workers import allow_forking

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # from glibc's malloc.h
_OBJECTS_A_COLLECTION = 20_000  # ten times the default; more would keep large arrays that hang on cycles


def tune_process() -> None:
    """Set this process up as the launcher does its own. Call it first, before any thread has started.

    glibc's `malloc` then keeps up to 1 GB of freed memory, unless a `MALLOC_*` or `GLIBC_TUNABLES` variable is set.
    Python looks for reference cycles less often and not at exit, and NumPy's test tools load only when they are used.
    JAX keeps its compiled programs in sslspec's cache, unless it has been given a cache already.
    On Linux, recordings are tracked in forked processes instead of threads, unless JAX has been imported.

    Example:
        >>> import sslspec
        >>> sslspec.tune_process()
    """
    _keep_freed_memory()
    _collect_garbage_seldom()
    _put_off_numpy_tools()
    _keep_compiled_programs()
    allow_forking()


def _keep_freed_memory() -> None:
    # NumPy and XLA allocate their large buffers afresh at each call. glibc maps each anew, and faulting its pages in
    # can take as long as the arithmetic.
    if platform.libc_ver()[0] != "glibc" or any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ):
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_MAX, 0)
    mallopt(_M_ARENA_MAX, 1)  # the other arenas map every block of over 64 MB, whatever the line above says
    mallopt(_M_TRIM_THRESHOLD, 1 << 30)


def _collect_garbage_seldom() -> None:
    # Imports make some 100,000 objects that all stay, and Python would search them for cycles again and again.
    gc.set_threshold(max(gc.get_threshold()[0], _OBJECTS_A_COLLECTION))
    atexit.register(gc.freeze)


def _put_off_numpy_tools() -> None:
    # SciPy copies all of NumPy's names, which imports these two, and through the first pytest.
    import numpy

    for name in ("testing", "f2py"):
        if f"numpy.{name}" not in sys.modules and (spec := importlib.util.find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = importlib.util.LazyLoader(spec.loader)
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(numpy, name, module)


def _keep_compiled_programs() -> None:
    settings = {
        "jax_compilation_cache_dir": str(cache_folder() / "compiled"),
        "jax_persistent_cache_min_compile_time_secs": 0.1,
    }
    jax = sys.modules.get("jax")
    if jax is None:  # it reads these when it is imported, which many commands never do
        for name, value in settings.items():
            os.environ.setdefault(name.upper(), str(value))
    elif not jax.config.jax_compilation_cache_dir:
        for name, value in settings.items():
            jax.config.update(name, value)
