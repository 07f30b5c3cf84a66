"""Compiling once, before any worker starts, so that all of them find the code in the cache."""

from collections.abc import Callable
from contextlib import suppress

from arena.running.processes import Exited, Family
from players.compiler import players
from players.warm import PARTS, Compile
from referee.errors import ArenaError
from referee.lifeline import describe_exit


def ensure_compiled(say: Callable[[str], None]) -> None:
    if players.folder is None:
        say("No cache folder is writable, so every process compiles for itself; set NUMBA_CACHE_DIR to one that is.")
        return
    marker = players.folder / "compiled"
    if marker.exists():
        return
    say("Compiling the rules and the search, once. It takes about 20 seconds.")
    with Family() as family:
        for part in PARTS:
            family.start("players.warm", Compile(part))
        while family.children:
            for child, event in family.poll(1.0):
                if isinstance(event, Exited) and event.how != describe_exit(0):
                    raise ArenaError(f"compiling failed: the process {event.how}{child.last_words()}")
    with suppress(OSError):
        marker.touch()
