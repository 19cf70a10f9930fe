"""Keep the C library from handing XLA's scratch memory back to the system after every step."""

import ctypes
import functools
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # from glibc's malloc.h


@functools.cache
def keep_freed_memory() -> None:
    """Tune glibc's allocator for this process, unless the user has. It works best before JAX has started its threads.

    On a CPU, XLA allocates a step's scratch buffer afresh at each call. glibc maps a block of over 32 MB anew each
    time, and faulting its pages in can take as long as the arithmetic.
    """
    if platform.libc_ver()[0] != "glibc" or any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ):
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_MAX, 0)
    mallopt(_M_ARENA_MAX, 1)  # the other arenas map every block of over 64 MB, whatever the line above says
    mallopt(_M_TRIM_THRESHOLD, 1 << 30)
