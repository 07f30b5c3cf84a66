"""Checks that stop an entrant (rated player) or a tournament from being changed while another process is using it.

Call each check inside the transaction that makes the change.
"""

from collections.abc import Iterable

from records.db import entrants, runs, tournaments
from records.db.database import Store
from referee.support.errors import ArenaError


class EntrantInUse(ArenaError):
    """Error raised on an attempt to change an entrant that is currently playing."""


def check_tournaments_idle(store: Store, names: Iterable[str]) -> None:
    """Raise `ArenaError` if any of the named tournaments is being played."""
    for name in names:
        if store.is_running(tournaments.lock_name(name)):
            raise ArenaError(f"the tournament {name!r} is running; wait for it to end, or stop it")


def check_entrants_idle(store: Store, names: Iterable[str]) -> None:
    """Raise `EntrantInUse` if any of the named entrants is in use.

    An entrant is in use if it is in a tournament that is being played, belongs to a run that is being trained, or is
    playing in a person's game.
    """
    names = set(names)
    uses = [
        (name, tournaments.lock_name(tournament.name))
        for tournament in tournaments.every_tournament(store)
        for name in sorted(names.intersection(tournament.plan.entrants if tournament.plan else ()))[:1]
    ]
    trained = entrants.select(store, "WHERE is_trained ORDER BY name")
    uses += [(each.name, runs.lock_name(each.run_name or "")) for each in trained if each.name in names]
    for name, lock in uses:
        if store.is_running(lock):
            raise EntrantInUse(f"{name!r} is playing in {lock}, which is running; wait for it to end, or stop it")
    for name in sorted(names):
        if store.is_in_use(entrants.lock_name(name)):
            raise EntrantInUse(f"{name!r} is playing in a person's game; wait for that game to end")
