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
from arena.text import listed, plural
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


def play_to_target(session: Session, plan: Plan, anchor: str | None = None) -> bool:
    """Play in rounds, each of the most informative pairings. Returns whether every interval came within the target."""
    assert plan.target_error is not None
    store, tournament, target, cap = session.store, session.tournament, plan.target_error, plan.pairs
    names, pairings = list(plan.entrants), pairings_of(plan)
    pairs = {pairing: min(games.pairs_begun(store, tournament.name, *pairing), cap) for pairing in pairings}
    first = ratings.first_round(names, pairings)
    due = pairs | {pairing: max(pairs[pairing], min(count, cap)) for pairing, count in first.items()}
    session.announce(2 * sum(cap - count for count in pairs.values()), cap, can_stop_early=True)
    widest = None

    def status() -> str:
        return ("" if widest is None else f"widest ±{widest:.0f}, ") + f"aiming at ±{target:g}"

    while due:
        pairs |= due
        session.play(missing_fixtures(store, tournament, due), show_total=False, status=status)
        pairs = {pairing: count for pairing, count in pairs.items() if set(pairing).isdisjoint(session.withdrawn)}
        remaining = tuple(name for name in names if name not in session.withdrawn)
        try:
            table = ratings.rate(store, ratings.Scope((tournament.name,), players=remaining), anchor=anchor).table
        except ratings.NoGames:
            return False
        unbounded = ratings.out_of_reach(table)
        widest = max((row.rating.margin for row in table.rows if row.name not in unbounded), default=0.0)
        due = ratings.next_round(table, pairs, target, cap)
    assert widest is not None
    if unbounded:
        text = f"no interval can be found for {listed(unbounded)}, who won or lost every game against the rest"
        session.emit(Notice(text, logging.WARNING))
    if widest > target:
        text = (
            f"stopped at the cap of {plural(cap, 'pair')} for each pairing, with the widest interval at ±{widest:.0f}"
        )
        session.emit(Notice(text, logging.WARNING))
    return widest <= target and not unbounded
