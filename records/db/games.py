"""Finding stored games, and counting them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from records.db import entrants, tournaments
from records.db.database import Store
from records.record import GameFlags
from records.sgf.writer import with_identities
from records.transfer.identities import Identities
from referee.support.errors import ArenaError
from referee.support.suggestions import command
from referee.types import FORFEITS, Reason, Side

MAX_ID = 2**63 - 1

SCORES = np.dtype(
    [(field, "i8") for field in ("doctor", "plague", "points", "setup", "play", "kind", "forfeit", "family")]
)
"""What ratings need of a game. `points` is Doctor's, of 2; `setup` and `play` are hashes; `family` is an id or 0."""


class SeatingCount(NamedTuple):
    """A tournament's games with one Doctor and one Plague: all of them, and those that fill a fixture."""

    games: int
    fixtures: int
    pairs_begun: int
    """One more than the highest number of those fixtures."""


Seating = tuple[str, str]
"""The names of a Doctor and a Plague."""
SeatingCounts = dict[Seating, SeatingCount]


@dataclass(frozen=True, slots=True)
class Filter:
    """Which games to take. A game must meet every condition that is given."""

    tournaments: tuple[str, ...] = ()
    players: tuple[str, ...] = ()
    """Each of these took part."""
    doctor: str | None = None
    plague: str | None = None
    winner: str | None = None
    """A side, or `draw`."""
    reason: Reason | None = None
    won_by: str | None = None
    lost_by: str | None = None
    ids: tuple[int, ...] = ()
    before: int | None = None
    """Only games with a lower id."""
    fixtures_only: bool = False
    excluded_tournaments: tuple[str, ...] = ()
    rated_with: GameFlags | None = None
    """If given, only games that ratings count: finished, of two named players, with no other flags, and no repeat."""

    def sql(self, store: Store) -> str:
        """A condition on `games`. Users' text becomes ids first, so none of it is in the SQL."""
        player = partial(entrants.id_of, store)
        terms = [f"{player(name)} IN (games.doctor, games.plague)" for name in self.players]
        terms += [
            f"games.{side} = {player(name)}"
            for side, name in zip(Side, (self.doctor, self.plague), strict=True)
            if name
        ]
        if self.tournaments:
            terms.append(self._in_tournaments(store))
        if self.excluded_tournaments:
            terms.append(f"games.tournament NOT IN ({_tournament_ids(store, self.excluded_tournaments)})")
        if self.winner:
            terms.append(
                f"reason = '{Reason.TURN_LIMIT}'" if self.winner == "draw" else f"winner = '{Side(self.winner)}'"
            )
        if self.reason:
            terms.append(f"reason = '{Reason(self.reason)}'")
        for name, if_doctor_won, if_plague_won in ((self.won_by, *Side), (self.lost_by, *reversed(Side))):
            if name:
                seat = (
                    f"CASE winner WHEN 'doctor' THEN games.{if_doctor_won} WHEN 'plague' THEN games.{if_plague_won} END"
                )
                terms.append(f"{seat} = {player(name)}")
        if self.ids:
            terms.append(f"games.id IN ({', '.join(f'{game:d}' for game in self.ids)})")
        if self.before is not None:
            terms.append(f"games.id < {self.before:d}")
        if self.fixtures_only:
            terms.append("number IS NOT NULL")
        if self.rated_with is not None:
            terms.append(self._is_rated(store, self.rated_with))
        return " AND ".join(terms) or "1"

    def _is_rated(self, store: Store, flags: GameFlags) -> str:
        def counts(table: str) -> str:
            terms = [f"{table}.reason IS NOT NULL", f"{table}.kind & {~flags:d} = 0"]
            for operator, names in (("IN", self.tournaments), ("NOT IN", self.excluded_tournaments)):
                terms += [f"+{table}.tournament {operator} ({_tournament_ids(store, names)})"] if names else []
            return " AND ".join(terms)

        same = " AND ".join(f"earlier.{column} = games.{column}" for column in ("play_key", "doctor", "plague"))
        earlier = f"SELECT 1 FROM games earlier INDEXED BY games_by_identity WHERE {same} AND earlier.id < games.id"
        unknown = f"(SELECT id FROM entrants WHERE name = '{entrants.UNKNOWN}')"
        is_named = f"games.doctor != games.plague AND games.doctor NOT IN {unknown} AND games.plague NOT IN {unknown}"
        return f"{counts('games')} AND {is_named} AND NOT EXISTS ({earlier} AND {counts('earlier')})"

    def _in_tournaments(self, store: Store) -> str:
        """The index of fixtures finds a seating at once, but it would read a whole tournament's rows out of order.

        For a million games that is fifty times slower than going through their range of ids. A `+` turns it off.
        """
        condition = f"games.tournament IN ({_tournament_ids(store, self.tournaments)})"
        if self.doctor:
            return condition
        first, last = store.execute(f"SELECT min(id), max(id) FROM games WHERE {condition}").fetchone()
        return f"+{condition} AND games.id BETWEEN {first or 0} AND {last or 0}"


def _tournament_ids(store: Store, names: Iterable[str]) -> str:
    return ", ".join(str(tournaments.id_of(store, name)) for name in names)


@dataclass(frozen=True, slots=True)
class StoredGame:
    """A row of `games`, with names in place of ids. Equal `setup_key`s or `play_key`s mean the same set-up or game."""

    id: int
    tournament: str
    doctor: str
    plague: str
    number: int | None
    """The pair's number in its tournament. None for a game that fills no fixture, such as an imported one."""
    winner: str | None
    reason: str | None
    turns: int
    setup_key: int
    play_key: int
    device: str | None
    """Where its networks ran. None if it had none, or if that was not recorded."""
    arithmetic: str | None
    doctor_seed: int | None
    plague_seed: int | None
    identity: int
    doctor_identity: str
    plague_identity: str
    sgf: str

    @property
    def sgf_to_share(self) -> str:
        """Its record with today's identities. One stored by release 1 or 2 has none of its own."""
        return with_identities(self.sgf, Identities(self.identity, self.doctor_identity, self.plague_identity))


def family_names(store: Store) -> dict[int, str]:
    return dict(store.execute("SELECT id, name FROM families").fetchall())


def select(store: Store, which: Filter, *, last: int | None = None, with_sgf: bool = True) -> Iterator[StoredGame]:
    """The games that pass the filter, in the order stored. `last` keeps only that many of the newest."""
    condition = which.sql(store)
    if last is not None:
        condition = f"games.id IN (SELECT id FROM games WHERE {condition} ORDER BY id DESC LIMIT {last:d})"
    sgf = "(SELECT sgf FROM sgfs WHERE game = games.id)" if with_sgf else "''"
    rows = store.execute(
        f"SELECT games.id, t.name, d.name, p.name, number, winner, reason, turns, setup_key, play_key, device,"
        f" arithmetic, doctor_seed, plague_seed, games.identity, d.identity, p.identity, {sgf}"
        " FROM games JOIN tournaments t ON t.id = tournament"
        f" JOIN entrants d ON d.id = doctor JOIN entrants p ON p.id = plague WHERE {condition} ORDER BY games.id"
    )
    return (StoredGame(*row) for row in rows)


def get(store: Store, game: int) -> StoredGame:
    found = next(select(store, Filter(ids=(game,))), None)
    if found is None:
        if 0 < game <= (store.value("SELECT seq FROM sqlite_sequence WHERE name = 'games'") or 0):
            raise ArenaError(f"there is no game {game}, as it has been removed")
        raise ArenaError(f"there is no game {game}; {command('games')} lists them")
    return found


def count(store: Store, which: Filter) -> int:
    return int(store.value(f"SELECT count(*) FROM games WHERE {which.sql(store)}"))


def played_numbers(store: Store, tournament: str, pairings: Iterable[Seating]) -> dict[Seating, set[int]]:
    """The numbers of the pairs whose fixtures are played, for both seatings of each of these pairings."""
    query = "SELECT number FROM games WHERE tournament = ? AND doctor = ? AND plague = ? AND number IS NOT NULL"
    ids = {name: entrant for entrant, name in entrants.names_by_id(store).items()}
    tournament_id = tournaments.id_of(store, tournament)
    return {
        seats: {number for (number,) in store.execute(query, (tournament_id, ids.get(seats[0]), ids.get(seats[1])))}
        for first, second in pairings
        for seats in ((first, second), (second, first))
    }


def scores(store: Store, which: Filter) -> np.ndarray[Any, Any]:
    """The finished games as an array of `SCORES`, with entrants by id."""
    points = "CASE winner WHEN 'doctor' THEN 2 WHEN 'plague' THEN 0 ELSE 1 END"
    is_forfeit = f"reason IN ({', '.join(repr(str(reason)) for reason in FORFEITS)})"
    details = f"(coalesce(family, 0) << 16) + (kind << 3) + (({is_forfeit}) << 2) + {points}"
    # Four lists of numbers in text cost half as much as a Python object for each figure of each game.
    lists = store.execute(
        f"SELECT group_concat((doctor << 32) + plague), group_concat(setup_key), group_concat(play_key),"
        f" group_concat({details}) FROM games WHERE reason IS NOT NULL AND {which.sql(store)}"
    ).fetchone()
    seats, setups, plays, packed = (np.fromstring(text or "", np.int64, sep=",") for text in lists)
    found = np.empty(len(seats), SCORES)
    found["doctor"], found["plague"], found["setup"], found["play"] = seats >> 32, seats & 0xFFFFFFFF, setups, plays
    found["family"], found["kind"] = packed >> 16, packed >> 3 & 0x1FFF
    found["forfeit"], found["points"] = packed >> 2 & 1, packed & 3
    return found


def pairs_begun(store: Store, tournament: str) -> dict[tuple[str, str], int]:
    """For each two names, in their sorted order, one more than the highest number of a pair that they have played."""
    begun: dict[tuple[str, str], int] = {}
    for (doctor, plague), count in seating_counts(store, tournament).items():
        if count.fixtures:
            pairing = min(doctor, plague), max(doctor, plague)
            begun[pairing] = max(begun.get(pairing, 0), count.pairs_begun)
    return begun


def counts_by_entrant(store: Store) -> Counter[str]:
    counts: Counter[str] = Counter()
    for side in Side:
        rows = store.execute(
            f"SELECT name, n FROM (SELECT {side} id, count(*) n FROM games GROUP BY 1) JOIN entrants USING (id)"
        )
        counts.update(dict(rows.fetchall()))
    return counts


def seating_counts(store: Store, tournament: str) -> SeatingCounts:
    """How many games a tournament has with each Doctor and Plague. One that is not stored has none."""
    rows = store.execute(
        "SELECT d.name, p.name, total, fixtures, begun FROM (SELECT doctor, plague, count(*) total,"
        " count(number) fixtures, coalesce(max(number) + 1, 0) begun FROM games"
        " WHERE tournament = (SELECT id FROM tournaments WHERE name = ?) GROUP BY 1, 2)"
        " JOIN entrants d ON d.id = doctor JOIN entrants p ON p.id = plague",
        [tournament],
    )
    return {(doctor, plague): SeatingCount(*counts) for doctor, plague, *counts in rows}
