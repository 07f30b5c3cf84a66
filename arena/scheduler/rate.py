"""`arena rate`: from its options to the entrants that it rates, and those that they may play."""

from collections.abc import Sequence

from arena.base.errors import UsageError
from arena.base.option_types import as_names
from arena.entrants import roster
from arena.entrants.kinds import kind_of
from arena.scheduler.formats import Rating
from arena.scheduler.options import PAIRS_CAP, RateOptions
from arena.scheduler.running import Request
from arena.scheduler.terms import Terms, asked_starts
from records.store import Store
from records.tournaments import Plan
from referee.runtime.wording import command


def rating_request(store: Store, names: Sequence[str], options: RateOptions) -> Request:
    """What `rate` is asked to play. With no names and no tags, every entrant that is not retired is rated."""
    targets = roster.chosen(store, names, as_names(options["tag"]))
    if not targets:
        raise UsageError(f"there is nobody to rate; {command('register')} adds an entrant")
    terms = Terms(options["name"], options["seed"], asked_starts(options["openings"]))
    return Request(Rating, terms, rating_plan(store, targets, options["error"], options["turn_time"]))


def rating_plan(store: Store, targets: Sequence[str], error: float, turn_time: float | None = None) -> Plan:
    """Any active network may be their opponent. An outside program is not called on to rate others."""
    networks = [each.name for each in roster.registered(store) if kind_of(each).is_hosted and not each.retired]
    entrants = (*targets, *(name for name in networks if name not in targets))
    return Plan(entrants, PAIRS_CAP, tuple(targets), error, turn_time)
