"""Compiling once, before any worker starts, so that all of them find the code in the cache."""

from contextlib import suppress

from arena.events import Emit, Notice
from arena.execution.processes import Exited, ProcessGroup
from players.process.compiler import players
from players.process.precompile import PARTS, Compile
from referee.errors import ArenaError
from referee.runtime.channel import describe_exit


def ensure_compiled(emit: Emit) -> None:
    if players.folder is None:
        emit(Notice("No cache folder is writable, so each process compiles; set NUMBA_CACHE_DIR to one that is."))
        return
    marker = players.folder / "compiled"
    if marker.exists():
        return
    emit(Notice("Compiling the rules and the search, once. It takes about 20 seconds."))
    with ProcessGroup() as group:
        for part in PARTS:
            group.start("players.process.precompile", Compile(part))
        while group.children:
            for child, event in group.poll(1.0):
                if isinstance(event, Exited) and event.how != describe_exit(0):
                    raise ArenaError(f"compiling failed: the process {event.how}{child.stderr_tail()}")
    with suppress(OSError):
        marker.touch()
