"""`arena rate`: from its options to the entrants that it rates, and those that they may play."""

from collections.abc import Sequence
from pathlib import Path

from arena.base import tensorboard
from arena.base.context import Context
from arena.base.errors import UsageError
from arena.entrants import roster
from arena.entrants.choosing import Choice
from arena.scheduler.elo_curves import write_elo_curves
from arena.scheduler.formats import RatingFormat
from arena.scheduler.options import PAIRS_CAP, CurvesOption, RateOptions
from arena.scheduler.result import TournamentResult
from arena.scheduler.running import Request
from arena.scheduler.terms import Terms, asked_starts
from records.store import Store
from records.tournaments import Plan
from referee.runtime.wording import command


def rating_request(store: Store, names: Sequence[str], options: RateOptions) -> Request:
    """What `rate` is asked to play. With no names, runs or tags, every entrant that is not retired is rated."""
    targets = Choice.of(names, options).active(store)
    if not targets:
        raise UsageError(f"there is nobody to rate; {command('register')} adds an entrant")
    terms = Terms(options["name"], options["seed"], asked_starts(options["openings"]))
    return Request(RatingFormat, terms, rating_plan(store, targets, options["error"], options["turn_time"]))


def rating_plan(store: Store, targets: Sequence[str], error: float, turn_time: float | None = None) -> Plan:
    """Any active network may be their opponent. An outside program is not called on to rate others."""
    entrants = (*targets, *(name for name in roster.active_hosted(store) if name not in targets))
    return Plan(entrants, PAIRS_CAP, tuple(targets), error, turn_time)


def run_and_draw(context: Context, request: Request, options: CurvesOption) -> TournamentResult:
    """Play, once no other process has the tournament, and then write the Elo curves if they are asked for."""
    if options["tensorboard"]:
        tensorboard.check_installed()
    result = request.run(context, wait=True)
    if folder := options["tensorboard"]:
        write_elo_curves(context.store, Path(folder))
    return result
