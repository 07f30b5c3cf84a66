"""The tournaments of `rate`, which play whichever games bring the ratings within the target error soonest."""

from collections.abc import Sequence

from arena import ratings
from arena.base.context import Context
from arena.entrants import roster
from arena.execution.schedule import Pairing
from arena.execution.types import ResolvedEntrants
from arena.scheduler.formats import Survey
from arena.scheduler.kinds.adaptive import ordered_runs
from arena.scheduler.kinds.to_target import ToTarget
from players.agents.builtins import YARDSTICKS
from records.db import lineage
from records.db.database import Store
from records.db.games import SeatingCounts
from records.db.tournaments import Plan


class RatingTournament(ToTarget):
    """The tournament of `rate`, which plays until the entrants in `plan.gauntlets` have precise ratings.

    Any two entrants may meet, and all rated games in the database count. Built-in players of graded strength connect
    the entrants to `random`, and play only if they are useful for that.
    """

    name = "rating"

    @classmethod
    def further_opponents(cls, store: Store, plan: Plan) -> list[str]:
        return [name for name in ratings.LADDER if name not in plan.entrants and roster.is_builtin_here(store, name)]

    def games_due(self, counts: SeatingCounts) -> int | None:
        return None

    def _scope(self, names: Sequence[str]) -> ratings.Scope:
        return ratings.Scope.for_play(self.tournament.play_setup)

    def _linked(self, names: Sequence[str]) -> Sequence[str]:
        return [name for name in YARDSTICKS[:1] if name in names]

    def _pair_limits(self) -> dict[Pairing, int] | None:
        return None


class TimedRating(RatingTournament):
    """The tournament of `rate --minutes`, which rates as much as it can within a time limit.

    It starts with evenly spaced checkpoints of each training run, and plays extra games where a run seems to get
    weaker.
    """

    name = "timed-rating"

    def _format(self, context: Context, entrants: ResolvedEntrants) -> Survey:
        assert self.tournament.seed is not None
        store = context.store
        goal = self._goal(store, entrants)
        return Survey(
            goal,
            self._log(store, entrants),
            *self._progress(store, entrants),
            runs=ordered_runs(store),
            parents={name: each.parent for name, each in lineage.lineages(store).items() if each.parent},
            seed=self.tournament.seed,
            games_guessed=self._games_guessed(context, entrants, goal.targets),
        )
