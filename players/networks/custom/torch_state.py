"""Context managers that run a user's code with torch's default global settings, and restore the caller's afterwards."""

import logging
import random
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch

from players.networks.backends.devices import exact_fp32

TORCH_LOCK = threading.RLock()
"""The lock to hold while changing torch's global state, or while running `torch.export`, which uses global state."""
_BACKENDS: Any = torch.backends


@contextmanager
def neutral_state() -> Iterator[None]:
    """Within the block, make torch default to full float32 on the CPU, with autocast and inference mode off.

    Afterwards, those settings and the global random generators of torch, numpy and Python are restored.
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
    """Seed the global random generators of torch (on the CPU), numpy and Python."""
    torch.default_generator.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed % 2**32)


@contextmanager
def keeping_precision_settings() -> Iterator[None]:
    """Within the block, stop `torch.export` from reading or writing the caller's `fp32_precision` settings.

    `torch.export` disables cuDNN and oneDNN through `set_flags`, which also saves and restores the older `allow_tf32`
    flags. Doing so raises an error if the newer `fp32_precision` settings are in use, and otherwise overwrites them.
    """
    with TORCH_LOCK, ExitStack() as undo:
        for backend in (_BACKENDS.cudnn, _BACKENDS.mkldnn):
            undo.callback(setattr, backend, "set_flags", backend.set_flags)
            backend.set_flags = partial(_set_enabled, backend)
        yield


def _set_enabled(backend: Any, enabled: bool) -> tuple[bool]:
    before, backend.enabled = backend.enabled, enabled
    return (before,)


@contextmanager
def quietly() -> Iterator[None]:
    """Silence warnings and torch's export logs within the block, and hold `TORCH_LOCK` so that threads take turns.

    Use this to export or load a model, where any failure is reported in a one-line error anyway.
    """
    with TORCH_LOCK, _without_warnings():
        yield


@contextmanager
def _without_warnings() -> Iterator[None]:
    loggers = [logging.getLogger(name) for name in ("torch.export", "torch._export", "torch.fx", "torch._subclasses")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.CRITICAL)
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
