"""A context manager that changes PyTorch's CPU thread count temporarily, so that the user's setting is preserved."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_lock = threading.Lock()
_outside_counts: dict[int, int] = {}
"""The thread count to restore for each Python thread that is inside a `torch_threads` block, keyed by thread id."""


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Set PyTorch's intra-op thread count to `count` within the block, and restore the previous count on exit.

    A new Python thread inherits the count that any thread set last. So if another thread is already inside such a
    block, PyTorch may report that block's count, and the count to restore is taken from that block's saved value
    instead.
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
