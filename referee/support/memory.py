"""Settings of the garbage collector and the allocator, for processes of our own."""

import atexit
import ctypes
import gc

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_memory() -> None:
    # Walking all that numba and torch have loaded would slow the imports, and add half a second at exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # glibc would give each batch's tensors back to the system, and fault them in again for the next.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
