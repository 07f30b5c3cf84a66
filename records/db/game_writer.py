"""Storing games: their rows, their records and their identities."""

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
    """Where a game's networks ran, and the name of their arithmetic. Both are None if it had no network."""

    device: str | None = None
    arithmetic: str | None = None


def setup_key(record: Record) -> int:
    dealt = _dealt(record)
    # The order of Plague's first markers makes no other set-up.
    return key_of(record.tiles + bytes(sorted(dealt[:4])) + dealt[4:])


def _dealt(record: Record) -> bytes:
    return b"" if GameFlags.PLAYED_SETUP in record.kind else record.history[:SETUP_ACTIONS]


def play_key(record: Record) -> int:
    return key_of(record.tiles + record.history + f"{record.outcome and record.outcome.winner}".encode())


def add(
    store: Store,
    tournament: str,
    records: Iterable[Record],
    *,
    fixtures: bool = False,
    played_on: Iterable[PlayedOn] = (),
) -> list[int | None]:
    """Store games that were just played, by entrants that have rows, and give them their identities.

    Returns each one's id, or None if its fixture was already filled.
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
            # Two machines that play the same fixture in the same way thus store one game, and not two.
            players, seeds = (doctor_identity, plague_identity), (record.doctor.seed, record.plague.seed)
            row["identity"] = game_identity(first_name, *players, record.number, *seeds, row["play_key"])
            if (game := _fill_with_imported(store, row)) is None:
                row["identity"] = _unused_identity(store, row["play_key"], row["identity"])
                game = insert(store, row, with_identities(write_sgf(record), Identities(row["identity"], *players)))
            ids.append(game)
        mark_played(store, tournament_id)
    return ids


def add_identified(store: Store, tournament: str, record: Record) -> int:
    """Store a record that has its identities, and return its id. It fills no fixture."""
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
    """Results with no records, for benchmarks: Doctor's id, Plague's id, the winner, `setup_key` and `play_key`."""
    tournament_id = tournaments.id_of(store, tournament, create=True)
    store.db.conn.executemany(
        "INSERT INTO games (tournament, doctor, plague, winner, setup_key, play_key, kind, reason, turns, setup)"
        f" VALUES ({tournament_id}, ?, ?, ?, ?, ?, 0, 'connection', 30, zeroblob(45))",
        results,
    )


def insert(store: Store, row: Mapping[str, object], sgf: str) -> int | None:
    """Add a row of `games` with its record. Returns its id, or None if its fixture was already filled."""
    # An insert that fails would use up an id, which would then pass for a removed game's.
    fixture = [row.get(column) for column in ("tournament", "doctor", "plague", "number")]
    if store.value("SELECT 1 FROM games WHERE tournament = ? AND doctor = ? AND plague = ? AND number = ?", fixture):
        return None
    store.insert("sgfs", {"game": (game := store.insert("games", row)), "sgf": sgf})
    return game


def fill_fixture(store: Store, game: int, number: int | None) -> bool:
    """Let a game that fills no fixture fill this one of its tournament, unless another game does."""
    query = "UPDATE OR IGNORE games SET number = ?1 WHERE id = ?2 AND number IS NULL AND ?1 IS NOT NULL"
    return store.execute(query, [number, game]).rowcount > 0


def facts_of(record: Record) -> dict[str, Any]:
    """The columns that follow from the record alone."""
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
    """Let an imported copy of this very game fill the fixture. Returns its id, or None if there is none."""
    game: int | None = store.value(
        "SELECT id FROM games WHERE play_key = ? AND identity = ? AND +tournament = ?",
        (row["play_key"], row["identity"], row["tournament"]),
    )
    return game if game and fill_fixture(store, game, row["number"]) else None


def _unused_identity(store: Store, play: int, identity: int) -> int:
    """A game that is played a second time here, as in a new tournament under an old name, is another game."""
    while store.value("SELECT 1 FROM games WHERE play_key = ? AND identity = ?", (play, identity)):
        identity = game_identity(identity)
    return identity


def mark_played(store: Store, tournament: int) -> None:
    store.execute("UPDATE tournaments SET last_played = CURRENT_TIMESTAMP WHERE id = ?", [tournament])


def family_id(store: Store, name: str) -> int:
    store.insert("families", {"name": name})
    return int(store.value("SELECT id FROM families WHERE name = ?", [name]))
