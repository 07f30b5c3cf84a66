"""Running a user's code in torch's default state, whatever the calling program has set, and restoring that state."""

import random
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch

from players.networks.backends.devices import exact_fp32

TORCH_LOCK = threading.RLock()
"""Held while global state is changed, or while `torch.export`, which keeps its state in globals, runs."""
_BACKENDS: Any = torch.backends


@contextmanager
def neutral_state() -> Iterator[None]:
    """Within the block, torch computes in true float32 on the CPU, with no autocast and outside inference mode.

    Afterwards those settings, and the random generators of torch, numpy and Python, are as they were.
    """
    with TORCH_LOCK, ExitStack() as stack:
        stack.enter_context(keeping_generators())
        stack.enter_context(exact_fp32(torch.device("cpu")))
        if torch.is_inference_mode_enabled():
            stack.enter_context(torch.inference_mode(False))
        if torch.is_autocast_enabled("cuda"):
            stack.callback(torch.set_autocast_enabled, "cuda", True)
            torch.set_autocast_enabled("cuda", False)
        yield


@contextmanager
def keeping_generators() -> Iterator[None]:
    """Restore the global random generators of torch, numpy and Python after the block."""
    in_python, in_numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng([]):
            yield
    finally:
        random.setstate(in_python)
        np.random.set_state(in_numpy)


def seed_generators(seed: int) -> None:
    """Seed the generators that `keeping_generators` restores."""
    torch.default_generator.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed % 2**32)


@contextmanager
def keeping_precision_settings() -> Iterator[None]:
    """Within the block, `torch.export` neither reads nor writes the caller's `fp32_precision` settings.

    It switches cuDNN and oneDNN off through `set_flags`, which saves and restores the older `allow_tf32` flags too.
    That raises if the newer settings are in use, and otherwise overwrites them.
    """
    with TORCH_LOCK, ExitStack() as undo:
        for backend in (_BACKENDS.cudnn, _BACKENDS.mkldnn):
            undo.callback(setattr, backend, "set_flags", backend.set_flags)
            backend.set_flags = partial(_set_enabled, backend)
        yield


def _set_enabled(backend: Any, enabled: bool) -> tuple[bool]:
    before, backend.enabled = backend.enabled, enabled
    return (before,)
