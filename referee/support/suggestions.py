"""Formatting of the options and commands that messages mention, in command-line or Python syntax.

The same error can be raised on the command line and in Python, so "give another --name" must also be able to read "give
another name=". Python syntax is the default. The command line and the web server switch to command-line syntax.

Every suggested command is formatted here, so that it includes the right `--db` and can be pasted and run unchanged.
"""

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

DEFAULT_DATABASE = "arena.db"
_VARIABLE = "ARENA_WORDING"


class _Reader(NamedTuple):
    """The syntax that messages use for options and commands.

    Attributes:
        uses_command_line: True for command-line syntax, and False for Python syntax.
        database: The `--db` value to add to suggested commands, or None if they need none.
    """

    uses_command_line: bool = False
    database: str | None = None


_process_reader = _Reader(*json.loads(os.environ.pop(_VARIABLE, "[]")))
_context_reader: ContextVar[_Reader | None] = ContextVar("reader", default=None)


def _reader() -> _Reader:
    return _context_reader.get() or _process_reader


def child_environment() -> dict[str, str]:
    """Return the environment variables that make a child process format options and commands as this process does."""
    return {_VARIABLE: json.dumps(_reader())} if _reader().uses_command_line else {}


@contextmanager
def for_command_line(database: Path | None = None) -> Iterator[None]:
    """Use command-line syntax in the messages of every thread within the block.

    Args:
        database: The database that suggested commands should name with `--db`, unless it is the default one.
    """
    global _process_reader
    before, _process_reader = _process_reader, _Reader(True, _database_argument(database))
    try:
        yield
    finally:
        _process_reader = before


@contextmanager
def for_pages(database: Path) -> Iterator[None]:
    """Use command-line syntax in messages within the block, but only in the current `contextvars` context.

    The web server uses this instead of `for_command_line`, because it may share its process with a user's Python code.
    """
    token = _context_reader.set(_Reader(True, _database_argument(database)))
    try:
        yield
    finally:
        _context_reader.reset(token)


def _database_argument(database: Path | None) -> str | None:
    """Return the `--db` value for this database, or None if commands run in the current folder use it by default."""
    if database is None:
        return None
    usual = (DEFAULT_DATABASE, os.environ.get("ARENA_DB") or DEFAULT_DATABASE)
    try:
        if all(os.path.realpath(each) == os.path.realpath(database) for each in usual):
            return None
        return str(database.relative_to(Path.cwd()) if database.is_relative_to(Path.cwd()) else database)
    except FileNotFoundError:  # The current folder has been removed.
        return str(database)


def option(name: str, value: object = None) -> str:
    """Format an option for a message, in the current syntax (command line or Python).

    Args:
        name: The option's Python keyword, such as `play_setup`.
        value: The value to show, or None to show only the option's name.

    Returns:
        For example `--seed 1` or `seed=1`; `--play-setup` or `play_setup=True`; and with no value, `--seed` or `seed=`.
    """
    if not _reader().uses_command_line:
        return f"{name}={'' if value is None else repr(value)}"
    flag = "--" + name.rstrip("_").replace("_", "-")
    if value is None or value is True:
        return flag
    if value is False:
        return f"--no-{flag[2:]}"
    return " ".join([flag, *map(_quoted, value if isinstance(value, tuple) else [value])])


def command(name: str, /, *arguments: object, **options: object) -> str:
    """Format a command as `suggestion` does, and wrap it in backquotes for use in a sentence."""
    return f"`{suggestion(name, *arguments, **options)}`"


def suggestion(name: str, /, *arguments: object, **options: object) -> str:
    """Format a command for the user to run, in the current syntax (command line or Python).

    Args:
        name: The command, such as `rate` or `setups train`.
        arguments: The command's positional arguments.
        options: The command's options, by Python keyword. Pass `db=None` to omit `--db` from a command that does not
            concern the current database.

    Returns:
        For example `arena retire gen1 --undo --db sweep.db` or `Arena.retire('gen1', undo=True)`.
    """
    database = options.pop("db", _reader().database)
    named = [option(key, value) for key, value in options.items()]
    if not _reader().uses_command_line:
        method = "import_games" if name == "import" else name.replace(" ", ".")
        return f"Arena.{method}({', '.join([*map(repr, arguments), *named])})"
    named += [] if database is None else [option("db", database)]
    words = [_quoted(argument) for argument in arguments]
    looks_like_flags = any(str(argument).startswith("-") for argument in arguments)
    return " ".join(["arena", name, *([*named, "--", *words] if looks_like_flags else [*words, *named])])


def _quoted(value: object) -> str:
    """Quote a value for a shell, using `$'...'` with byte escapes for unprintable text such as a non-UTF-8 path."""
    if not any(ord(sign) < 0x20 or 0x7F <= ord(sign) < 0xA0 or 0xDC80 <= ord(sign) <= 0xDCFF for sign in str(value)):
        return shlex.quote(str(value))
    signs = (chr(b) if 0x20 <= b < 0x7F and b not in b"'\\" else f"\\x{b:02x}" for b in os.fsencode(str(value)))
    return f"$'{''.join(signs)}'"
