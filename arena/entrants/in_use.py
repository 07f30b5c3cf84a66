"""Refusing to change what another process is playing. Call these in the transaction that makes the change."""

from collections.abc import Iterable

from records import entrants, runs, tournaments
from records.store import Store
from referee.errors import ArenaError


def check_tournaments_idle(store: Store, names: Iterable[str]) -> None:
    for name in names:
        if store.is_running(tournaments.lock_name(name)):
            raise ArenaError(f"the tournament {name!r} is running; wait for it to end, or stop it")


def check_entrants_idle(store: Store, names: Iterable[str]) -> None:
    """An entrant is in use in a running tournament, in a person's game, and as a generation of a running training."""
    names, lineage = set(names), entrants.trained_by(store)
    uses = [
        (name, tournaments.lock_name(tournament.name))
        for tournament in tournaments.every_tournament(store)
        for name in sorted(names.intersection(tournament.plan.entrants if tournament.plan else ()))[:1]
    ]
    uses += [(name, runs.lock_name(lineage[name][0] or "")) for name in sorted(names & lineage.keys())]
    for name, lock in uses:
        if store.is_running(lock):
            raise ArenaError(f"{name!r} is playing in {lock}, which is running; wait for it to end, or stop it")
    for name in sorted(names):
        if store.is_in_use(entrants.lock_name(name)):
            raise ArenaError(f"{name!r} is playing in a person's game; wait for that to end")
