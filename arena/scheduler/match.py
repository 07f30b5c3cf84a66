"""`arena match`: turning its options into a request to play, with the match's name, settings and length."""

from dataclasses import replace

from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.events import Notice
from arena.entrants import roster
from arena.ratings.sprt.sequential import check_bounds
from arena.scheduler.equal_time import equalise
from arena.scheduler.kinds import Match
from arena.scheduler.match_result import MatchResult, tie_with_itself
from arena.scheduler.options import PAIRS, PAIRS_CAP, MatchOptions
from arena.scheduler.running import TournamentRequest
from arena.scheduler.terms import Terms, asked_starts, find_matching
from players.agents.builtins import original
from records.db import games, tournaments
from records.db.database import Store
from records.db.tournaments import Plan, SprtBounds
from records.openings.starts import Dealt
from referee.support.errors import ArenaError
from referee.support.suggestions import option
from referee.types import Position


def match_request(
    store: Store, names: tuple[str, str], setups: tuple[Position, ...] | None, options: MatchOptions
) -> TournamentRequest:
    """Build the request for `match`. `setups` holds the starting positions read from the `--setups` files, if any."""
    name, target = options["name"] or _usual_name(store, names, options), options["target_error"]
    starts = asked_starts(options["openings"], setups)
    terms = Terms(name, options["seed"], starts, options["play_setup"], sprt_bounds(options), same_starts=True)
    stored = find_matching(store, Match, terms)
    if target and stored and stored.sprt:
        raise ArenaError(
            f"the match {name!r} is a sequential test; to use {option('target_error')}, give another {option('name')}"
        )
    can_stop_early = terms.sprt or target or (stored and stored.sprt)
    pairs = options["pairs"] or (PAIRS_CAP if can_stop_early else PAIRS)
    return TournamentRequest(Match, terms, Plan(names, pairs, target_error=target, turn_time=options["turn_time"]))


def result_without_play(store: Store, request: TournamentRequest) -> MatchResult | None:
    """Return a `not-better` result if both entrants have the same weights and search, and None if games are needed.

    Such a match is still played in two cases. One is that it already has games. The other is that the user named a copy
    such as `NAME~2`, which exists so that an entrant can play itself with different random seeds.
    """
    first, second = request.plan.entrants
    if original(first) != first or original(second) != second or games.seating_counts(store, request.terms.name):
        return None
    candidate, champion = (roster.look_up(store, name) for name in (first, second))
    if candidate.weights is None or candidate.entrant.strength != champion.entrant.strength:
        return None
    return tie_with_itself(request.terms.name, request.terms.seed or 0, first, second)


def play_match(context: Context, request: TournamentRequest) -> MatchResult:
    with request.open_session(context) as session:
        return Match(session.tournament).play(session)


def at_equal_time(context: Context, request: TournamentRequest) -> TournamentRequest:
    """Return the request with search budgets at which both entrants use equal CPU time.

    The budgets are measured once, and reused when the match is resumed.
    """
    names, stored = request.plan.entrants, tournaments.find(context.store, request.terms.name)
    if stored and stored.plan and stored.plan.equal_time_for == names:
        chosen = stored.plan.entrants
        context.emit(Notice(f"{stored.name!r} keeps its equal-time budgets: {chosen[0]} plays {chosen[1]}."))
    else:
        chosen = equalise(context, *names)
    return replace(request, plan=replace(request.plan, entrants=chosen, equal_time_for=names))


def _usual_name(store: Store, names: tuple[str, str], options: MatchOptions) -> str:
    """Return a match's default name, built from its entrants and settings, such as `gen2 v gen1 seed 7`.

    There is one exception. If `gen2 v gen1` was started without `--seed` and happened to draw seed 7, then `--seed 7`
    gives that stored match's name. The match is thus continued, and no new one is started.
    """
    name, unseeded = (_name_with_terms(store, names, options, seed) for seed in (options["seed"], None))
    stored = tournaments.find(store, unseeded)
    return unseeded if stored and stored.seed == options["seed"] and not tournaments.find(store, name) else name


def _name_with_terms(store: Store, names: tuple[str, str], options: MatchOptions, seed: int | None) -> str:
    terms = {
        f"seed {seed}": seed is not None,
        "played set-up": options["play_setup"],
        "balanced": options["openings"] == "balanced",
        "equal time": options["equal_time"],
    }
    name = " ".join([names[0], "v", names[1], *(term for term, applies in terms.items() if applies)])
    stored = tournaments.find(store, name)
    return f"{name} dealt" if options["openings"] == "dealt" and stored and stored.starts != Dealt() else name


def sprt_bounds(options: MatchOptions) -> SprtBounds | None:
    """Return the SPRT bounds that the options ask for, or None. Raise `UsageError` if the options conflict."""
    if options["sprt"] is None:
        if options["normalized"]:
            raise UsageError(f"{option('normalized', True)} requires {option('sprt')}")
        return None
    if options["target_error"]:
        raise UsageError(f"{option('sprt')} and {option('target_error')} are two ways to end a match; give only one")
    return check_bounds(SprtBounds(*options["sprt"], options["alpha"], options["beta"], options["normalized"]))
