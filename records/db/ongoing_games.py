"""Storing a human player's game while it is in progress. The game keeps the same row and identifiers throughout."""

import secrets
from collections.abc import Callable
from dataclasses import replace

import records
from records.db import entrants, game_writer, games, tournaments
from records.db.database import Store
from records.db.games import StoredGame
from records.record import GameFlags, Record
from records.sgf.writer import write_sgf
from records.transfer import arrivals
from records.transfer.arrivals import GameFingerprint, KnownGame
from records.transfer.identities import Identities

_BY_A_PERSON = f"kind & {GameFlags.PERSON:d}"


def lock_name(game: int) -> str:
    """Return the name of the lock held by the process in which this game is being played."""
    return f"game {game}"


def begin(store: Store, tournament: str, record: Record) -> int:
    """Store a game for the first time, and return its id. Its players must already be stored as entrants."""
    with store.transaction():
        doctor, plague = (entrants.find(store, seat.name or "") for seat in (record.doctor, record.plague))
        assert doctor and plague
        identities = Identities(secrets.randbits(63), doctor.identity, plague.identity)
        return game_writer.add_identified(store, tournament, replace(record, event=tournament, identities=identities))


def update(store: Store, game: int, record: Record) -> bool:
    """Replace a stored game's actions and result with the record's. Return False if the game has been removed."""
    with store.transaction():
        if (stored := next(games.select(store, games.Filter(ids=(game,)), with_sgf=False), None)) is None:
            return False
        record = replace(
            record,
            doctor=replace(record.doctor, name=stored.doctor),
            plague=replace(record.plague, name=stored.plague),
            event=stored.tournament,
            identities=Identities(stored.identity, stored.doctor_identity, stored.plague_identity),
        )
        facts = game_writer.facts_of(record)
        assignments = ", ".join(f"{column} = ?" for column in facts)
        store.execute(f"UPDATE games SET {assignments} WHERE id = ?", [*facts.values(), game])
        store.execute("UPDATE sgfs SET sgf = ? WHERE game = ?", [write_sgf(record), game])
        game_writer.mark_played(store, tournaments.id_of(store, stored.tournament))
    return True


def find(store: Store, record: Record) -> int | None:
    """Return the id of the unfinished human game that has exactly this record's players and actions, or None."""
    query = f"SELECT id FROM games WHERE play_key = ? AND reason IS NULL AND {_BY_A_PERSON} ORDER BY id DESC"
    for (game,) in store.execute(query, [game_writer.play_key(record)]).fetchall():
        stored = games.get(store, game)
        has_same_players = (stored.doctor, stored.plague) == (record.doctor.name, record.plague.name)
        if has_same_players and (record.identities is None or record.identities.game == stored.identity):
            return int(game)
    return None


def unfinished(store: Store) -> list[StoredGame]:
    """Return the human games that can be resumed, newest first."""
    people = f"SELECT id FROM entrants WHERE kind = '{entrants.EntrantKind.PERSON}'"
    if store.value(people) is None:  # Most databases have no human players, so skip the scan of all games.
        return []
    ids = tuple(game for (game,) in store.execute(f"SELECT id FROM games WHERE {_BY_A_PERSON}"))
    found, later = [], dict[int, list[str]]()
    for game in reversed(list(games.select(store, games.Filter(ids=ids)))) if ids else []:
        alike = later.setdefault(game.setup_key, [])
        if game.reason is None and not _went_on_as_another_game(game.sgf, alike):
            found.append(game)
        alike.append(game.sgf)
    return found


def _went_on_as_another_game(sgf: str, later: list[str]) -> bool:
    """Return whether an unfinished game from release 1 or 2 was continued in one of the `later` SGF records.

    Those releases stored a new game each time that a game was resumed. Their unfinished records are recognised by
    having no seed.
    """
    if not later or (record := records.read_sgf(sgf)[0]).seed is not None:
        return False
    others = (records.read_sgf(each)[0] for each in later)
    return any(_begins_with(other, record) and GameFlags.UNRATED not in other.kind for other in others)


def catch_up(store: Store, game: GameFingerprint, read_record: Callable[[], Record]) -> KnownGame | None:
    """Match an incoming human game to an earlier or later state of the same game in the database.

    If the incoming state is later, the stored game is updated. States that have diverged, as after a take-back, count
    as different games.

    Args:
        store: The database.
        game: The fingerprint of the incoming game.
        read_record: Returns the incoming game's record. It is called only if a candidate is found.

    Returns:
        The matching stored game, or None.
    """
    if not game.kind & GameFlags.PERSON:
        return None
    for known in arrivals.with_identity_and_players(store, game):
        ours, theirs = records.read_sgf(games.get(store, known.id).sgf)[0], read_record()
        if theirs.outcome is None and _begins_with(ours, theirs):
            return known
        if ours.outcome is None and _begins_with(theirs, ours):
            update(store, known.id, theirs)
            return known
    return None


def _begins_with(record: Record, start: Record) -> bool:
    return record.tiles == start.tiles and record.history.startswith(start.history)
