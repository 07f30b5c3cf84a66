"""Summary queries over the games among a set of entrants, for the HTML report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from records.db import entrants
from records.db.database import Store
from records.db.games import Filter


class Ending(NamedTuple):
    """How a game ended. `winner` is None for a draw."""

    winner: str | None
    reason: str
    turns: int


class PairedGame(NamedTuple):
    """A game's id, its two players' names, and its recency among their games, which is 1 for the newest."""

    id: int
    players: frozenset[str]
    recency: int


@dataclass(frozen=True, slots=True)
class GamesAmong:
    """A selection of the games that match `filter` and were played between two different entrants in `names`."""

    names: Sequence[str]
    filter: Filter

    def sql(self, store: Store) -> str:
        ids = ", ".join(str(entrants.id_of(store, name)) for name in self.names)
        return f"{self.filter.sql(store)} AND +doctor IN ({ids}) AND +plague IN ({ids}) AND doctor != plague"


def endings(store: Store, which: GamesAmong) -> Counter[Ending]:
    """Count the selected games by winner, reason and number of turns."""
    rows = store.execute(f"SELECT winner, reason, turns, count(*) FROM games WHERE {which.sql(store)} GROUP BY 1, 2, 3")
    return Counter({Ending(winner, reason, turns): count for winner, reason, turns, count in rows})


def newest_of_each_pairing(store: Store, which: GamesAmong, depth: int, at_least: int) -> list[PairedGame]:
    """Return the newest game of every pairing, then the second newest of each, and so on.

    Args:
        store: The database.
        which: The games to choose from.
        depth: The number of games to take from each pairing.
        at_least: Older games are added until the result has this many.
    """
    rows = store.execute(
        "SELECT id, doctor, plague, recency FROM (SELECT *, row_number() OVER (ORDER BY recency, id DESC) AS number"
        " FROM (SELECT id, doctor, plague, row_number() OVER (PARTITION BY min(doctor, plague), max(doctor, plague)"
        f" ORDER BY id DESC) AS recency FROM games WHERE {which.sql(store)}) WHERE recency <= max(?, ?))"
        " WHERE recency <= ? OR number <= ? ORDER BY number",
        [depth, at_least] * 2,
    )
    names = entrants.names_by_id(store)
    return [PairedGame(game, frozenset((names[one], names[other])), recency) for game, one, other, recency in rows]
