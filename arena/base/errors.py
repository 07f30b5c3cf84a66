"""The error for a wrong call."""

from collections.abc import Iterator
from contextlib import contextmanager

from referee.support.errors import ArenaError

__all__ = ["ArenaError", "UsageError"]


class UsageError(ArenaError):
    """A call's arguments are out of range or contradict each other. The command line exits with 2 for it, not 1."""


@contextmanager
def wrong_usage() -> Iterator[None]:
    """Raise an `ArenaError` from the block as a `UsageError`, since the block only checks an argument."""
    try:
        yield
    except ArenaError as error:
        raise UsageError(str(error)) from None
