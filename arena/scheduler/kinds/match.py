"""A match between two entrants: of fixed length, to a target error, or as a sequential test (SPRT)."""

from collections.abc import Mapping

from arena.base.context import Context
from arena.base.events import Notice
from arena.base.text import listed
from arena.execution.schedule import Pairing
from arena.execution.types import ResolvedEntrants
from arena.ratings.sprt.forecast import pairs_to_verdict, usual_pairs
from arena.ratings.sprt.sequential import SequentialTest
from arena.ratings.sprt.verdicts import MatchEvidence
from arena.scheduler.formats import SequentialMatch
from arena.scheduler.kinds.base import TournamentKind
from arena.scheduler.kinds.to_target import ToTarget
from arena.scheduler.loop import play_format
from arena.scheduler.match_result import MatchResult, match_result
from arena.scheduler.result import TournamentResult
from arena.scheduler.session import Session
from records.db import cpu_times, games, tournaments
from records.db.database import Store
from records.db.games import SeatingCounts
from records.db.tournaments import Plan
from records.seeds import derived_seed
from referee.support.errors import ArenaError


class Match(TournamentKind):
    """A match between two entrants, with a verdict on whether the first is stronger."""

    name = command = "match"

    @classmethod
    def setup_seed(cls, seed: int, plan: Plan) -> int:
        """Derive the seed from both entrants' names, so that each pairing has its own starting positions."""
        first, second = plan.entrants
        return derived_seed(seed, f"{first} v {second} seed {seed}", bits=63)

    def play(self, session: Session) -> MatchResult:
        first, second = self.plan.entrants
        reached = ToTarget(self.tournament).play(session).reached if self.plan.target_error else None
        if reached is None:
            self._play_pairs(session)
        if (result := self._result(session.store, session.result(reached), first, second)) is None:
            raise ArenaError(
                f"no pair of games was finished, as {listed(session.withdrawn)} was withdrawn for crashing"
            )
        return result

    def forecast(self, context: Context, entrants: ResolvedEntrants) -> Mapping[Pairing, int]:
        if self.plan.target_error:
            return ToTarget(self.tournament).forecast(context, entrants)
        lacking = super().forecast(context, entrants)
        if (bounds := self.tournament.sprt) is None:
            return lacking
        is_begun = games.seating_counts(context.store, self.tournament.name)
        needed = pairs_to_verdict(self._test_so_far(context.store)) if is_begun else None
        pairs = usual_pairs(bounds) if needed is None else needed
        return {pairing: min(count, 2 * pairs) for pairing, count in lacking.items()}

    def games_due(self, counts: SeatingCounts) -> int | None:
        due = super().games_due(counts)
        return None if due and (self.plan.target_error or self.tournament.sprt) else due

    def verdict_so_far(self, store: Store, entrants: list[str], counts: SeatingCounts) -> MatchResult | None:
        if len(entrants) < 2 or (entrants[0], entrants[1]) not in counts:
            return None
        total = sum(count.fixtures for count in counts.values())
        summary = TournamentResult(
            tournament=self.tournament.name,
            seed=self.tournament.seed or 0,
            played=0,
            total=total,
            seconds=0,
            withdrawn=[],
        )
        return self._result(store, summary, entrants[0], entrants[1])

    def _test_so_far(self, store: Store) -> SequentialTest:
        return MatchEvidence.read(store, self.tournament, *self.plan.entrants).test

    def _result(self, store: Store, summary: TournamentResult, first: str, second: str) -> MatchResult | None:
        """Return the match's result so far, or None if no pair of games is complete."""
        evidence, name = MatchEvidence.read(store, self.tournament, first, second), self.tournament.name
        if not evidence.counted:
            return None
        voids = sum(tournaments.voids(store, (name,)).values())
        return match_result(
            summary, evidence, voids, cpu_times.ms_per_turn(store, name), cpu_times.on_wall_clock(store)
        )

    def _play_pairs(self, session: Session) -> None:
        first, second = self.plan.entrants
        played = games.played_numbers(session.store, self.tournament.name, [(first, second)])
        format = SequentialMatch((first, second), self.plan.pairs, played, self._test_so_far(session.store))

        def on_start(games_due: int) -> None:
            session.announce(format, games_due, self.plan.entrants)
            session.warn_of_few_starts(self.plan.pairs)
            if self.tournament.sprt:
                session.emit(Notice(f"Testing {self.tournament.sprt}."))

        play_format(session, format, on_start)
