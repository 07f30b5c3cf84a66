"""Naming an option or a command in a message, the way that its reader would type it.

The same error is read on the command line and from Python, so "give another --name" must also be able to read "give
another name=". Messages are for Python unless the command line or the web server says otherwise.

Every suggested command is spelt here, so that it names the database that it is about and can be run as it stands.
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
    """Who reads the messages: whether they type commands, and the `--db` that those need, if any."""

    uses_command_line: bool = False
    database: str | None = None


_process_reader = _Reader(*json.loads(os.environ.pop(_VARIABLE, "[]")))
_context_reader: ContextVar[_Reader | None] = ContextVar("reader", default=None)


def _reader() -> _Reader:
    return _context_reader.get() or _process_reader


def child_environment() -> dict[str, str]:
    """The variables that make a child process word its messages as this one does."""
    return {_VARIABLE: json.dumps(_reader())} if _reader().uses_command_line else {}


@contextmanager
def for_command_line(database: Path | None = None) -> Iterator[None]:
    """Within the block, messages in every thread name flags and commands, and the commands name this database."""
    global _process_reader
    before, _process_reader = _process_reader, _Reader(True, _database_argument(database))
    try:
        yield
    finally:
        _process_reader = before


@contextmanager
def for_pages(database: Path) -> Iterator[None]:
    """As `for_command_line`, but only in the present `contextvars` context, as a server may share its process."""
    token = _context_reader.set(_Reader(True, _database_argument(database)))
    try:
        yield
    finally:
        _context_reader.reset(token)


def _database_argument(database: Path | None) -> str | None:
    """Return the value of `--db` for this database, or None if every command here would use it anyway."""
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
    """`--play-setup` or `play_setup=True`; with a value, `--seed 1` or `seed=1`; with none, `--seed` or `seed=`."""
    if not _reader().uses_command_line:
        return f"{name}={'' if value is None else repr(value)}"
    flag = "--" + name.rstrip("_").replace("_", "-")
    if value is None or value is True:
        return flag
    if value is False:
        return f"--no-{flag[2:]}"
    return " ".join([flag, *map(_quoted, value if isinstance(value, tuple) else [value])])


def command(name: str, /, *arguments: object, **options: object) -> str:
    """Return a `suggestion` in backquotes, for use in a sentence."""
    return f"`{suggestion(name, *arguments, **options)}`"


def suggestion(name: str, /, *arguments: object, **options: object) -> str:
    """Spell a call for the reader to run: `arena retire gen1 --undo --db sweep.db` or `Arena.retire('gen1', ...)`.

    Args:
        name: The command, such as `rate` or `setups train`.
        arguments: Its positional arguments.
        options: Its options, by their keywords. `db=None` leaves out the database, for a call that is not about it.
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
    """Quote a word for a shell. One that cannot be printed, such as a path that is not UTF-8, is given by its bytes."""
    if not any(ord(sign) < 0x20 or 0x7F <= ord(sign) < 0xA0 or 0xDC80 <= ord(sign) <= 0xDCFF for sign in str(value)):
        return shlex.quote(str(value))
    signs = (chr(b) if 0x20 <= b < 0x7F and b not in b"'\\" else f"\\x{b:02x}" for b in os.fsencode(str(value)))
    return f"$'{''.join(signs)}'"
