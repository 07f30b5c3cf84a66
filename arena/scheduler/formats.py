"""The forms of tournament: round-robin, gauntlet, and playing to a target error."""

import logging
from collections.abc import Sequence

from arena import defaults, ratings
from arena.entrants import roster
from arena.events import Emit, Notice
from arena.execution.types import RunOptions
from arena.scheduler.fixtures import missing_fixtures
from arena.scheduler.pairings import pairings_of
from arena.scheduler.result import TournamentResult
from arena.scheduler.session import Session, open_session
from arena.scheduler.spec import TournamentSpec
from records import games
from records.store import Store
from records.tournaments import Plan


def plan_tournament(
    store: Store,
    names: Sequence[str],
    tags: Sequence[str],
    gauntlets: Sequence[str],
    pairs: int | None,
    target_error: float | None,
    turn_time: float | None,
) -> Plan:
    entrants = roster.field_of(store, names, tags)
    entrants += [name for name in dict.fromkeys(gauntlets) if name not in entrants]
    pairs = pairs or (defaults.PAIRS_CAP if target_error else defaults.PAIRS)
    return Plan(tuple(entrants), pairs, tuple(gauntlets), target_error, turn_time)


def run_tournament(
    store: Store, spec: TournamentSpec, plan: Plan, options: RunOptions, emit: Emit, *, wait: bool = False
) -> TournamentResult:
    with open_session(store, spec, plan, options, emit, wait=wait) as session:
        reached = play_to_target(session, plan) if plan.target_error else None
        if reached is None:
            play_pairs(session, plan)
    return summarise(session, reached)


def summarise(session: Session, reached: bool | None = None) -> TournamentResult:
    assert session.tournament.seed is not None
    return TournamentResult(
        tournament=session.tournament.name,
        seed=session.tournament.seed,
        played=session.played,
        total=session.total,
        seconds=round(session.seconds, 3),
        withdrawn=session.withdrawn,
        reached=reached,
    )


def play_pairs(session: Session, plan: Plan) -> None:
    schedule = missing_fixtures(session.store, session.tournament, dict.fromkeys(pairings_of(plan), plan.pairs))
    session.announce(len(schedule), plan.pairs)
    session.play(schedule)


def play_to_target(session: Session, plan: Plan) -> bool:
    """Play in rounds, each of the most informative pairings. Returns whether every target came within the error."""
    assert plan.target_error is not None
    store, tournament, error, cap = session.store, session.tournament, plan.target_error, plan.pairs
    pairs = {pairing: min(games.pairs_begun(store, tournament.name, *pairing), cap) for pairing in pairings_of(plan)}
    session.announce(2 * sum(cap - count for count in pairs.values()), cap, can_stop_early=True)
    due, widest = dict(pairs), None

    def status() -> str:
        return ("" if widest is None else f"widest ±{widest:.0f}, ") + f"aiming at ±{error:g}"

    while True:
        session.play(missing_fixtures(store, tournament, due), show_total=False, status=status)
        remaining = tuple(name for name in plan.entrants if name not in session.withdrawn)
        goal = ratings.Goal(
            targets=[name for name in plan.gauntlets or plan.entrants if name in remaining],
            error=error,
            linked=remaining,
            pairs_left={pairing: cap - count for pairing, count in pairs.items()},
            min_round=session.pairs_in_flight,
        )
        table = ratings.table_for_planning(store, ratings.Scope((tournament.name,), players=remaining))
        next_round = ratings.plan_round(goal, table)
        if not next_round.pairs:
            break
        due, widest = {pairing: pairs[pairing] + more for pairing, more in next_round.pairs.items()}, next_round.widest
        pairs |= due
    for warning in next_round.warnings():
        session.emit(Notice(warning, logging.WARNING))
    return next_round.reached
