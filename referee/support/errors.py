"""The errors that bad input causes."""


class ArenaError(ValueError):
    """A failure whose message is one line that names the cause."""


class IllegalAction(ArenaError):
    """An action that breaks `rule`. `ply` is its index in the game's history."""

    def __init__(self, rule: str, ply: int = 0, action: str | None = None) -> None:
        super().__init__(rule if action is None else f"action {action} is illegal: {rule}")
        self.rule, self.ply = rule, ply


class DeviceError(ArenaError):
    """A GPU cannot be used. That is the machine's state, and no entrant's fault."""


class OutOfMemory(DeviceError):
    """A GPU ran out of memory."""


def one_line(error: BaseException, limit: int = 300) -> str:
    """The cause of any error, short enough for a message."""
    if isinstance(error, ArenaError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"{type(error).__name__}: {' '.join(str(error).split())}"[:limit]
