"""`arena rate`: choosing the entrants to rate and their possible opponents, and playing until they are rated."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from arena import ratings
from arena.base import tensorboard
from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.events import Event, Notice
from arena.base.text import duration, listed
from arena.entrants import roster
from arena.entrants.choosing import Choice
from arena.scheduler.elo_curves import write_elo_curves
from arena.scheduler.events import PaceMeasured, TournamentStarted
from arena.scheduler.kinds import RatingTournament, TimedRating
from arena.scheduler.options import PAIRS_CAP, CurvesOption, RateOptions
from arena.scheduler.result import Estimate, TournamentResult
from arena.scheduler.running import TournamentRequest
from arena.scheduler.terms import Terms, asked_starts
from records.db import games
from records.db.database import Store
from records.db.tournaments import Plan
from referee.support.suggestions import command, option

_LONG_SECONDS = 3600
"""The expected duration, in seconds, above which `arena rate` suggests setting a time limit."""


def rating_request(store: Store, names: Sequence[str], options: RateOptions) -> TournamentRequest:
    """Build the request for `rate`. With no names, runs or tags, it rates every entrant that is not retired."""
    targets = Choice.of(names, options).active(store)
    if not targets:
        raise UsageError(f"there is nobody to rate; {command('register')} adds an entrant")
    terms = Terms(options["name"], options["seed"], asked_starts(options["openings"]))
    plan = rating_plan(store, targets, options["error"], options["turn_time"])
    if minutes := options["minutes"]:
        return TournamentRequest(TimedRating, terms, replace(plan, seconds=60 * minutes))
    return TournamentRequest(RatingTournament, terms, plan)


def rating_plan(store: Store, targets: Sequence[str], error: float, turn_time: float | None = None) -> Plan:
    """Build the plan for rating `targets`. The possible opponents are those of `roster.active_opponents`."""
    entrants = (*targets, *(name for name in roster.active_opponents(store, targets) if name not in targets))
    return Plan(entrants, PAIRS_CAP, tuple(targets), error, turn_time)


def estimate_rating(context: Context, request: TournamentRequest) -> Estimate:
    """Estimate the games and time for a request from `rating_request`, and suggest a time limit if it would take over
    an hour.
    """
    estimate = request.estimate(context)
    if estimate.seconds > _LONG_SECONDS and request.plan.seconds is None:
        context.emit(_time_limit_advice(estimate.seconds))
    return estimate


def run_rating(context: Context, request: TournamentRequest, options: CurvesOption) -> TournamentResult:
    """Play a request from `rating_request`, and suggest a time limit once it is expected to take over an hour."""
    needs_advice = request.plan.seconds is None

    def emit(event: Event) -> None:
        nonlocal needs_advice
        context.emit(event)
        if isinstance(event, TournamentStarted | PaceMeasured) and needs_advice:
            seconds = event.seconds_left if isinstance(event, PaceMeasured) else event.seconds
            if seconds and seconds > _LONG_SECONDS:
                needs_advice = False
                context.emit(_time_limit_advice(seconds))

    return run_and_draw(replace(context, emit=emit), request, options)


def _time_limit_advice(seconds: float) -> Notice:
    return Notice(
        f"Rating every entrant this precisely is expected to take about {duration(seconds)}. With"
        f" {option('minutes', 20)}, play stops after 20 minutes in all, which go to measuring each training run's"
        " trend and any checkpoint that is weaker than those before it."
        f" {command('best')} finds only the strongest checkpoint. Both reuse the stored games."
    )


def run_and_draw(context: Context, request: TournamentRequest, options: CurvesOption) -> TournamentResult:
    """Play a request, and then write TensorBoard curves if asked.

    If another process is playing the same tournament, wait for it first.
    """
    if options["tensorboard"]:
        tensorboard.check_installed()
    result = request.run(context, wait=True)
    if request.kind is RatingTournament:
        result = _finish_rating(context, request, result)
    if folder := options["tensorboard"]:
        write_elo_curves(context.store, Path(folder))
    return result


def _finish_rating(context: Context, request: TournamentRequest, result: TournamentResult) -> TournamentResult:
    """Check the requested ratings in the table that `arena elo` shows, and play more games if any interval is too wide.

    That table can differ from the one used during play, if rated entrants appeared meanwhile: for example, because the
    user merged in another database or brought back a retired entrant. Such entrants are added as possible opponents.
    """
    store, plan = context.store, request.plan
    assert plan.target_error is not None
    while result.reached and (wide := _too_wide(store, plan.gauntlets, plan.target_error)):
        rated = games.counts_by_entrant(store)
        opponents = roster.active_opponents(store, plan.gauntlets)
        arrivals = [name for name in opponents if name not in plan.entrants and rated[name]]
        if not arrivals:
            why = f"the intervals also depend on programs that you did not name; {command('rate')} plays them all"
            context.emit(Notice(f"Not within the error: {listed(wide)}, since {why}.", logging.WARNING))
            return replace(result, reached=False, unreached=dict.fromkeys(wide, ratings.Obstacle.NO_OPPONENT))
        plan = replace(plan, entrants=(*plan.entrants, *arrivals))
        more = replace(request, plan=plan).run(context, wait=True)
        result = replace(more, played=result.played + more.played, seconds=round(result.seconds + more.seconds, 3))
    return result


def _too_wide(store: Store, targets: Sequence[str], error: float) -> list[str]:
    """Return the entrants being rated whose confidence intervals are still wider than the target error."""
    try:
        table = ratings.rate(store, ratings.Scope()).table
    except ratings.NoGames:
        return []
    margins = {name: max(table.estimates.interval(i)) for i, name in enumerate(table.names)}
    return [name for name in targets if margins.get(name, 0) > error]
