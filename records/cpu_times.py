"""The CPU time that hosted entrants have spent on their turns, summed for each tournament."""

from records import entrants, tournaments
from records.store import Store


def add(store: Store, tournament: str, entrant: str, seconds: float, turns: int) -> None:
    with store.transaction():
        key = {"tournament": tournaments.id_of(store, tournament), "entrant": entrants.id_of(store, entrant)}
        store.insert("cpu_times", key | {"seconds": 0.0, "turns": 0})
        store.execute(
            "UPDATE cpu_times SET seconds = seconds + ?, turns = turns + ? WHERE tournament = ? AND entrant = ?",
            [seconds, turns, *key.values()],
        )


def ms_per_turn(store: Store, tournament: str | None = None) -> dict[str, float]:
    """By entrant, in one tournament or over all of them."""
    among = f"tournament = {tournaments.id_of(store, tournament)}" if tournament else "1"
    query = (
        "SELECT name, 1000 * sum(seconds) / sum(turns) FROM cpu_times JOIN entrants ON entrants.id = entrant"
        f" WHERE {among} GROUP BY name HAVING sum(turns) > 0"
    )
    return dict(store.execute(query).fetchall())
