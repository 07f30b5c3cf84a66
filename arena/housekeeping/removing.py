"""Removing an entrant or a tournament with its games, all or nothing."""

from dataclasses import dataclass, replace

from arena.entrants import roster
from arena.entrants.in_use import check_entrants_idle, check_tournaments_idle
from arena.errors import UsageError
from arena.results import Result
from arena.text import near_spelling
from records import entrants, tournaments
from records.store import Store
from referee.runtime.wording import command, option


@dataclass(frozen=True)
class Removal(Result):
    """What goes. `removed` is False if it was only looked at."""

    entrants: list[str]
    """The entrant, with its copies and its `NAME@SIMS`."""
    tournaments: list[str]
    """The tournament, or those that would be left with no games."""
    games: int
    games_by_tournament: dict[str, int]
    removed: bool


def remove_entrant(store: Store, name: str, for_real: bool) -> Removal:
    """Its weights stay until `clean`."""
    with store.transaction():
        if entrants.find(store, name) is None:
            raise UsageError(f"no entrant is named {name!r}; {_hint(store, name)}")
        names = [variant.name for variant in roster.variants_of(store, name)]
        check_entrants_idle(store, names)
        ids = ", ".join(str(entrants.id_of(store, each)) for each in names)
        condition = f"doctor IN ({ids}) OR plague IN ({ids})"
        counts, totals = _counts(store, condition), _counts(store, "1")
        check_tournaments_idle(store, counts)
        emptied = [tournament for tournament, count in counts.items() if count == totals[tournament]]
        if for_real:
            _delete(store, condition, emptied)
            for table in ("cpu_times", "faults"):
                store.execute(f"DELETE FROM {table} WHERE entrant IN ({ids})")
            store.execute(f"DELETE FROM entrants WHERE id IN ({ids})")
            for each in tournaments.every_tournament(store):
                tournaments.save(store, replace(each, plan=each.plan and each.plan.renamed(dict.fromkeys(names))))
    return Removal(names, emptied, sum(counts.values()), counts, for_real)


def remove_tournament(store: Store, name: str, for_real: bool) -> Removal:
    """Its entrants stay."""
    with store.transaction():
        condition = f"tournament = {tournaments.id_of(store, name)}"
        check_tournaments_idle(store, [name])
        counts = _counts(store, condition)
        if for_real:
            _delete(store, condition, [name])
    return Removal([], [name], sum(counts.values()), counts, for_real)


def _hint(store: Store, name: str) -> str:
    if tournaments.find(store, name):
        return f"for the tournament, use {option('tournament', name)}"
    close = near_spelling(name, (entrant.name for entrant in entrants.everyone(store)))
    return f"did you mean {close!r}?" if close else f"{command('players')} lists them"


def _counts(store: Store, condition: str) -> dict[str, int]:
    by_id = f"SELECT tournament, count(*) games FROM games WHERE {condition} GROUP BY 1"
    return dict(store.execute(f"SELECT name, games FROM ({by_id}) JOIN tournaments ON id = tournament").fetchall())


def _delete(store: Store, games_condition: str, tournament_names: list[str]) -> None:
    store.execute(f"DELETE FROM sgfs WHERE game IN (SELECT id FROM games WHERE {games_condition})")
    store.execute(f"DELETE FROM games WHERE {games_condition}")
    ids = ", ".join(str(tournaments.id_of(store, name)) for name in tournament_names)
    for table, column in (("cpu_times", "tournament"), ("faults", "tournament"), ("tournaments", "id")):
        store.execute(f"DELETE FROM {table} WHERE {column} IN ({ids})")
