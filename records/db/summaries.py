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


def newest_of_each_pairing(store: Store, which: GamesAmong, limit: int) -> list[int]:
    """Return up to `limit` game ids: the newest game of every pairing, then the second newest of each, and so on."""
    rows = store.execute(
        "SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY min(doctor, plague), max(doctor, plague)"
        f" ORDER BY id DESC) AS recency FROM games WHERE {which.sql(store)}) ORDER BY recency, id LIMIT ?",
        [limit],
    )
    return [game for (game,) in rows]
