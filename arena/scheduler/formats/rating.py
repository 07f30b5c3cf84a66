"""The format of `rate`: whatever games bring some entrants' ratings within an error soonest."""

from collections.abc import Sequence

from arena import ratings
from arena.base.context import Context
from arena.entrants import roster
from arena.execution.schedule import Pairing
from arena.scheduler.formats.to_target import ToTarget
from players.agents.builtins import YARDSTICKS
from records.db.database import Store
from records.db.games import SeatingCounts
from records.db.tournaments import Plan


class RatingFormat(ToTarget):
    """Anybody may play anybody, and all the rated games of the database count. The plan's gauntlets are the targets.

    A ladder of built-ins, of which only the useful ones play, links the field to `random`.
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

    def _pairs_left(self, context: Context, names: Sequence[str]) -> dict[Pairing, int] | None:
        return None
