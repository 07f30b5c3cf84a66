"""A tournament that plays until its confidence intervals are narrow enough."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from arena import ratings
from arena.base.context import Context
from arena.base.events import Notice
from arena.entrants import roster
from arena.execution.schedule import Pairing
from arena.execution.types import ResolvedEntrants
from arena.scheduler.formats import TargetError
from arena.scheduler.kinds.adaptive import AdaptiveKind
from arena.scheduler.loop import play_format
from arena.scheduler.pairings import pairings_of
from arena.scheduler.result import TournamentResult
from arena.scheduler.session import Session
from records.db.database import Store
from records.db.games import SeatingCounts


class ToTarget(AdaptiveKind):
    """A tournament that plays until the ratings from its own games are within the target error, or the time is up.

    If `--gauntlet` names some entrants, only their intervals must reach the target.
    """

    name = "to-target"

    def play(self, session: Session) -> TournamentResult:
        format, targets = self._format(session.context, session.entrants), self._targets(list(session.entrants))
        play_format(session, format, lambda games_due: session.announce(format, games_due, targets))
        for warning in format.last_round.warnings():
            session.emit(Notice(warning, logging.WARNING))
        return replace(session.result(format.has_reached_goal), unreached=format.last_round.unreached or None)

    def games_due(self, counts: SeatingCounts) -> int | None:
        return 0 if super().games_due(counts) == 0 else None

    def _format(self, context: Context, entrants: ResolvedEntrants) -> TargetError:
        store = context.store
        return TargetError(self._goal(store, entrants), self._log(store, entrants), *self._progress(store, entrants))

    def _goal(self, store: Store, entrants: ResolvedEntrants) -> "ratings.Goal":
        assert self.plan.target_error is not None
        names = list(entrants)
        return ratings.Goal(
            targets=self._targets(names),
            error=self.plan.target_error,
            opponents=names,
            linked=self._linked(names),
            pairs_left=self._pair_limits(),
            predecessors=roster.predecessors(store),
            guesses=ratings.LADDER,
            # Measured times differ from call to call, and would make the choice of games depend on more than the seed.
            costs={name: entrant.nominal_seconds_per_game for name, entrant in entrants.items()},
        )

    def _targets(self, names: Sequence[str]) -> list[str]:
        """Return the entrants whose intervals must reach the target error."""
        playing = set(names)
        return [name for name in self.plan.gauntlets or self.plan.entrants if name in playing]

    def _scope(self, names: Sequence[str]) -> ratings.Scope:
        return ratings.Scope((self.tournament.name,), players=tuple(names))

    def _linked(self, names: Sequence[str]) -> Sequence[str]:
        """Return the entrants that need at least a rough rating, with a margin of up to five times the target."""
        return names

    def _pair_limits(self) -> dict[Pairing, int] | None:
        """Return the allowed pairings with the most game pairs that each may have, or None to allow any pairing."""
        return dict.fromkeys(pairings_of(self.plan), self.plan.pairs)
