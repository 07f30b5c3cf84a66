"""Playing in rounds that the planner chooses, until the intervals are narrow enough."""

import logging
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from arena import ratings
from arena.base.context import Context
from arena.base.events import Notice
from arena.entrants import roster
from arena.execution.schedule import Pairing, pairing_of
from arena.execution.types import ResolvedEntrants
from arena.scheduler.costs import CostModel
from arena.scheduler.formats.base import Format
from arena.scheduler.pairings import pairings_of
from arena.scheduler.result import TournamentResult
from arena.scheduler.session import Session, pairs_in_flight
from records.db import games
from records.db.games import SeatingCounts


class ToTarget(Format):
    """The plan's pairings play until this tournament's own table is within the plan's error, or the time is up.

    With gauntlets, only their intervals count.
    """

    name = "to-target"

    def play(self, session: Session) -> TournamentResult:
        context, costs = session.context, session.costs
        # A stopped run leaves its longest games unplayed. They come first, as leaving them out would bias the ratings.
        unfinished = session.missing(self._pairs_begun(context, list(session.entrants)))
        round_ = self._next_round(context, list(session.entrants), costs)
        session.announce(len(unfinished) + round_.games_left, self._targets(list(session.entrants)), is_estimate=True)
        if len(unfinished):
            session.play(unfinished, later=_games(round_.forecast))
            round_ = self._next_round(context, _still_in(session), costs)
        while pairs := self._within_the_time(session, round_.pairs):
            self._play_round(session, round_, pairs)
            costs = CostModel.of(context).seconds_per_game(session.entrants)
            round_ = self._next_round(context, _still_in(session), costs)
        for warning in round_.warnings():
            session.emit(Notice(warning, logging.WARNING))
        reached = round_.reached and set(session.withdrawn).isdisjoint(self._targets(self.plan.entrants))
        return replace(session.result(reached), unreached=round_.unreached or None)

    def forecast(self, context: Context, entrants: ResolvedEntrants, costs: Mapping[str, float]) -> dict[Pairing, int]:
        return _games(self._next_round(context, list(entrants), costs).forecast)

    def games_due(self, counts: SeatingCounts) -> int | None:
        return 0 if super().games_due(counts) == 0 else None

    def _targets(self, names: Sequence[str]) -> list[str]:
        return [name for name in self.plan.gauntlets or self.plan.entrants if name in names]

    def _scope(self, names: Sequence[str]) -> ratings.Scope:
        """The games that count."""
        return ratings.Scope((self.tournament.name,), players=tuple(names))

    def _linked(self, names: Sequence[str]) -> Sequence[str]:
        """Who needs at least a rough rating."""
        return names

    def _pairs_left(self, context: Context, names: Sequence[str]) -> dict[Pairing, int] | None:
        """The pairings that are allowed, with how many more pairs each may play. None allows all, without limit."""
        begun = self._pairs_begun(context, names)
        return {pairing: max(0, self.plan.pairs - begun[pairing_of(*pairing)]) for pairing in pairings_of(self.plan)}

    def _pairs_begun(self, context: Context, names: Sequence[str]) -> Counter[Pairing]:
        begun, playing = games.pairs_begun(context.store, self.tournament.name), set(names)
        return Counter(
            {pairing: min(count, self.plan.pairs) for pairing, count in begun.items() if playing >= {*pairing}}
        )

    def _next_round(self, context: Context, names: Sequence[str], costs: Mapping[str, float]) -> ratings.Round:
        assert self.plan.target_error is not None
        goal = ratings.Goal(
            targets=self._targets(names),
            error=self.plan.target_error,
            opponents=names,
            linked=self._linked(names),
            pairs_left=self._pairs_left(context, names),
            predecessors=roster.predecessors(context.store),
            guesses=ratings.LADDER,
            costs=costs,
            min_round=pairs_in_flight(context),
        )
        scope = self._scope(names)
        may_have_games = not scope.tournaments or games.seating_counts(context.store, self.tournament.name)
        table = ratings.table_for_planning(context.store, scope, playable=set(names)) if may_have_games else None
        return ratings.plan_round(goal, table)

    def _within_the_time(self, session: Session, pairs: dict[Pairing, int]) -> dict[Pairing, int]:
        """The round, cut down if the plan has a time and that is running out. The first round is always played."""
        if self.plan.seconds is None or not pairs or not session.played:
            return pairs
        needed = CostModel.of(session.context).seconds_to_play(_games(pairs), session.entrants, session.context.cores)
        share = (self.plan.seconds - session.seconds) / needed
        fewer = {pairing: math.floor(count * min(share, 1)) for pairing, count in pairs.items()}
        return {pairing: count for pairing, count in fewer.items() if count > 0}

    def _play_round(self, session: Session, round_: ratings.Round, pairs: dict[Pairing, int]) -> None:
        widest = "" if round_.widest is None else f"widest ±{round_.widest:.0f}, "
        session.progress.status = lambda: f"{widest}aiming at ±{self.plan.target_error:g}"
        begun = games.pairs_begun(session.store, self.tournament.name)
        totals = {pairing: begun.get(pairing_of(*pairing), 0) + more for pairing, more in pairs.items()}
        schedule = session.missing(totals)
        session.play(schedule, later=_games(Counter(round_.forecast) - Counter(pairs)))


def _games(pairs: Mapping[Pairing, int]) -> dict[Pairing, int]:
    return {pairing: 2 * count for pairing, count in pairs.items()}


def _still_in(session: Session) -> list[str]:
    return [name for name in session.entrants if name not in session.withdrawn]
