"""Naming an option or a command in a message, the way that its reader would type it.

The same error is read on the command line and from Python, so "give another --name" must also be able to read "give
another name=". Messages are for Python unless the command line says otherwise.
"""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

_VARIABLE = "ARENA_WORDING"
_for_command_line = os.environ.pop(_VARIABLE, None) == "command line"


def child_environment() -> dict[str, str]:
    """The variables that make a child process word its messages as this one does."""
    return {_VARIABLE: "command line"} if _for_command_line else {}


@contextmanager
def for_command_line() -> Iterator[None]:
    """Within the block, messages in every thread name flags and commands, not arguments and methods."""
    global _for_command_line
    before, _for_command_line = _for_command_line, True
    try:
        yield
    finally:
        _for_command_line = before


def option(name: str, value: object = None) -> str:
    """`--play-setup` or `play_setup=True`; with a value, `--seed 1` or `seed=1`; with none, `--seed` or `seed=`."""
    if not _for_command_line:
        return f"{name}={'' if value is None else repr(value)}"
    flag = "--" + name.rstrip("_").replace("_", "-")
    if value is None or value is True:
        return flag
    if value is False:
        return f"--no-{flag[2:]}"
    return shlex.join([flag, *map(str, value if isinstance(value, tuple) else [value])])


def command(name: str, /, *arguments: str, **options: object) -> str:
    """A whole call in backquotes: `arena retire gen1 --undo` or `Arena.retire('gen1', undo=True)`."""
    named = [option(key, value) for key, value in options.items()]
    if _for_command_line:
        return f"`{' '.join(['arena', name, *map(shlex.quote, arguments), *named])}`"
    method = "import_games" if name == "import" else name.replace(" ", ".")
    return f"`Arena.{method}({', '.join([*map(repr, arguments), *named])})`"
