"""Renaming and deleting entrants and tournaments, and the rows that refer to them. Call these inside a transaction."""

import json
from collections.abc import Collection, Mapping
from dataclasses import replace

from records.db import entrants, runs, tournaments
from records.db.database import Store
from records.db.tournaments import Tournament
from records.record import GameFlags
from records.sgf.writer import with_kind, with_names


def rename_entrants(store: Store, new_names: Mapping[str, str]) -> int:
    """Rename entrants everywhere, including in SGF records, and return the number of games that they played."""
    condition = _played_by(store, new_names)
    for old, new in new_names.items():
        store.execute("UPDATE entrants SET name = ? WHERE name = ?", [new, old])
    for run in runs.every_run(store):
        if (init := run.settings.get("init", "")) in new_names:
            settings = json.dumps(run.settings | {"init": new_names[init]})
            store.execute("UPDATE runs SET settings = ? WHERE name = ?", [settings, run.name])
    _rename_in_plans(store, new_names)
    return _rewrite_records(store, condition, with_event=False)


def rename_tournament(store: Store, tournament: Tournament, new: str) -> int:
    """Rename a tournament, including in its games' SGF records, and return its number of games."""
    store.execute("UPDATE tournaments SET name = ? WHERE name = ?", [new, tournament.name])
    tournaments.save(store, replace(tournament, name=new, former_names=tournament.names))
    return _rewrite_records(store, f"tournament = {tournaments.id_of(store, new)}", with_event=True)


def games_by_tournament(store: Store, players: Collection[str] | None = None) -> dict[str, int]:
    """Count games by tournament name. If `players` is given, count only games that one of those entrants played."""
    condition = "1" if players is None else _played_by(store, players)
    by_id = f"SELECT tournament, count(*) games FROM games WHERE {condition} GROUP BY 1"
    return dict(store.execute(f"SELECT name, games FROM ({by_id}) JOIN tournaments ON id = tournament").fetchall())


def delete_entrants(store: Store, names: Collection[str]) -> None:
    """Delete entrants with their games, recorded failures and CPU times, and remove them from the tournaments' stored
    plans.
    """
    _delete_games(store, _played_by(store, names))
    for name in names:
        entrant = entrants.id_of(store, name)
        for table, column in (("cpu_times", "entrant"), ("faults", "entrant"), ("entrants", "id")):
            store.execute(f"DELETE FROM {table} WHERE {column} = ?", [entrant])
    runs.forget_empty(store)
    _rename_in_plans(store, dict.fromkeys(names))


def unrate_games(store: Store, names: Collection[str]) -> None:
    """Flag these entrants' games as unrated, which keeps the games but excludes them from all ratings."""
    condition = _played_by(store, names)
    store.execute(f"UPDATE games SET kind = kind | ? WHERE {condition}", [int(GameFlags.UNRATED)])
    for game, kind, sgf in store.execute(
        f"SELECT id, kind, sgf FROM games JOIN sgfs ON game = id WHERE {condition}"
    ).fetchall():
        store.execute("UPDATE sgfs SET sgf = ? WHERE game = ?", [with_kind(sgf, GameFlags(kind)), game])


def supersede_entrant(store: Store, old: str, new: str) -> None:
    """Replace the entrant `old` with `new` in the `checkpoints` table and as the parent of other entrants.

    `new` gets the checkpoint paths of `old`, and becomes the parent of the entrants that were trained from `old`. `old`
    is then retired and removed from its training run. Call this inside a transaction.
    """
    ids = [entrants.id_of(store, old), entrants.id_of(store, new)]
    for statement in (
        "UPDATE OR REPLACE checkpoints SET entrant = ?2 WHERE entrant = ?1",
        "UPDATE entrants SET parent = ?2 WHERE parent = ?1 AND id != ?2",
        "UPDATE entrants SET retired = 1, run = NULL, parent = NULL, parent_is_guess = 0 WHERE id = ?1 AND id != ?2",
    ):
        store.execute(statement, ids)


def delete_tournament(store: Store, name: str) -> None:
    tournament = tournaments.id_of(store, name)
    _delete_games(store, f"tournament = {tournament}")
    for table, column in (("cpu_times", "tournament"), ("faults", "tournament"), ("tournaments", "id")):
        store.execute(f"DELETE FROM {table} WHERE {column} = ?", [tournament])


def _played_by(store: Store, names: Collection[str]) -> str:
    """Return an SQL condition that selects the games in which any of these entrants played."""
    ids = ", ".join(str(entrants.id_of(store, name)) for name in names)
    return f"doctor IN ({ids}) OR plague IN ({ids})"


def _delete_games(store: Store, condition: str) -> None:
    store.execute(f"DELETE FROM sgfs WHERE game IN (SELECT id FROM games WHERE {condition})")
    store.execute(f"DELETE FROM games WHERE {condition}")


def _rename_in_plans(store: Store, new_names: Mapping[str, str | None]) -> None:
    for tournament in tournaments.every_tournament(store):
        if tournament.plan:
            tournaments.save(store, replace(tournament, plan=tournament.plan.renamed(new_names)))


def _rewrite_records(store: Store, condition: str, with_event: bool) -> int:
    """Write the current names into the SGF of the games that match an SQL condition, and return how many matched.

    The tournament's name is written if `with_event` is true, and the players' names otherwise.
    """

    def renamed(sgf: str, doctor: str, plague: str, event: str) -> str:
        return with_names(sgf, {"EV": event} if with_event else {"PW": doctor, "PB": plague})

    store.connection.create_function("renamed", 4, renamed)
    return store.execute(
        "UPDATE sgfs SET sgf = (SELECT renamed(sgfs.sgf, d.name, p.name, t.name) FROM games"
        " JOIN entrants d ON d.id = doctor JOIN entrants p ON p.id = plague JOIN tournaments t ON t.id = tournament"
        f" WHERE games.id = sgfs.game) WHERE game IN (SELECT id FROM games WHERE {condition})"
    ).rowcount
