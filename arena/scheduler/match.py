"""A match between two entrants, of fixed length or as a sequential test."""

from collections.abc import Callable
from dataclasses import replace

from arena import defaults
from arena.errors import UsageError
from arena.events import Emit, Notice, Standing
from arena.execution.schedule import Schedule
from arena.execution.types import RunOptions
from arena.ratings.sprt import SequentialTest, Verdict, check_bounds, thresholds
from arena.scheduler.equal_time import equalise
from arena.scheduler.fixtures import missing_fixtures
from arena.scheduler.formats import play_to_target, summarise
from arena.scheduler.match_result import MatchResult, count_game, doctor_points, match_games, match_result
from arena.scheduler.session import Session, open_session
from arena.scheduler.spec import TournamentSpec, find_matching
from arena.text import listed, plural
from records import cpu_times, games, tournaments
from records.record import Record
from records.store import Store
from records.tournaments import Plan, SprtBounds
from referee.errors import ArenaError
from referee.runtime.wording import option


def match_name(
    first: str, second: str, seed: int | None, play_setup: bool, openings: str | None, equal_time: bool
) -> str:
    terms = {
        f"seed {seed}": seed is not None,
        "played set-up": play_setup,
        "balanced": openings == "balanced",
        "equal time": equal_time,
    }
    return " ".join([first, "v", second, *(term for term, applies in terms.items() if applies)])


def sprt_bounds(
    sprt: tuple[float, float] | None, alpha: float, beta: float, normalized: bool, target: float | None
) -> SprtBounds | None:
    if sprt and target:
        raise UsageError(f"{option('sprt')} and {option('target_error')} are two ways to stop; give one")
    if normalized and not sprt:
        raise UsageError(f"{option('normalized', True)} goes with {option('sprt')}")
    return check_bounds(SprtBounds(*sprt, alpha, beta, normalized)) if sprt else None


def plan_match(
    store: Store,
    spec: TournamentSpec,
    names: tuple[str, str],
    pairs: int | None,
    target_error: float | None,
    turn_time: float | None,
) -> Plan:
    stored = tournaments.find(store, spec.name)
    if target_error and stored and stored.sprt:
        raise ArenaError(f"{spec.name!r} is a sequential test; give {option('target_error')} another {option('name')}")
    can_stop_early = spec.sprt or target_error or (stored and stored.sprt)
    pairs = pairs or (defaults.PAIRS_CAP if can_stop_early else defaults.PAIRS)
    return Plan(names, pairs, target_error=target_error, turn_time=turn_time)


def at_equal_time(store: Store, spec: TournamentSpec, plan: Plan, options: RunOptions, emit: Emit) -> Plan:
    """The plan with budgets of equal CPU time. They are measured the first time, and kept for every later run."""
    stored, (first, second) = find_matching(store, spec), plan.entrants
    if stored and stored.plan and stored.plan.equal_time_for == plan.entrants:
        chosen = stored.plan.entrants
        emit(Notice(f"As when {spec.name!r} was started, {chosen[0]} plays {chosen[1]}."))
    else:
        chosen = equalise(store, first, second, options, emit)
    return replace(plan, entrants=chosen, equal_time_for=plan.entrants)


def run_match(store: Store, spec: TournamentSpec, plan: Plan, options: RunOptions, emit: Emit) -> MatchResult:
    first, second = plan.entrants
    with open_session(store, spec, plan, options, emit) as session:
        reached = play_to_target(session, plan) if plan.target_error else None
        test = SequentialTest(session.tournament.sprt)
        for game in match_games(store, spec.name, first, second):
            count_game(test, first, game)

        def on_game(record: Record) -> None:
            assert record.number is not None
            points = doctor_points(record.outcome.winner if record.outcome else None)
            doctor = record.doctor.name
            identity, start = (doctor, games.play_key(record)), games.setup_key(record)
            test.add(record.number, points if doctor == first else 2 - points, identity, start)

        session.live_figures = lambda: _live_score(spec.name, first, test)
        if test.verdict is Verdict.UNDECIDED and reached is None:
            schedule = missing_fixtures(store, session.tournament, {(first, second): plan.pairs})
            session.announce(len(schedule), plan.pairs, can_stop_early=test.bounds is not None)
            if test.bounds is None:
                session.play(schedule, on_game=on_game)
            else:
                emit(Notice(f"Testing {test.bounds}."))
                _play_until_decided(session, schedule, test, on_game)
    counted = [game for game in match_games(store, spec.name, first, second) if (game.number or 0) < test.next_number]
    if not counted:
        raise ArenaError(f"no pair of games was finished, as {listed(session.withdrawn)} was withdrawn")
    voids = sum(tournaments.voids(store, (spec.name,)).values())
    return match_result(
        summarise(session, reached), first, second, counted, test, voids, cpu_times.ms_per_turn(store, spec.name)
    )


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

    def release_more() -> None:
        """Let pairs start only a little ahead of the count, since those far ahead would mostly be wasted."""
        nonlocal newest
        while len(schedule) and newest < test.next_number + max(session.pairs_in_flight, test.next_number // 2):
            fixture = schedule.take(next(iter(schedule.pairings())))
            released.add(fixture.pairing, [fixture], 1)
            newest = fixture.number

    def should_stop() -> bool:
        release_more()
        return test.verdict is not Verdict.UNDECIDED or test.is_exhausted or bool(session.withdrawn)

    def status() -> str:
        return f"LLR {test.ratio:+.2f} in ({lower:.2f}, {upper:.2f})"

    release_more()
    session.play(released, on_game=on_game, should_stop=should_stop, show_total=False, status=status)
