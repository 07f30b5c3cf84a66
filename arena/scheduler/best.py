"""`arena best`: choosing the entrants to compare (the contenders), and playing games until the strongest is found."""

from collections.abc import Sequence

from arena.base.context import Context
from arena.base.errors import UsageError
from arena.entrants.choosing import Choice
from arena.scheduler.best_result import BestResult
from arena.scheduler.kinds import Best
from arena.scheduler.options import PAIRS_CAP, BestOptions
from arena.scheduler.running import TournamentRequest
from arena.scheduler.terms import Terms, asked_starts
from records.db.database import Store
from records.db.tournaments import Plan
from referee.support.suggestions import command


def race_request(store: Store, names: Sequence[str], options: BestOptions) -> TournamentRequest:
    """Build the request for `best`. With no names, runs or tags, every entrant that is not retired is a contender."""
    choice = Choice.of(names, options)
    if len(contenders := tuple(choice.active(store))) < 2:
        found = f"only {contenders[0]}" if contenders else "none"
        remedy = f"{command('players')} lists the entrants" if choice else f"{command('register')} adds entrants"
        raise UsageError(f"finding the best takes at least two contenders, but there is {found}; {remedy}")
    terms = Terms(options["name"], options["seed"], asked_starts(options["openings"]))
    seconds = options["minutes"] and 60 * options["minutes"]
    plan = Plan(contenders, PAIRS_CAP, turn_time=options["turn_time"], seconds=seconds, tolerance=options["tolerance"])
    return TournamentRequest(Best, terms, plan)


def run_race(context: Context, request: TournamentRequest) -> BestResult:
    """Play a request from `race_request`, after waiting for any other process that is playing the same tournament."""
    with request.open_session(context, wait=True) as session:
        return Best(session.tournament).play(session)
