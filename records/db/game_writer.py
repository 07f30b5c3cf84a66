"""Writing games to the database: their rows and their SGF records.

Each game gets an *identity*, an identifier that stays the same in every database. A tournament's game also fills a
*fixture*: a scheduled game, given by the tournament, the two players and the number of the pair of games.
"""

from collections.abc import Iterable, Mapping
from functools import cache, partial
from itertools import chain, repeat
from typing import Any, NamedTuple

from records.db import entrants, tournaments
from records.db.database import Store
from records.record import GameFlags, Record
from records.sgf.writer import with_identities, write_sgf
from records.transfer.identities import Identities, game_identity, key_of
from referee.types import SETUP_ACTIONS


class PlayedOn(NamedTuple):
    """The device that a game's networks ran on, and the arithmetic they used. Both are None if no network played."""

    device: str | None = None
    arithmetic: str | None = None


def setup_key(record: Record) -> int:
    """Return a 64-bit hash of a game's tiles and of the set-up actions that its players were given."""
    dealt = _dealt(record)
    # Sort Plague's first four markers, because their order does not change the set-up.
    return key_of(record.tiles + bytes(sorted(dealt[:4])) + dealt[4:])


def _dealt(record: Record) -> bytes:
    """Return the set-up actions that the players were given, which is none if they played the set-up themselves."""
    return b"" if GameFlags.PLAYED_SETUP in record.kind else record.history[:SETUP_ACTIONS]


def play_key(record: Record) -> int:
    """Return a 64-bit hash of a game's tiles, actions and winner, for detecting identical games."""
    return key_of(record.tiles + record.history + f"{record.outcome and record.outcome.winner}".encode())


def add(
    store: Store,
    tournament: str,
    records: Iterable[Record],
    *,
    fixtures: bool = False,
    played_on: Iterable[PlayedOn] = (),
) -> list[int | None]:
    """Store newly played games, and give each an identity (an identifier that stays the same in every database).

    Args:
        store: The database.
        tournament: The tournament's name. It is created if it does not exist.
        records: The games. Their players must already be stored as entrants.
        fixtures: Whether each game fills the scheduled fixture given by its players and its `number`.
        played_on: The device of each game, in the order of `records`.

    Returns:
        Each game's id, or None for a game that was skipped because its fixture was already filled.
    """

    @cache
    def player(name: str) -> tuple[int, str]:
        entrant = entrants.id_of(store, name)
        return entrant, store.value("SELECT identity FROM entrants WHERE id = ?", [entrant])

    family, ids = cache(partial(family_id, store)), []
    with store.transaction():
        tournament_id = tournaments.id_of(store, tournament, create=True)
        first_name = tournaments.first_name(store, tournament_id)
        for record, machine in zip(records, chain(played_on, repeat(PlayedOn())), strict=False):
            doctor, doctor_identity = player(record.doctor.name)
            plague, plague_identity = player(record.plague.name)
            row = facts_of(record) | {"tournament": tournament_id, "doctor": doctor, "plague": plague}
            row |= {"number": record.number if fixtures else None} | machine._asdict()
            row["family"] = record.family and family(record.family)
            # The identity is deterministic, so a fixture played identically on two machines merges as one game.
            players, seeds = (doctor_identity, plague_identity), (record.doctor.seed, record.plague.seed)
            row["identity"] = game_identity(first_name, *players, record.number, *seeds, row["play_key"])
            if (game := _fill_with_imported(store, row)) is None:
                row["identity"] = _unused_identity(store, row["play_key"], row["identity"])
                game = insert(store, row, with_identities(write_sgf(record), Identities(row["identity"], *players)))
            ids.append(game)
        mark_played(store, tournament_id)
    return ids


def add_identified(store: Store, tournament: str, record: Record) -> int:
    """Store a record whose `identities` are already set, and return the game's id.

    The game does not count as one of a tournament's scheduled games.
    """
    assert record.identities is not None
    tournament_id = tournaments.id_of(store, tournament, create=True)
    doctor, plague = (entrants.id_of(store, seat.name or "") for seat in (record.doctor, record.plague))
    row = facts_of(record) | {"tournament": tournament_id, "doctor": doctor, "plague": plague}
    row |= {"identity": record.identities.game, "family": record.family and family_id(store, record.family)}
    game = insert(store, row, write_sgf(record))
    assert game is not None
    mark_played(store, tournament_id)
    return game


def add_bare_results(store: Store, tournament: str, results: Iterable[tuple[int, int, str, int, int]]) -> None:
    """Store results without SGF records, for benchmarks.

    Each result is a tuple of Doctor's id, Plague's id, the winning side, `setup_key` and `play_key`.
    """
    tournament_id = tournaments.id_of(store, tournament, create=True)
    store.connection.executemany(
        "INSERT INTO games (tournament, doctor, plague, winner, setup_key, play_key, kind, reason, turns, setup)"
        f" VALUES ({tournament_id}, ?, ?, ?, ?, ?, 0, 'connection', 30, zeroblob(45))",
        results,
    )


def insert(store: Store, row: Mapping[str, object], sgf: str) -> int | None:
    """Insert a row of `games` and its SGF. Return the game's id, or None if that scheduled game is already stored."""
    # Check first, because a failed insert would use up an id, which would then look like a removed game's id.
    fixture = [row.get(column) for column in ("tournament", "doctor", "plague", "number")]
    if store.value("SELECT 1 FROM games WHERE tournament = ? AND doctor = ? AND plague = ? AND number = ?", fixture):
        return None
    store.insert("sgfs", {"game": (game := store.insert("games", row)), "sgf": sgf})
    return game


def fill_fixture(store: Store, game: int, number: int | None) -> bool:
    """Make a stored game count as a fixture (a scheduled game), by giving it the number of a pair of games.

    Nothing changes if the game already has a number, or if another game fills that fixture. Return whether the number
    was set.
    """
    query = "UPDATE OR IGNORE games SET number = ?1 WHERE id = ?2 AND number IS NULL AND ?1 IS NOT NULL"
    return store.execute(query, [number, game]).rowcount > 0


def facts_of(record: Record) -> dict[str, Any]:
    """Return the values of the `games` columns that can be computed from the record alone."""
    return {
        "kind": int(record.kind),
        "winner": record.outcome and record.outcome.winner,
        "reason": record.outcome and record.outcome.reason,
        "turns": record.turns,
        "doctor_seed": record.doctor.seed,
        "plague_seed": record.plague.seed,
        "setup": record.tiles + _dealt(record),
        "setup_key": setup_key(record),
        "play_key": play_key(record),
    }


def _fill_with_imported(store: Store, row: Mapping[str, Any]) -> int | None:
    """Fill a fixture (a scheduled game) with a copy of the same game that was imported from SGF earlier.

    Args:
        store: The database.
        row: The `games` row of the newly played game.

    Returns:
        The imported game's id, or None if there is no such game or it could not fill the fixture.
    """
    game: int | None = store.value(
        "SELECT id FROM games WHERE play_key = ? AND identity = ? AND +tournament = ?",
        (row["play_key"], row["identity"], row["tournament"]),
    )
    return game if game and fill_fixture(store, game, row["number"]) else None


def _unused_identity(store: Store, play: int, identity: int) -> int:
    """Return a game identifier that no stored game with the same moves has, rehashing `identity` as often as needed.

    A game that is played again in the same database, as in a new tournament with an old name, thus counts as a separate
    game. `play` is the game's `play_key`, the hash by which games with the same moves are found.
    """
    while store.value("SELECT 1 FROM games WHERE play_key = ? AND identity = ?", (play, identity)):
        identity = game_identity(identity)
    return identity


def mark_played(store: Store, tournament: int) -> None:
    """Set a tournament's `last_played` time to the current time."""
    store.execute("UPDATE tournaments SET last_played = CURRENT_TIMESTAMP WHERE id = ?", [tournament])


def family_id(store: Store, name: str) -> int:
    """Return the id of a named source of starting positions, such as an opening book, inserting the name if
    it is new.
    """
    store.insert("families", {"name": name})
    return int(store.value("SELECT id FROM families WHERE name = ?", [name]))
