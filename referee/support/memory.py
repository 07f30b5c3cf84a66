"""Garbage collector and malloc tuning. It affects the whole process, so never apply it in a library user's process."""

import atexit
import ctypes
import gc
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_memory() -> None:
    """Make garbage collection less frequent, and make glibc's malloc keep freed memory for reuse."""
    # Scanning all the objects that numba and torch create would slow the imports, and add half a second at exit.
    gc.set_threshold(20_000)
    atexit.register(_skip_final_collection)
    # By default, glibc returns each batch's tensor memory to the OS, which causes page faults in the next batch.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)


def _skip_final_collection() -> None:
    # Triton, which torch's CUDA builds import, prints a report of leaks at exit unless its objects are collected.
    if "triton" not in sys.modules:
        gc.freeze()
