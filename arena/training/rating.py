"""Rating a training run's generations: roughly as each is finished, and more precisely at the end of the run."""

from dataclasses import dataclass, field

from arena import ratings
from arena.base.context import Context
from arena.base.results import Result
from arena.entrants import roster
from arena.scheduler.kinds import RoundRobin, ToTarget
from arena.scheduler.options import PAIRS_CAP, Openings
from arena.scheduler.running import TournamentRequest
from arena.scheduler.terms import Terms, asked_starts, find_matching
from arena.training.budget import Budget
from records.db import games, runs
from records.db.tournaments import Plan
from referee.support.errors import ArenaError

OPPONENTS = ("random", "mcts-100", "starter")
GENERATION_ERROR = 100.0
"""The target error (± Elo) for the first rating of each new generation, which is enough to follow a run's progress."""


@dataclass(frozen=True)
class Leaders(Result):
    """The strongest generations of a run, according to the run's rating tournament.

    Attributes:
        error: The largest half-width of the generations' 95% confidence intervals, in Elo. None if a generation is
            unrated or has no ordinary two-sided interval.
        best: The generation that is significantly stronger than all others, or None if there is none.
        contenders: The top-rated generation, followed by all those that are not significantly weaker.
    """

    error: float | None = None
    best: str | None = None
    contenders: list[str] = field(default_factory=list)


class RunRater:
    """Rates a run's generations in the tournament `training NAME`.

    The constructor raises an error if that tournament exists with different settings, so that the conflict is found
    before any training.

    Attributes:
        seconds_per_game: The wall-clock time of one game in the latest rating, or 0 before any game is played.
    """

    def __init__(
        self, context: Context, run: str, init: str | None, budget: Budget, openings: Openings | None, play_setup: bool
    ) -> None:
        self._context, self._store, self._run, self._init, self._budget = context, context.store, run, init, budget
        self._terms = Terms(f"training {run}", starts=asked_starts(openings), play_setup=play_setup)
        self.seconds_per_game = 0.0
        find_matching(self._store, ToTarget, self._terms)

    @property
    def tournament(self) -> str | None:
        """The name of the run's tournament, or None if the run is not rated."""
        return None if self._budget.pairs == 0 else self._terms.name

    def line_of_descent(self) -> list[str]:
        """Return the names of the run's generations, preceded by the network that the run was initialised from.

        That network is left out if there was none, or if it is no longer registered.
        """
        own = self._generations()
        return [self._init, *own] if self._init and roster.is_known(self._store, self._init) else own

    def rate_newest(self, name: str) -> None:
        """Give a new generation a rough rating.

        If `budget.pairs` is None, games are played until the generation's error is `GENERATION_ERROR`, or
        `budget.error` if that is larger. Otherwise the generation plays that many pairs against each of `OPPONENTS`,
        the previous generation, and the generation halfway back through the run.
        """
        if self._budget.pairs is None:
            self._play(self._to_target([name], max(GENERATION_ERROR, self._budget.error), None))
        elif self._budget.pairs:
            earlier = [each for each in self.line_of_descent() if each != name]
            entrants = dict.fromkeys([name, *OPPONENTS, *earlier[-1:], *earlier[(len(earlier) - 1) // 2 :][:1]])
            self._play(TournamentRequest(RoundRobin, self._terms, Plan(tuple(entrants), self._budget.pairs, (name,))))

    def rate_all(self, seconds: float) -> None:
        """Play rating games until every generation's error is within `budget.error`, or about `seconds` have passed."""
        if generations := self._generations():
            self._play(self._to_target(generations, self._budget.error, seconds))

    def leaders(self) -> Leaders:
        """Return the strongest generations according to the run's tournament. The result is empty if none is rated."""
        if not games.seating_counts(self._store, self._terms.name):
            return Leaders()
        table, own = ratings.rate(self._store, ratings.Scope((self._terms.name,))).table, self._generations()
        if not (rows := [row for row in table.rows if row.name in own]):
            return Leaders()
        top, *others = rows
        rivals = ratings.rivals_of(table, top.name, [row.name for row in others if row.group == top.group])
        rivals += [row.name for row in others if row.group != top.group]
        is_all_rated = len(rows) == len(own)
        error = (
            max(row.rating.margin for row in rows) if is_all_rated and not any(r.rating.bound for r in rows) else None
        )
        return Leaders(error, top.name if is_all_rated and not rivals else None, [top.name, *rivals])

    def _generations(self) -> list[str]:
        return [entrant.name for entrant in runs.generations(self._store, self._run)]

    def _to_target(self, targets: list[str], error: float, seconds: float | None) -> TournamentRequest:
        """Return a tournament request that rates `targets` to ±`error` Elo, within `seconds` if that is given."""
        entrants = tuple(dict.fromkeys([*targets, *self.line_of_descent(), *OPPONENTS]))
        return TournamentRequest(
            ToTarget, self._terms, Plan(entrants, PAIRS_CAP, tuple(targets), error, seconds=seconds)
        )

    def _play(self, request: TournamentRequest) -> None:
        result = request.run(self._context)
        if result.played:
            self.seconds_per_game = result.seconds / result.played
        if withdrawn := result.withdrawn:
            raise ArenaError(f"{request.plan.gauntlets[-1]} could not be rated, as {withdrawn[0]} was withdrawn")
