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
from arena.scheduler.costs import CostModel
from arena.scheduler.elo_curves import write_elo_curves
from arena.scheduler.events import PaceMeasured, TournamentStarted
from arena.scheduler.kinds import RatingTournament, TimedRating
from arena.scheduler.options import PAIRS_CAP, CurvesOption, RateOptions
from arena.scheduler.result import Estimate, TournamentResult
from arena.scheduler.running import TournamentRequest
from arena.scheduler.terms import Terms, asked_starts
from players.networks.backends.arithmetic import uses_16_bits
from records.db import games
from records.db.database import Store
from records.db.tournaments import Plan
from referee.support.suggestions import command, option

_LONG_SECONDS = 3600
"""The expected duration, in seconds, above which `arena rate` suggests setting a time limit."""
_SECONDS_FOR_BF16_ADVICE, _CHANNELS_FOR_BF16_ADVICE = 600, 96
"""The expected duration, and the width of network, from which `arena rate` mentions that bf16 would be faster."""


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
    """Estimate the games and time for a request from `rating_request`, and say how a long rating could be quicker."""
    estimate = request.estimate(context)
    _Adviser(context, request).expect(estimate.seconds)
    return estimate


def run_rating(context: Context, request: TournamentRequest, options: CurvesOption) -> TournamentResult:
    """Play the games of a request from `rating_request`, suggesting ways to save time if the forecast is long."""
    adviser = _Adviser(context, request)

    def emit(event: Event) -> None:
        context.emit(event)
        if isinstance(event, TournamentStarted | PaceMeasured):
            adviser.expect((event.seconds_left if isinstance(event, PaceMeasured) else event.seconds) or 0)

    return run_and_draw(replace(context, emit=emit), request, options)


class _Adviser:
    """Suggests ways to shorten a slow `rate` call: a time limit, or bf16 precision.

    Each suggestion is made at most once, and none is made if the call already has a time limit.
    """

    def __init__(self, context: Context, request: TournamentRequest) -> None:
        self._context, self._targets = context, request.plan.gauntlets
        self._may_suggest_bf16 = self._may_suggest_limit = request.plan.seconds is None

    def expect(self, seconds: float) -> None:
        """Emit any suggestion that has become relevant, given that the call is forecast to need `seconds` more."""
        if self._may_suggest_limit and seconds > _LONG_SECONDS:
            self._may_suggest_limit = False
            self._context.emit(_time_limit_advice(seconds))
        if self._may_suggest_bf16 and seconds > _SECONDS_FOR_BF16_ADVICE:
            self._may_suggest_bf16 = False
            if self._would_gain_from_bf16():
                self._context.emit(
                    Notice(
                        "On this CPU, networks this wide play about 1.5 times as fast if you register them with"
                        f" {option('precision', 'bf16')}. They then count as separate entrants."
                    )
                )

    def _would_gain_from_bf16(self) -> bool:
        """Return whether most of the entrants to rate are wide built-in architectures that run in fp32 on this CPU."""
        if CostModel.of(self._context).on_gpu:
            return False
        agents = [entrant.agent for entrant in roster.resolve_all(self._context.store, self._targets).values()]
        networks = [network for agent in agents if agent for network in agent.networks if network.precision == "fp32"]
        wide = [each for each in networks if each.layout.channels >= _CHANNELS_FOR_BF16_ADVICE]
        return 2 * len(wide) > len(agents) and uses_16_bits("bf16", _CHANNELS_FOR_BF16_ADVICE)


def _time_limit_advice(seconds: float) -> Notice:
    return Notice(
        f"Rating every entrant this precisely is expected to take about {duration(seconds)}. With"
        f" {option('minutes', 20)}, play stops after 20 minutes. The games then measure each training run's"
        " trend, and check any checkpoint that looks like a regression."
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
            context.emit(Notice(f"Still too uncertain: {listed(wide)}, since {why}.", logging.WARNING))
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
