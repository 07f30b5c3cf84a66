"""Exception classes for failures that are reported to the user as a one-line message."""


class ArenaError(ValueError):
    """The base class of the errors that Pathogen Arena reports to users. The one-line message names the cause."""


class IllegalAction(ArenaError):
    """An error raised for an action that breaks the rules.

    Args:
        rule: A description of the broken rule.
        ply: The index that the action would have in the game's history.
        action: The action as the message should show it. If None, the message is `rule` alone.

    Attributes:
        rule: A description of the broken rule.
        ply: The index that the action would have in the game's history.
    """

    def __init__(self, rule: str, ply: int = 0, action: str | None = None) -> None:
        super().__init__(rule if action is None else f"action {action} is illegal: {rule}")
        self.rule, self.ply = rule, ply


class DeviceError(ArenaError):
    """An error raised when a GPU cannot be used. It is a problem with the machine, so no entrant is blamed for it."""


class OutOfMemory(DeviceError):
    """An error raised when a GPU runs out of memory."""


def one_line(error: BaseException, limit: int = 300) -> str:
    """Summarise an exception in one line, for use in an error message.

    An `ArenaError` gives its message, and an `OSError` its file name and reason. Any other exception gives its type and
    message, truncated to `limit` characters.
    """
    if isinstance(error, ArenaError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"{type(error).__name__}: {' '.join(str(error).split())}"[:limit]
