"""The pool: the entrants that `rate` can play, and that intervals are therefore measured against."""

from collections.abc import Iterable

from records.db.entrants import Entrant, EntrantKind

LADDER = {
    "random": 0.0,
    "mcts-10": 280.0,
    "mcts-100": 610.0,
    "mcts-1000": 880.0,
    "starter": 950.0,
    "alphabeta-1": 1070.0,
    "alphabeta-10": 1300.0,
    "alphabeta-100": 1550.0,
}
"""Built-ins that lead from `random` up to any field in small steps, with their rough Elo from docs/tactics.md."""

_HOSTED = (EntrantKind.NETWORK, EntrantKind.SIDES)
_PROGRAMS = (EntrantKind.COMMAND, EntrantKind.REMOTE, EntrantKind.TCP)


def pool_of(rated: Iterable[Entrant]) -> set[str] | None:
    """Return the names of the active networks and of the ladder's built-ins, or None if no entrant is active.

    Outside programs play only when they are rated themselves, so they join the pool only where it would otherwise
    have fewer than two registered entrants.
    """
    active = [entrant for entrant in rated if not entrant.retired and not entrant.is_variant]
    members = {entrant.name for entrant in active if entrant.kind in _HOSTED}
    if len(members) < 2:
        members |= {entrant.name for entrant in active if entrant.kind in _PROGRAMS}
    ladder = {entrant.name for entrant in active if entrant.kind is EntrantKind.BUILTIN and entrant.name in LADDER}
    return members | ladder if members else None
