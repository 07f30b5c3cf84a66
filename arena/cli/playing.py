"""The commands `rate`, `best`, `tournament`, `match` and `watch`."""

from typing import Annotated

from arena.base.events import Event
from arena.base.text import duration, listed, plural
from arena.cli.best_output import print_best
from arena.cli.calling import Call, command
from arena.cli.elo_output import print_ratings
from arena.cli.entrants import print_notes, print_registration
from arena.cli.match_output import print_match
from arena.cli.output import print_error, print_line, print_note
from arena.entrants.registration.events import Registered
from arena.facade import Arena
from arena.scheduler.best_result import BestResult
from arena.scheduler.events import NewcomersRated, TournamentStarted
from arena.scheduler.match_result import MatchResult
from arena.scheduler.options import PAIRS_CAP
from arena.scheduler.result import Estimate, TournamentResult
from players.option import Option
from referee.support import suggestions

_GATE_STATUS = {"better": 0, "not-better": 3, "undecided": 4}


@command(Arena.rate, main="error minutes dry-run run tag")
def rate(call: Call[TournamentResult | Estimate]) -> int:
    """Play games until the Elo ratings are precise, and show them.

    NAMES are the entrants to rate, and may be glob patterns. With none, every entrant that is not retired is rated. All
    stored games count, so after another `arena register` it plays only the games that the new entrant needs.

    With a time limit (--minutes), it rates evenly spaced checkpoints of every training run first, and plays extra games
    with any checkpoint that looks like a regression. `arena generations` then shows how Elo changes over each run.

    The exit status is 1 if a confidence interval stays wider than --error, unless that is because the time is up or the
    entrant wins or loses nearly every game.

    \b
    Examples:
      arena rate
      arena rate --dry-run
      arena rate --minutes 20
      arena rate gen23 gen24 --error 15
    """
    result = call.run()
    if isinstance(result, Estimate):
        return _print_estimate(result)
    print_note(_played(result) + ".")
    if result.played or result.reached:
        print_ratings(call.arena.elo())
    if call.options["minutes"] and not (result.reached or result.unreached or result.withdrawn):
        print_note(
            f"The time was up before every rating was within ±{call.options['error']:g}."
            f" {suggestions.command('generations')} shows each run's trend. To go on, run the same command again."
        )
    unfinished = [name for name, why in (result.unreached or {}).items() if not why.is_sweep]
    if unfinished and not result.withdrawn:
        print_error(
            f"{listed(unfinished, 6)} could not be rated to the requested precision, for the reason given above"
        )
        return 1
    return _status(result)


@command(Arena.best, main="tolerance minutes dry-run run tag")
def best(call: Call[BestResult | Estimate]) -> int:
    """Find the strongest checkpoint, without rating them all.

    NAMES are the contenders, and may be glob patterns. With none, all entrants that are not retired compete. New games
    go to the contenders that may still be the strongest, until the picked one is expected to be within --tolerance Elo
    of the true best. All stored games count, so running the command again continues where it stopped.

    \b
    Examples:
      arena best
      arena best --run lr0.01 --minutes 10
      arena best 'gen2*' --tolerance 5
    """
    result = call.run()
    if isinstance(result, Estimate):
        return _print_estimate(result)
    print_note(_played(result) + ".")
    print_best(result)
    if not (result.reached or result.withdrawn):
        tolerance = f"the tolerance of {call.options['tolerance']:g} Elo"
        if call.options["minutes"]:
            print_note(f"Time ran out with the expected loss above {tolerance}. Run the command again to go on.")
        else:
            print_error(
                f"the pick's expected loss is still above {tolerance}, although the top entrants have played each"
                f" other {2 * PAIRS_CAP:,} times; raise --tolerance"
            )
            return 1
    return _status(result)


@command(Arena.tournament, main="pairs name resume gauntlet target-error dry-run")
def tournament(call: Call[TournamentResult | Estimate]) -> int:
    """Play a round-robin tournament, skipping the games that it has already stored.

    NAMES are the entrants, and may be glob patterns. With none, every registered entrant that is not retired plays,
    along with the built-in players random and mcts-100.

    \b
    Examples:
      arena tournament gen0 gen1 random mcts-100 --pairs 50
      arena tournament --gauntlet gen24
      arena tournament --target-error 30
      arena tournament --resume --name league
    """
    has_started = False

    def on_event(event: Event) -> None:
        nonlocal has_started
        has_started |= isinstance(event, TournamentStarted)

    try:
        result = call.run(on_event=on_event)
    except KeyboardInterrupt as stop:
        if has_started:
            stop.add_note(f"The finished games are stored. To resume, run the same command, or: {_resuming(call)}")
        raise
    if isinstance(result, Estimate):
        return _print_estimate(result)
    if isinstance(result, MatchResult):
        print_note(_summary(result))
        print_match(result)
    elif isinstance(result, BestResult):
        print_note(_summary(result))
        print_best(result)
    else:
        print_line(f"{_summary(result)} {suggestions.command('elo')} shows the ratings.")
    return _status(result)


def _resuming(call: Call[TournamentResult | Estimate]) -> str:
    """Return the command line that resumes this tournament."""
    kept = {name: call.options[name] for name in ("name", "listen", "cluster", "curve") if call.options[name]}
    return suggestions.suggestion("tournament", resume=True, **kept)


@command(Arena.match, main="pairs sprt gate equal-time details dry-run")
def match(
    call: Call[MatchResult | Estimate],
    *,
    gate: Annotated[
        bool, Option("Set the exit status by the verdict: 0 for `better`, 3 for `not-better` and 4 for `undecided`.")
    ] = False,
    details: Annotated[
        bool,
        Option("Also print the plain and normalized Elo, the pair scores, the times, and each side's results."),
    ] = False,
) -> int:
    """Play a match to find out whether entrant A is stronger than B.

    \b
    Examples:
      arena match gen2 gen1 --pairs 200
      arena match gen2 gen1 --sprt 0 35 --gate && echo promote
      arena match gen2@100 starter --dry-run
    """
    result = call.run()
    if isinstance(result, Estimate):
        return _print_estimate(result)
    if result.total:
        print_note(_summary(result))
    print_match(result, details)
    return _status(result) or (_GATE_STATUS[result.verdict] if gate else 0)


@command(Arena.watch, main="class class-args inputs pattern error once tensorboard")
def watch(call: Call[object]) -> int:
    """Register and rate each checkpoint that appears in the folder DIR.

    The ratings are computed as by `arena rate`. It runs until Ctrl-C, unless you give --once.

    \b
    Examples:
      arena watch checkpoints/
      arena watch checkpoints/ --command 'python bot.py {path}'
    """
    withdrawn: list[str] = []

    def on_event(event: Event) -> None:
        print_registration(event)
        if isinstance(event, Registered):
            print_notes([event.registration])
        if isinstance(event, NewcomersRated):
            withdrawn.extend(event.result.withdrawn)
            if event.result.total:
                print_line()
                print_ratings(call.arena.elo())

    call.run(on_event=on_event)
    return int(bool(withdrawn))


def _print_estimate(estimate: Estimate) -> int:
    if estimate.games:
        print_line(f"This would play about {plural(estimate.games, 'game')}, in about {duration(estimate.seconds)}.")
    else:
        print_line("No games are needed.")
    return 0


def _played(result: TournamentResult) -> str:
    return (
        f"Played {plural(result.played, 'game')} in {duration(result.seconds)}" if result.played else "Played nothing"
    )


def _summary(result: TournamentResult) -> str:
    return f"{_played(result)}; {result.tournament!r} (seed {result.seed}) has {plural(result.total, 'game')}."


def _status(result: TournamentResult) -> int:
    """Return the exit status: 1 if an entrant was withdrawn, which is also printed as an error, and otherwise 0."""
    if result.withdrawn:
        print_error(f"not every game was played, as {listed(result.withdrawn)} had to be withdrawn")
    return int(bool(result.withdrawn))
