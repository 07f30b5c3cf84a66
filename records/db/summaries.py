"""Summaries of the finished games among some entrants, for the report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from records.db import entrants
from records.db.database import Store
from records.db.games import Filter


class Ending(NamedTuple):
    """How a game ended. A draw has no winner."""

    winner: str | None
    reason: str
    turns: int


@dataclass(frozen=True, slots=True)
class GamesAmong:
    """The games between two of `names` that pass the filter."""

    names: Sequence[str]
    filter: Filter

    def sql(self, store: Store) -> str:
        ids = ", ".join(str(entrants.id_of(store, name)) for name in self.names)
        return f"{self.filter.sql(store)} AND +doctor IN ({ids}) AND +plague IN ({ids}) AND doctor != plague"


def endings(store: Store, which: GamesAmong) -> Counter[Ending]:
    rows = store.execute(f"SELECT winner, reason, turns, count(*) FROM games WHERE {which.sql(store)} GROUP BY 1, 2, 3")
    return Counter({Ending(winner, reason, turns): count for winner, reason, turns, count in rows})


def newest_of_each_pairing(store: Store, which: GamesAmong, limit: int) -> list[int]:
    """The ids of every pairing's newest game, then of every pairing's second newest, and so on."""
    rows = store.execute(
        "SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY min(doctor, plague), max(doctor, plague)"
        f" ORDER BY id DESC) AS place FROM games WHERE {which.sql(store)}) ORDER BY place, id LIMIT ?",
        [limit],
    )
    return [game for (game,) in rows]
