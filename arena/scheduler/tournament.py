"""`arena tournament`: turning its options into a request to play, with the settings, entrants and number of games."""

from collections.abc import Sequence
from dataclasses import replace

from arena.base.errors import UsageError
from arena.base.option_types import as_names
from arena.entrants.choosing import Choice
from arena.scheduler.kinds import KINDS, RoundRobin, ToTarget
from arena.scheduler.options import GAMES_EACH, PAIRS, PAIRS_CAP, TournamentOptions
from arena.scheduler.running import TournamentRequest
from arena.scheduler.terms import Terms, asked_starts
from records.db import tournaments
from records.db.database import Store
from records.db.tournaments import Plan
from referee.support.suggestions import option
from referee.types import Position


def tournament_request(
    store: Store, names: Sequence[str], setups: tuple[Position, ...] | None, options: TournamentOptions
) -> TournamentRequest:
    """Build the request for `tournament`. `setups` holds the starting positions read from the `--setups`
    files, if any.
    """
    starts = asked_starts(options["openings"], setups)
    terms = Terms(options["name"], options["seed"], starts, options["play_setup"], same_starts=options["same_openings"])
    choice, gauntlets, target = Choice.of(names, options), as_names(options["gauntlet"]), options["target_error"]
    if options["resume"]:
        if choice or gauntlets or options["pairs"] or target:
            raise UsageError(
                f"{option('resume', True)} repeats the tournament's last request, so it takes no entrants or amounts"
                " of play; leave them out"
            )
        return _as_last_asked(store, terms, options["turn_time"])
    entrants = choice.with_yardsticks(store)
    gauntlets = tuple(Choice(gauntlets).active(store)) if gauntlets else ()
    entrants += [name for name in dict.fromkeys(gauntlets) if name not in entrants]
    pairs = options["pairs"] or (PAIRS_CAP if target else _usual_pairs(store, terms.name, entrants))
    return TournamentRequest(
        ToTarget if target else RoundRobin, terms, Plan(tuple(entrants), pairs, gauntlets, target, options["turn_time"])
    )


def _usual_pairs(store: Store, name: str, entrants: list[str]) -> int:
    """Return the default game pairs for each pairing: enough for `GAMES_EACH` games per entrant, at most `PAIRS`.

    If a round-robin of the same entrants was started with more pairs, that number is kept, up to the same limit.
    """
    enough = max(1, round(GAMES_EACH / 2 / max(1, len(entrants) - 1)))
    stored = tournaments.find(store, name)
    if stored and stored.plan and stored.format == RoundRobin.name and set(stored.plan.entrants) == set(entrants):
        enough = max(enough, stored.plan.pairs)
    return min(enough, PAIRS)


def _as_last_asked(store: Store, terms: Terms, turn_time: float | None) -> TournamentRequest:
    """Build the request for `--resume` from the tournament's stored entrants and amount of play."""
    tournaments.id_of(store, terms.name)  # If there is none, this says which there are.
    stored = tournaments.find(store, terms.name)
    if stored is None or stored.format is None or stored.plan is None:
        remedy = f"give its entrants and {option('pairs')} once more"
        raise UsageError(f"{terms.name!r} has no stored entrants and length to resume; {remedy}")
    terms = replace(terms, play_setup=terms.play_setup or stored.play_setup, sprt=stored.sprt)
    return TournamentRequest(
        KINDS[stored.format], terms, replace(stored.plan, turn_time=turn_time or stored.plan.turn_time)
    )
