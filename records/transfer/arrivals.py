"""Games that arrive from another database or from SGF: recognising those that are stored already."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from records.db import entrants, games
from records.db.database import Store
from records.record import GameFlags
from records.sgf.writer import with_identities, with_names
from records.transfer.identities import UNNAMED, Identities, Seeds


class GameFingerprint(NamedTuple):
    """What tells an arriving game from others. The tournament and the players are ids in this database."""

    identity: int
    play_key: int
    tournament: int | None
    doctor: int
    plague: int
    seeds: Seeds
    kind: int


class KnownGame(NamedTuple):
    """A stored game that an arriving one may be."""

    id: int
    tournament: int
    doctor: int
    plague: int


_SELECT_KNOWN = f"SELECT {', '.join(KnownGame._fields)} FROM games"


def with_identity(store: Store, play_key: int, identities: Iterable[int]) -> list[KnownGame]:
    query = f"{_SELECT_KNOWN} WHERE play_key = ? AND identity = ?"
    return [KnownGame(*row) for identity in identities for row in store.execute(query, (play_key, identity))]


def with_identity_and_players(store: Store, game: GameFingerprint) -> list[KnownGame]:
    """The stored games with this one's identity and players, whatever their actions are."""
    # The condition on the tournament is always true. It lets SQLite use the index of fixtures, which begins with it.
    rows = store.execute(
        f"{_SELECT_KNOWN} WHERE tournament IN (SELECT id FROM tournaments)"
        " AND doctor = ? AND plague = ? AND identity = ?",
        (game.doctor, game.plague, game.identity),
    )
    return [KnownGame(*row) for row in rows]


def with_same_content(store: Store, game: GameFingerprint, last_id: int = games.MAX_ID) -> KnownGame | None:
    """A game up to `last_id` that is the same in all but its identity.

    With seeds, that is the same fixture played the same way elsewhere. Without, it is the same actions by the same
    players, where an unnamed player may be anybody. A person's repeated game is another game.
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
    found: int | None = store.value("SELECT id FROM entrants WHERE identity = ?", [UNNAMED])
    return found


def add_names(store: Store, known: KnownGame, game: GameFingerprint) -> bool:
    """Give a stored game the players that it was stored without. Returns whether the arrival had any of those."""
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
    """For each of these entrants of `source` that has a game which is here too, who has its seat here."""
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
