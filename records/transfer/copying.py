"""Copying games and related rows from another database. Call everything here inside a transaction."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import records
from records.db import entrants, game_writer, games, ongoing_games, tournaments
from records.db.database import Store
from records.sgf.writer import with_names
from records.transfer import arrivals
from records.transfer.arrivals import GameFingerprint, KnownGame

_GAME_COLUMNS = (
    "doctor, plague, family, number, kind, winner, reason, turns, doctor_seed, plague_seed, setup, setup_key, play_key,"
    " device, arithmetic, identity"
)


class RowCopier:
    """Copies games, recorded failures, CPU times and puzzle scores between databases, translating their row ids.

    Args:
        store: The destination database.
        source: The database to copy from.
        names: Maps each entrant's name in `source` to its names in `store`. New games go to the first name. There are
            several names only if `source` treats two entrants of `store` as one player.
    """

    def __init__(self, store: Store, source: Store, names: Mapping[str, Sequence[str]]) -> None:
        self._store, self._source = store, source
        theirs = entrants.names_by_id(source)
        self._all_ids = {old: [entrants.id_of(store, name) for name in names[theirs[old]]] for old in theirs}
        self._ids = {old: ids[0] for old, ids in self._all_ids.items()}
        self._names = {old: names[name][0] for old, name in theirs.items()}
        self._renamed = {old for old, name in theirs.items() if self._names[old] != name}
        self._families = {old: game_writer.family_id(store, name) for old, name in games.family_names(source).items()}
        self._last_id = store.value("SELECT coalesce(max(id), 0) FROM games")
        self._unnamed = arrivals.unnamed_id(store)

    def copy_games(self, their_name: str, our_name: str) -> Iterator[bool]:
        """Copy the source's tournament `their_name` into `our_name`, yielding for each game whether it was new."""
        there, here = tournaments.id_of(self._source, their_name), tournaments.id_of(self._store, our_name)
        event, columns = {"EV": our_name} if our_name != their_name else {}, _GAME_COLUMNS.split(", ")
        rows = self._source.execute(
            f"SELECT sgf, {_GAME_COLUMNS} FROM games JOIN sgfs ON game = id"
            " WHERE id IN (SELECT id FROM games WHERE tournament = ?) ORDER BY id",
            [there],
        )
        for sgf, *values in rows:
            row = dict(zip(columns, values, strict=True))
            doctor, plague, seeds = row["doctor"], row["plague"], (row["doctor_seed"], row["plague_seed"])
            game = GameFingerprint(
                row["identity"], row["play_key"], here, self._ids[doctor], self._ids[plague], seeds, row["kind"]
            )
            if known := self._find(game, doctor, plague, sgf):
                arrivals.add_names(self._store, known, game)
                if known.tournament == here:
                    game_writer.fill_fixture(self._store, known.id, row["number"])
            else:
                if event or not self._renamed.isdisjoint((doctor, plague)):
                    sgf = with_names(sgf, event | {"PW": self._names[doctor], "PB": self._names[plague]})
                row |= {"tournament": here, "doctor": game.doctor, "plague": game.plague}
                row["family"] = self._families.get(row["family"])
                # If a different game already fills the fixture, store this game without a pair number.
                if game_writer.insert(self._store, row, sgf) is None:
                    game_writer.insert(self._store, row | {"number": None}, sgf)
            yield known is None

    def _find(self, game: GameFingerprint, their_doctor: int, their_plague: int, sgf: str) -> KnownGame | None:
        """Return the stored duplicate of an incoming game, or None.

        A game with the same `identity` must also have the same players, because the identities of games from releases 1
        and 2 do not depend on the players.
        """
        if not self._last_id:
            return None
        for known in arrivals.with_identity(self._store, game.play_key, [game.identity]):
            if self._may_be(known.doctor, their_doctor) and self._may_be(known.plague, their_plague):
                return known
        same = arrivals.with_same_content(self._store, game, self._last_id)
        return same or ongoing_games.catch_up(self._store, game, lambda: records.read_sgf(sgf)[0])

    def _may_be(self, ours: int, theirs: int) -> bool:
        """Return whether a destination entrant id and a source entrant id could be the same player."""
        return ours in self._all_ids[theirs] or self._unnamed in (ours, self._ids[theirs])

    def copy_faults_and_times(self, their_name: str, our_name: str) -> None:
        """Copy a tournament's recorded failures and CPU times, skipping those that the destination already has."""
        there, here = tournaments.id_of(self._source, their_name), tournaments.id_of(self._store, our_name)
        columns = ("entrant", "voids", "withdrawn", "cause", "time")
        query = f"SELECT {', '.join(columns)} FROM faults WHERE tournament = ? ORDER BY id"
        theirs = Counter((self._ids.get(entrant), *rest) for entrant, *rest in self._source.execute(query, [there]))
        for fault in (theirs - Counter(self._store.execute(query, [here]))).elements():
            self._store.insert("faults", dict(zip(columns, fault, strict=True)) | {"tournament": here})
        times = self._source.execute("SELECT entrant, seconds, turns FROM cpu_times WHERE tournament = ?", [there])
        for entrant, seconds, turns in times:
            row = {"tournament": here, "entrant": self._ids[entrant], "seconds": seconds, "turns": turns}
            self._store.insert("cpu_times", row)

    def copy_puzzle_scores(self) -> None:
        for entrant, solved, total in self._source.execute("SELECT entrant, solved, total FROM puzzle_scores"):
            self._store.insert("puzzle_scores", {"entrant": self._ids[entrant], "solved": solved, "total": total})
