"""The rating pool: the entrants that `arena rate` can schedule for games.

The Elo table's confidence intervals are measured against a weighted mean of these entrants.
"""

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
"""Built-in players that span the range from `random` upwards in small steps, so that any entrant can be linked to
`random`. The values are their approximate Elo, from docs/tactics.md.
"""

_HOSTED = (EntrantKind.NETWORK, EntrantKind.SIDES)
_PROGRAMS = (EntrantKind.COMMAND, EntrantKind.REMOTE, EntrantKind.TCP)


def pool_of(rated: Iterable[Entrant]) -> set[str] | None:
    """Return the names of the rated entrants that `arena rate` can schedule: active networks and `LADDER` built-ins.

    Outside programs play only when they are being rated themselves, so they join the pool only if it would otherwise
    have fewer than two networks. The result is None if the pool would hold no network and no program.
    """
    active = [entrant for entrant in rated if not entrant.retired and not entrant.is_variant]
    members = {entrant.name for entrant in active if entrant.kind in _HOSTED}
    if len(members) < 2:
        members |= {entrant.name for entrant in active if entrant.kind in _PROGRAMS}
    ladder = {entrant.name for entrant in active if entrant.kind is EntrantKind.BUILTIN and entrant.name in LADDER}
    return members | ladder if members else None
