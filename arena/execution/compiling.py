"""Compiling the numba kernels before any worker starts, so that every worker loads them from the cache."""

from collections.abc import Collection
from contextlib import ExitStack, suppress

from arena.base.events import Emit, Notice
from arena.execution.processes import Exited, ProcessGroup
from arena.execution.types import ResolvedEntrant
from players.jit import players
from players.networks.backends.cpu.target import layers
from players.process.precompile import LAYERS_PARTS, NOT_SAVED_STATUS, TACTICS_PARTS, USUAL_PARTS, Compile
from players.tactics.kernels.decorators import tactics
from records.files import locks
from referee.server.channel import describe_exit
from referee.support.compile_cache import Compiler, rules
from referee.support.errors import ArenaError

_NO_CACHE = "No cache folder is writable and has room, so each process compiles; set NUMBA_CACHE_DIR to one that does."


def ensure_compiled(emit: Emit, entrants: Collection[ResolvedEntrant] = (), *, with_tactics: bool = False) -> None:
    """Compile the kernels that are missing from the cache, in child processes.

    Args:
        emit: Receives a notice if there is a wait.
        entrants: Compile only what these entrants need. If empty, compile everything except alpha-beta and the solver.
        with_tactics: Whether to compile alpha-beta and the solver in any case.

    Raises:
        ArenaError: If compiling fails.
    """
    from numba import config

    if config.DISABLE_JIT:
        return
    wanted: dict[Compiler, tuple[str, ...]] = {players: USUAL_PARTS, rules: USUAL_PARTS}
    if not entrants or any(entrant.all_weights for entrant in entrants):
        wanted[layers] = LAYERS_PARTS
    if with_tactics or any(entrant.agent and entrant.agent.uses_tactics for entrant in entrants):
        wanted[tactics] = TACTICS_PARTS
    if any(compiler.folder is None for compiler in wanted):
        emit(Notice(_NO_CACHE))
        return
    markers = {compiler.marker: parts for compiler, parts in wanted.items() if compiler.marker}
    if not (missing := {marker: parts for marker, parts in markers.items() if not marker.exists()}):
        return
    wait = "a minute or two" if TACTICS_PARTS in missing.values() else "under a minute"
    emit(Notice(f"Compiling the game and search code for this machine, once. That takes {wait}."))
    with ExitStack() as stack:
        for marker in missing:  # Of several calls or tasks that start together, one compiles and the others wait.
            with suppress(OSError, locks.LocksUnsupported):
                locks.lock(stack.enter_context(locks.open_lockable(marker.with_suffix(".lock"))))
        needed = [part for marker, parts in missing.items() if not marker.exists() for part in parts]
        if not _compile(list(dict.fromkeys(needed))):
            emit(Notice("The compiled code could not be saved; free some space, or set NUMBA_CACHE_DIR elsewhere."))
            return
        for marker in missing:
            with suppress(OSError):
                if any(marker.parent.glob("*/*.nbc")):  # If the disk has just filled, the children used another folder.
                    marker.touch()


def _compile(parts: list[str]) -> bool:
    """Compile each part in its own process, and return whether all of the code was saved in the cache."""
    is_saved = True
    with ProcessGroup() as group:
        for part in parts:
            group.start("players.process.precompile", Compile(part))
        while group.children:
            for child, event in group.poll(1.0):
                if isinstance(event, Exited) and event.how == describe_exit(NOT_SAVED_STATUS):
                    is_saved = False
                elif isinstance(event, Exited) and event.how != describe_exit(0):
                    raise ArenaError(f"compiling failed: the process {event.how}{child.stderr_tail()}")
    return is_saved
