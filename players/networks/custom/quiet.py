"""Silencing torch while it exports or loads a program, and letting one thread do so at a time."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from players.networks.custom.torch_state import TORCH_LOCK


@contextmanager
def quietly() -> Iterator[None]:
    """A block without torch's warnings and logs, as a failure is reported in one line anyway."""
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
