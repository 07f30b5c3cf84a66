"""Setting torch's thread count without changing it for the program that calls the arena."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_lock = threading.Lock()
_outside_counts: dict[int, int] = {}
"""For each thread that is within a block, the count that the calling program had set."""


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Use `count` threads within the block, and put the caller's count back at its end.

    Torch starts each new thread with the count that any thread set last. So a block that begins while another thread's
    is open cannot read the caller's count from torch, and takes it from that block.
    """
    thread = threading.get_ident()
    with _lock:
        before = torch.get_num_threads()
        if is_outermost := thread not in _outside_counts:
            before = _outside_counts[thread] = next(iter(_outside_counts.values()), before)
        torch.set_num_threads(count)
    try:
        yield
    finally:
        with _lock:
            torch.set_num_threads(before)
            if is_outermost:
                del _outside_counts[thread]
