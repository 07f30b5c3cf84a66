"""The tournament of `arena best`, which plays games to find the strongest of its entrants."""

from collections.abc import Sequence

from arena import ratings
from arena.base.context import Context
from arena.execution.types import ResolvedEntrants
from arena.scheduler.best_result import BestResult, best_result
from arena.scheduler.formats import Race
from arena.scheduler.kinds.adaptive import AdaptiveKind, ordered_runs
from arena.scheduler.loop import play_format
from arena.scheduler.session import Session
from records.db.games import SeatingCounts


class Best(AdaptiveKind):
    """A tournament that finds the strongest of its entrants, which play only each other.

    All rated games in the database count.
    """

    name = "best"

    def play(self, session: Session) -> BestResult:
        assert self.plan.tolerance is not None
        race = self._format(session.context, session.entrants)
        play_format(session, race, lambda games_due: session.announce(race, games_due, session.entrants))
        state, table = race.outcome, race.log.table(set(session.entrants))
        reached = state.is_connected and state.expected_loss <= self.plan.tolerance and not race.withdrawn
        return best_result(session.result(reached), state, table, session.entrants)

    def games_due(self, counts: SeatingCounts) -> int | None:
        return None

    def _format(self, context: Context, entrants: ResolvedEntrants) -> Race:
        assert self.plan.tolerance is not None and self.tournament.seed is not None
        store, names = context.store, list(entrants)
        return Race(
            names,
            ordered_runs(store),
            self._log(store, entrants),
            *self._progress(store, entrants),
            tolerance=self.plan.tolerance,
            max_pairs=self.plan.pairs,
            seed=self.tournament.seed,
            games_guessed=self._games_guessed(context, entrants, names),
        )

    def _scope(self, names: Sequence[str]) -> "ratings.Scope":
        return ratings.Scope.for_play(self.tournament.play_setup)
