"""The error for a wrong call."""

from referee.errors import ArenaError


class UsageError(ArenaError):
    """The command was given something that it cannot mean. The exit status is 2, where a failure's is 1."""
