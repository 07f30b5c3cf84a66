"""Duplicate detection for incoming games, which are merged from another database or imported from SGF.

Games are matched by their *identity*, an identifier that stays the same in every database, or by their content.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from records.db import entrants, games
from records.db.database import Store
from records.record import GameFlags
from records.sgf.writer import with_identities, with_names
from records.transfer.identities import UNNAMED, Identities, Seeds


class GameFingerprint(NamedTuple):
    """The fields used to match an incoming game to stored games. Tournament and players are ids in this database."""

    identity: int
    play_key: int
    tournament: int | None
    doctor: int
    plague: int
    seeds: Seeds
    kind: int


class KnownGame(NamedTuple):
    """A stored game that may be a duplicate of an incoming game. All fields are row ids."""

    id: int
    tournament: int
    doctor: int
    plague: int


_SELECT_KNOWN = f"SELECT {', '.join(KnownGame._fields)} FROM games"


def with_identity(store: Store, play_key: int, identities: Iterable[int]) -> list[KnownGame]:
    """Return the stored games that have this `play_key` (a hash of the actions) and one of these identities."""
    query = f"{_SELECT_KNOWN} WHERE play_key = ? AND identity = ?"
    return [KnownGame(*row) for identity in identities for row in store.execute(query, (play_key, identity))]


def with_identity_and_players(store: Store, game: GameFingerprint) -> list[KnownGame]:
    """Return the stored games that have the same `identity` (identifier) and players as `game`, whatever
    their actions.
    """
    # The condition on `tournament` is always true. It lets SQLite use the (tournament, doctor, plague, number) index.
    rows = store.execute(
        f"{_SELECT_KNOWN} WHERE tournament IN (SELECT id FROM tournaments)"
        " AND doctor = ? AND plague = ? AND identity = ?",
        (game.doctor, game.plague, game.identity),
    )
    return [KnownGame(*row) for row in rows]


def with_same_content(store: Store, game: GameFingerprint, last_id: int = games.MAX_ID) -> KnownGame | None:
    """Return a stored game that duplicates `game` although its `identity` differs, or None.

    The actions must be equal. If `game` records its players' random seeds, the tournament, the players and the seeds
    must be equal too, which means that the same scheduled game was played identically elsewhere. Without seeds only the
    players must match, and an unnamed player matches any player. A person's game that has seeds is never matched,
    because a repeat of it is a separate game.

    Args:
        store: The database to search.
        game: The incoming game.
        last_id: Ignore stored games with a higher id.
    """
    same_actions = f"{_SELECT_KNOWN} INDEXED BY games_by_identity WHERE play_key = ? AND id <= ?"
    if game.seeds == (None, None):
        seats = "(doctor IN (?3, ?5) OR ?3 = ?5) AND (plague IN (?4, ?5) OR ?4 = ?5) ORDER BY ?5 IN (doctor, plague)"
        facts: tuple[object, ...] = (game.doctor, game.plague, unnamed_id(store))
    elif not game.kind & GameFlags.PERSON:
        seats = "doctor = ? AND plague = ? AND tournament = ? AND doctor_seed IS ? AND plague_seed IS ?"
        facts = (game.doctor, game.plague, game.tournament, *game.seeds)
    else:
        return None
    row = store.execute(f"{same_actions} AND {seats}", (game.play_key, last_id, *facts)).fetchone()
    return KnownGame(*row) if row else None


def unnamed_id(store: Store) -> int | None:
    """Return the id of the placeholder entrant for unnamed players, or None if the database has none."""
    found: int | None = store.value("SELECT id FROM entrants WHERE identity = ?", [UNNAMED])
    return found


def add_names(store: Store, known: KnownGame, game: GameFingerprint) -> bool:
    """Fill in a stored game's unnamed players from its incoming duplicate. Return whether anything changed."""
    unnamed = unnamed_id(store)
    doctor = game.doctor if known.doctor == unnamed else known.doctor
    plague = game.plague if known.plague == unnamed else known.plague
    if (doctor, plague) == (known.doctor, known.plague):
        return False
    as_doctor, as_plague = (entrants.select(store, "WHERE id = ?", player)[0] for player in (doctor, plague))
    sgf = with_names(games.get(store, known.id).sgf, {"PW": as_doctor.name, "PB": as_plague.name})
    sgf = with_identities(sgf, Identities(game.identity, as_doctor.identity, as_plague.identity))
    store.execute(
        "UPDATE games SET doctor = ?, plague = ?, identity = ? WHERE id = ?", [doctor, plague, game.identity, known.id]
    )
    store.execute("UPDATE sgfs SET sgf = ? WHERE game = ?", [sgf, known.id])
    return True


def players_of_shared_games(store: Store, source: Store, names: Collection[str]) -> dict[str, str]:
    """Match entrants of `source` to entrants of `store` through the games that both databases hold.

    Returns:
        For each of `names` that played such a game, the name in `store` of the player of the same side.
    """
    theirs = {entrants.id_of(source, name): name for name in names}
    ours, ids, found = entrants.names_by_id(store), ", ".join(map(str, theirs)), {}
    rows = source.execute(
        f"SELECT play_key, identity, doctor, plague FROM games WHERE doctor IN ({ids}) OR plague IN ({ids})"
    )
    for play_key, identity, doctor, plague in rows if theirs else ():
        for known in with_identity(store, play_key, [identity]):
            for there, here in ((doctor, known.doctor), (plague, known.plague)):
                if there in theirs and ours[here] != entrants.UNKNOWN:
                    found[theirs[there]] = ours[here]
    return found
