"""`UsageError`, the exception for invalid arguments."""

from collections.abc import Iterator
from contextlib import contextmanager

from referee.support.errors import ArenaError

__all__ = ["ArenaError", "UsageError"]


class UsageError(ArenaError):
    """Raised when a call's arguments are invalid or contradict each other.

    The command line exits with status 2 for this error, and with 1 for any other `ArenaError`.
    """


@contextmanager
def wrong_usage() -> Iterator[None]:
    """Re-raise any `ArenaError` from the block as a `UsageError`. Use it around code that only validates arguments."""
    try:
        yield
    except ArenaError as error:
        raise UsageError(str(error)) from None
