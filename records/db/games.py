"""Queries that select and count stored games."""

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
"""The structured dtype with the fields that ratings need from a game. All fields are int64.

- `doctor`, `plague`: the entrants' ids.
- `points`: Doctor's score in half points: 2 for a win, 1 for a draw, 0 for a loss.
- `setup`, `play`: hashes of the set-up and of the whole game.
- `kind`: the `GameFlags`.
- `forfeit`: 1 if the game ended by forfeit, else 0.
- `family`: the id of the source of the starting position, or 0 for a dealt set-up.
"""


class SeatingCount(NamedTuple):
    """Counts of a tournament's games with one particular Doctor and one particular Plague.

    Attributes:
        games: The number of stored games.
        fixtures: How many of those games were scheduled by the tournament, rather than imported, for example.
        pairs_begun: One more than the highest pair number among the scheduled games.
    """

    games: int
    fixtures: int
    pairs_begun: int


Seating = tuple[str, str]
"""The names of the entrants that play Doctor and Plague, in that order."""
SeatingCounts = dict[Seating, SeatingCount]


@dataclass(frozen=True, slots=True)
class Filter:
    """Conditions for selecting stored games. A game must meet every condition that is set."""

    tournaments: tuple[str, ...] = ()
    players: tuple[str, ...] = ()
    """Entrants that must all have played in the game."""
    doctor: str | None = None
    plague: str | None = None
    winner: str | None = None
    """`doctor`, `plague` or `draw`."""
    reason: Reason | None = None
    won_by: str | None = None
    lost_by: str | None = None
    ids: tuple[int, ...] = ()
    before: int | None = None
    """Select only games whose id is lower than this."""
    fixtures_only: bool = False
    excluded_tournaments: tuple[str, ...] = ()
    rated_with: GameFlags | None = None
    """If set, select only games that ratings count.

    Such a game is finished, has two different named players, has no flags except these, and does not repeat an earlier
    game.
    """

    def sql(self, store: Store) -> str:
        """Return the filter as an SQL condition on `games`. Names become ids, so no user text enters the SQL."""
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
        """Return the SQL condition that selects the games that ratings count, as `Filter.rated_with` defines them.

        `standings.rate` in the `arena` package applies the same rule in numpy, where it also counts the games that it
        leaves out. A test checks that the two agree.
        """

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
        """Return the SQL condition for `tournaments`.

        The index on (tournament, doctor, plague, number) is fast if Doctor is given. Otherwise it would read a whole
        tournament's rows out of order, which for a million games is fifty times slower than scanning their range of
        ids. A unary `+` stops SQLite from using the index.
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
    """A row of the `games` table, with names instead of ids.

    `setup_key` is a hash of the set-up, and `play_key` is a hash of the whole game.
    """

    id: int
    tournament: str
    doctor: str
    plague: str
    number: int | None
    """The number of the game's pair (two games with the sides swapped). None for an unscheduled game, such as an
    import.
    """
    winner: str | None
    reason: str | None
    turns: int
    setup_key: int
    play_key: int
    device: str | None
    """The device that the game's networks ran on. None if no network played, or if the device was not recorded."""
    arithmetic: str | None
    doctor_seed: int | None
    plague_seed: int | None
    identity: int
    doctor_identity: str
    plague_identity: str
    sgf: str

    @property
    def sgf_to_share(self) -> str:
        """The game's SGF, updated with the identifiers by which other databases recognise the game and its players.

        Releases 1 and 2 wrote no such identifiers.
        """
        return with_identities(self.sgf, Identities(self.identity, self.doctor_identity, self.plague_identity))


def family_names(store: Store) -> dict[int, str]:
    """Return the name of each source of starting positions, such as an opening book, keyed by id."""
    return dict(store.execute("SELECT id, name FROM families").fetchall())


def select(store: Store, which: Filter, *, last: int | None = None, with_sgf: bool = True) -> Iterator[StoredGame]:
    """Return the games that match a filter, oldest first.

    Args:
        store: The database.
        which: The filter.
        last: Return only this many of the newest matching games.
        with_sgf: If False, skip reading the SGF, and leave each game's `sgf` empty.
    """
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
    """Return the numbers of the pairs of games that a tournament has played, keyed by the names (Doctor, Plague).

    A pair is two games from one position with the sides swapped, so two opponents have a key in each order.
    """
    query = "SELECT number FROM games WHERE tournament = ? AND doctor = ? AND plague = ? AND number IS NOT NULL"
    ids = {name: entrant for entrant, name in entrants.names_by_id(store).items()}
    tournament_id = tournaments.id_of(store, tournament)
    return {
        seats: {number for (number,) in store.execute(query, (tournament_id, ids.get(seats[0]), ids.get(seats[1])))}
        for first, second in pairings
        for seats in ((first, second), (second, first))
    }


def scores(store: Store, which: Filter) -> np.ndarray[Any, Any]:
    """Return the results of the finished games that match a filter.

    Returns:
        A structured array of shape [games] and dtype `SCORES`.
    """
    points = "CASE winner WHEN 'doctor' THEN 2 WHEN 'plague' THEN 0 ELSE 1 END"
    is_forfeit = f"reason IN ({', '.join(repr(str(reason)) for reason in FORFEITS)})"
    details = f"(coalesce(family, 0) << 16) + (kind << 3) + (({is_forfeit}) << 2) + {points}"
    # Parsing four comma-separated strings takes half as long as creating a Python object for every value.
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


def counts_by_entrant(store: Store) -> Counter[str]:
    """Return the number of stored games of each entrant, keyed by name."""
    counts: Counter[str] = Counter()
    for side in Side:
        rows = store.execute(
            f"SELECT name, n FROM (SELECT {side} id, count(*) n FROM games GROUP BY 1) JOIN entrants USING (id)"
        )
        counts.update(dict(rows.fetchall()))
    return counts


def seating_counts(store: Store, tournament: str) -> SeatingCounts:
    """Count a tournament's games, keyed by (Doctor, Plague). The result is empty for an unknown tournament."""
    rows = store.execute(
        "SELECT d.name, p.name, total, fixtures, begun FROM (SELECT doctor, plague, count(*) total,"
        " count(number) fixtures, coalesce(max(number) + 1, 0) begun FROM games"
        " WHERE tournament = (SELECT id FROM tournaments WHERE name = ?) GROUP BY 1, 2)"
        " JOIN entrants d ON d.id = doctor JOIN entrants p ON p.id = plague",
        [tournament],
    )
    return {(doctor, plague): SeatingCount(*counts) for doctor, plague, *counts in rows}
