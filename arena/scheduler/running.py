"""Carrying out a request to play a tournament: taking its lock, storing its settings, and playing."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.events import Notice
from arena.entrants import roster
from arena.entrants.execution_settings import prepared_for
from arena.execution.types import ResolvedEntrants
from arena.scheduler.costs import CostModel
from arena.scheduler.kinds import TournamentKind
from arena.scheduler.result import Estimate, TournamentResult
from arena.scheduler.session import Session
from arena.scheduler.terms import Terms, as_asked
from arena.scheduler.timing import with_timings
from records.db import tournaments
from records.db.database import Store
from records.db.tournaments import CallProgress, Plan
from referee.support.suggestions import option


@dataclass(frozen=True, slots=True)
class TournamentRequest:
    """A tournament as one command requests it.

    Attributes:
        kind: The kind of tournament, such as `RoundRobin`.
        terms: The settings that a tournament can never change, such as its seed.
        plan: The entrants, and how much they should play.
    """

    kind: type[TournamentKind]
    terms: Terms
    plan: Plan

    def run(self, context: Context, *, wait: bool = False) -> TournamentResult:
        """Play the requested games.

        Args:
            context: The call's context.
            wait: Whether to wait if another process is playing the same tournament. Otherwise that raises `ArenaError`.
        """
        with self.open_session(context, wait=wait) as session:
            return self.kind(session.tournament).play(session)

    def estimate(self, context: Context) -> Estimate:
        """Estimate the games and the time that `run` would need. A few games may be played for timing, but none is
        stored.
        """
        entrants = self._everyone_who_may_play(context.store)
        tournament = as_asked(context.store, self.kind, self.terms, self.plan)
        games = self.kind(tournament).forecast(context, entrants)
        timed = with_timings(context, CostModel.of(context), tournament, entrants, games)
        total, seconds = sum(games.values()), timed.seconds_to_play(games, entrants, context.cores)
        if (limit := self.plan.seconds) and total:
            # The format ended its forecast where the guessed costs filled the time. The timed costs may differ.
            unlimited = replace(tournament, plan=replace(self.plan, seconds=None))
            wanted = sum(self.kind(unlimited).forecast(context, entrants).values())
            start = timed.seconds_to_start(games, entrants)
            pace = total / (seconds - start)
            total = max(min(wanted, round(pace * (limit - start))), 2)
            seconds = start + total / pace
        return Estimate(total, round(seconds, 1))

    @contextmanager
    def open_session(self, context: Context, *, wait: bool = False) -> Iterator[Session]:
        """Lock the tournament, store its settings and plan, and yield a `Session` for playing it.

        Unless the block ends normally, the tournament is afterwards listed as stopped.
        """
        store = context.store
        with store.exclusive(tournaments.lock_name(self.terms.name), wait=wait), ExitStack() as stack:
            began = time.monotonic()
            entrants = self._everyone_who_may_play(store)
            context = prepared_for(entrants, context.with_settings(turn_time=self.plan.turn_time))
            # Once the plan is stored under the lock, its entrants cannot be renamed or removed.
            with store.transaction():
                tournaments.save(store, tournament := as_asked(store, self.kind, self.terms, self.plan))
                tournaments.save_progress(store, tournament.name, CallProgress())
                roster.enrol(store, {name: entrants[name] for name in self.plan.entrants})
            session = Session(context, tournament, CostModel.of(context).priced(entrants), stack)
            session.began = began  # A time limit includes the preparations, which take seconds in a large league.
            self._say_what_was_not_asked(session)
            yield session
            tournaments.save_progress(store, tournament.name, None)
        session.advise_on_openings()

    def _everyone_who_may_play(self, store: Store) -> ResolvedEntrants:
        entrants = roster.resolve_all(store, [*self.plan.entrants, *self.kind.further_opponents(store, self.plan)])
        if len(entrants) < 2:
            raise UsageError("a tournament needs at least two entrants")
        return entrants

    def _say_what_was_not_asked(self, session: Session) -> None:
        """Emit notices about stored settings that this call did not mention, and about a turn clock that no
        entrant uses.
        """
        tournament, name, emit = session.tournament, self.terms.name, session.emit
        if tournament.play_setup and not self.terms.play_setup:
            emit(Notice(f"{name!r} keeps its stored setting: the players play the set-up phase too."))
        if tournament.sprt and not self.terms.sprt:
            remedy = f"to play a fixed number of games, give another {option('name')}"
            emit(Notice(f"{name!r} was started as a sequential test ({tournament.sprt}); {remedy}."))
        if self.plan.turn_time and not any(entrant.has_clock for entrant in session.entrants.values()):
            why = "built-ins and networks have a budget of simulations or nodes, not a clock"
            emit(Notice(f"{option('turn_time')} has no effect on these entrants: {why}", logging.WARNING))
