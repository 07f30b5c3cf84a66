"""Keeping Python's garbage collector from walking, again and again, all that numba and torch have loaded."""

import atexit
import gc


def collect_rarely() -> None:
    """For a process of our own. It saves about half a second of imports, and as much again at exit."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
