"""An in-memory copy of the rated games, so that a running tournament can refit the ratings without the database."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import Self

import numpy as np

from arena.ratings.fit.model import Array
from arena.ratings.tables.standings import Scope, counted_scores, first_occurrences, fit_scores
from arena.ratings.tables.table import RatingTable
from records.db import entrants, games
from records.db.database import Store
from records.db.entrants import Entrant
from records.db.tournaments import Tournament
from records.record import GameFlags


@dataclass
class GameLog:
    """A snapshot of the stored games that count for the ratings, to which one tournament's new results are added.

    Attributes:
        scores: Shape [games], with dtype `games.SCORES`.
        ids: The id in `scores` of each entrant that has games or may get some, by name.
        entrants: Those entrants, by name.
        has_pool: Whether intervals are measured against the pool of active entrants, as in the overall standings.
        kind, family: The flags and the family of starting positions that new games get.
    """

    scores: Array
    ids: dict[str, int]
    entrants: dict[str, Entrant]
    has_pool: bool
    kind: GameFlags = GameFlags.ORDINARY
    family: int = 0

    @classmethod
    def read(cls, store: Store, scope: Scope, tournament: Tournament, players: Iterable[Entrant]) -> Self:
        """Read the stored games that `scope` selects.

        Args:
            store: The database.
            scope: Which games count.
            tournament: The tournament whose results will be added. It need not be stored yet.
            players: Everyone who may play in it, including built-ins that have no row in the database yet.
        """
        name_of, everyone = entrants.names_by_id(store), {each.name: each for each in entrants.everyone(store)}
        is_new = scope.tournaments == (tournament.name,) and not games.seating_counts(store, tournament.name)
        scores = np.empty(0, games.SCORES) if is_new else counted_scores(store, scope, name_of)[0]
        newcomers = {each.name: each for each in players if each.name not in everyone}
        name_of |= dict(enumerate(newcomers, max(name_of, default=0) + 1))
        families = {name: number for number, name in games.family_names(store).items()}
        family = families.get(tournament.family, max(families.values(), default=0) + 1) if tournament.family else 0
        kind = GameFlags.PLAYED_SETUP if tournament.play_setup else GameFlags.ORDINARY
        ids = {name: number for number, name in name_of.items()}
        return cls(scores, ids, everyone | newcomers, not scope.tournaments, kind, family)

    def add(self, results: Iterable[tuple[str, str, int, int, int]]) -> None:
        """Add games, each given as Doctor, Plague, Doctor's half-points, the set-up's hash and the game's hash."""
        rows = [
            (self.ids[doctor], self.ids[plague], *rest, self.kind, 0, self.family) for doctor, plague, *rest in results
        ]
        self.scores = np.concatenate([self.scores, np.array(rows, games.SCORES)])

    def table(self, playable: Set[str]) -> RatingTable | None:
        """Fit the ratings, measuring their intervals against a weighted mean of the `playable` entrants.

        Return None if there are no games.
        """
        if not len(self.scores):
            return None
        distinct, name_of = self.scores.compress(first_occurrences(self.scores)), {i: n for n, i in self.ids.items()}
        return fit_scores(distinct, name_of, self.entrants, has_pool=self.has_pool, playable=playable)[0]
