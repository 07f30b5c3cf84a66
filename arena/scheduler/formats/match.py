"""A match between two entrants: of fixed length, to a target error, or as a sequential test."""

from collections.abc import Callable, Mapping

from arena.base.context import Context
from arena.base.events import Notice
from arena.base.text import listed, plural
from arena.execution.schedule import Pairing, Schedule
from arena.execution.types import ResolvedEntrants
from arena.ratings.sprt.forecast import pairs_to_verdict, usual_pairs
from arena.ratings.sprt.sequential import SequentialTest, Verdict, thresholds
from arena.ratings.sprt.verdicts import MatchEvidence, doctor_points, is_unearned
from arena.scheduler.events import Standing
from arena.scheduler.formats.base import Format
from arena.scheduler.formats.to_target import ToTarget
from arena.scheduler.match_result import MatchResult, match_result
from arena.scheduler.result import TournamentResult
from arena.scheduler.session import Session, pairs_in_flight
from records.db import cpu_times, game_writer, games, tournaments
from records.db.database import Store
from records.db.games import SeatingCounts
from records.db.tournaments import Plan
from records.record import Record
from records.seeds import derived_seed
from referee.support.errors import ArenaError


class Match(Format):
    """Two entrants, with a verdict on whether the first is better."""

    name = kind = "match"

    @classmethod
    def setup_seed(cls, seed: int, plan: Plan) -> int:
        """Each two entrants have their own starting positions for a seed, whatever their match is called."""
        first, second = plan.entrants
        return derived_seed(seed, f"{first} v {second} seed {seed}", bits=63)

    def play(self, session: Session) -> MatchResult:
        first, second = self.plan.entrants
        reached = ToTarget(self.tournament).play(session).reached if self.plan.target_error else None
        test = self._test_so_far(session.store)
        if test.verdict is Verdict.UNDECIDED and reached is None and not (test.bounds and test.is_exhausted):
            self._play_pairs(session, test)
        if (result := self._result(session.store, session.result(reached), first, second)) is None:
            raise ArenaError(f"no pair of games was finished, as {listed(session.withdrawn)} was withdrawn")
        return result

    def forecast(self, context: Context, entrants: ResolvedEntrants, costs: Mapping[str, float]) -> dict[Pairing, int]:
        if self.plan.target_error:
            return ToTarget(self.tournament).forecast(context, entrants, costs)
        lacking = super().forecast(context, entrants, costs)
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
        run = TournamentResult(
            tournament=self.tournament.name,
            seed=self.tournament.seed or 0,
            played=0,
            total=total,
            seconds=0,
            withdrawn=[],
        )
        return self._result(store, run, entrants[0], entrants[1])

    def _test_so_far(self, store: Store) -> SequentialTest:
        return MatchEvidence.read(store, self.tournament, *self.plan.entrants).test

    def _result(self, store: Store, run: TournamentResult, first: str, second: str) -> MatchResult | None:
        """The match's result so far, or None if there is no whole pair."""
        evidence, name = MatchEvidence.read(store, self.tournament, first, second), self.tournament.name
        if not evidence.counted:
            return None
        voids = sum(tournaments.voids(store, (name,)).values())
        return match_result(run, evidence, voids, cpu_times.ms_per_turn(store, name))

    def _play_pairs(self, session: Session, test: SequentialTest) -> None:
        first, second = self.plan.entrants

        def on_game(record: Record) -> None:
            assert record.number is not None
            points, doctor = doctor_points(record.outcome.winner if record.outcome else None), record.doctor.name
            identity, start = (doctor, game_writer.play_key(record)), game_writer.setup_key(record)
            points = points if doctor == first else 2 - points
            test.add(record.number, points, identity, start, by_forfeit=points == 2 and is_unearned(record))

        if not len(schedule := session.missing({(first, second): self.plan.pairs})):
            return
        session.announce(len(schedule), self.plan.entrants, is_cap=test.bounds is not None)
        session.warn_of_few_starts(self.plan.pairs)
        session.progress.standing = lambda: _live_score(self.tournament.name, first, test)
        if test.bounds is None:
            session.play(schedule, on_game=on_game)
        else:
            session.emit(Notice(f"Testing {test.bounds}."))
            _play_until_decided(session, schedule, test, on_game)


def _live_score(name: str, first: str, test: SequentialTest) -> Standing | None:
    if not (pairs := sum(test.counts)):
        return None
    score = sum(points * count for points, count in enumerate(test.counts)) / (4 * pairs)
    line = f"{first} scores {score:.1%} over {plural(pairs, 'pair')}"
    if test.bounds:
        lower, upper = thresholds(test.bounds)
        line += f"; LLR {test.ratio:+.2f}, which stops at {lower:.2f} or {upper:+.2f}"
    return Standing(name, [line])


def _play_until_decided(
    session: Session, schedule: Schedule, test: SequentialTest, on_game: Callable[[Record], None]
) -> None:
    assert test.bounds is not None
    (lower, upper), released, newest = thresholds(test.bounds), Schedule(), -1
    least_ahead = pairs_in_flight(session.context)

    def release_more() -> None:
        """Let pairs start only a little ahead of the count, since those far ahead would mostly be wasted."""
        nonlocal newest
        while len(schedule) and newest < test.next_number + max(least_ahead, test.next_number // 2):
            fixture = schedule.take(next(schedule.pairings()))
            released.add(fixture.pairing, [fixture], 1)
            newest = fixture.number

    def should_stop() -> bool:
        release_more()
        return test.verdict is not Verdict.UNDECIDED or test.is_exhausted or bool(session.withdrawn)

    release_more()
    session.progress.status = lambda: f"LLR {test.ratio:+.2f} in ({lower:.2f}, {upper:.2f})"
    session.play(released, on_game=on_game, should_stop=should_stop)
