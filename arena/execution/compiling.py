"""Compiling once, before any worker starts, so that all of them find the code in the cache."""

from collections.abc import Iterable
from contextlib import suppress

from arena.events import Emit, Notice
from arena.execution.processes import Exited, ProcessGroup
from arena.execution.types import ResolvedEntrant
from players.agents.specs import AlphaBetaSpec
from players.process.compiler import players
from players.process.precompile import TACTICS, USUAL_PARTS, Compile
from players.tactics.compiler import tactics
from referee.errors import ArenaError
from referee.runtime.channel import describe_exit
from referee.runtime.compiler import Compiler


def ensure_compiled(emit: Emit, entrants: Iterable[ResolvedEntrant] = ()) -> None:
    """Compile what every run needs, and the alpha-beta search too if one of `entrants` uses it."""
    _compile(players, USUAL_PARTS, "Compiling the rules and the search, once. It takes about 20 seconds.", emit)
    if any(isinstance(entrant.agent, AlphaBetaSpec) for entrant in entrants):
        ensure_tactics_compiled(emit)


def ensure_tactics_compiled(emit: Emit) -> None:
    _compile(tactics, (TACTICS,), "Compiling alpha-beta and the solver, once. It takes about 20 seconds.", emit)


def _compile(compiler: Compiler, parts: tuple[str, ...], announcement: str, emit: Emit) -> None:
    if compiler.folder is None:
        emit(Notice("No cache folder is writable, so each process compiles; set NUMBA_CACHE_DIR to one that is."))
        return
    marker = compiler.folder / "compiled"
    if marker.exists():
        return
    emit(Notice(announcement))
    with ProcessGroup() as group:
        for part in parts:
            group.start("players.process.precompile", Compile(part))
        while group.children:
            for child, event in group.poll(1.0):
                if isinstance(event, Exited) and event.how != describe_exit(0):
                    raise ArenaError(f"compiling failed: the process {event.how}{child.stderr_tail()}")
    with suppress(OSError):
        marker.touch()
