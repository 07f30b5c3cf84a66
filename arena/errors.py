"""The error for a wrong call."""

from referee.errors import ArenaError

__all__ = ["ArenaError", "UsageError"]


class UsageError(ArenaError):
    """A call's arguments are out of range or contradict each other. The command line exits with 2 for it, not 1."""
