"""`tournament`, `match` and `watch`."""

import shlex
from pathlib import Path
from typing import Unpack

import click

from arena import defaults, events
from arena.api import Arena
from arena.cli import options
from arena.cli.elo_output import print_ratings
from arena.cli.entrants import print_registration
from arena.cli.match_output import print_match
from arena.cli.output import print_error, print_json, print_line, print_note
from arena.scheduler.match_result import MatchResult
from arena.scheduler.result import TournamentResult
from arena.text import duration, listed, plural

_GATE_STATUS = {"better": 0, "not-better": 3, "undecided": 4}


class _PlayFlags(options.RunFlags):
    """What `_play_options` passes."""

    pairs: int | None
    seed: int | None
    openings: str | None
    setups: tuple[Path, ...]
    play_setup: bool
    target_error: float | None
    turn_time: float | None
    listen: str | None
    curve: bool
    cluster: str | None


_play_options = options.together(
    options.count(
        "--pairs",
        f"Pairs of games for each pairing.  [default: {defaults.PAIRS};"
        f" where play can stop early, a cap of {defaults.PAIRS_CAP}]",
    ),
    options.count("--seed", "Fixes the set-ups and all randomness.  [default: drawn, and stored]"),
    click.option(
        "--setups", type=options.EXISTING, multiple=True, help="An SGF file or folder of set-ups or unfinished games."
    ),
    options.openings,
    options.play_setup,
    options.amount(
        "--target-error", "ELO", "Play the most informative pairings until every 95% interval is within ±ELO."
    ),
    options.run,
    options.amount("--turn-time", "SECONDS", f"The clock of outside programs.  [default: {defaults.TURN_TIME:g}]"),
    click.option("--listen", metavar="ENDPOINT", help=f"Where remote players join.  [default: {defaults.LISTEN}]"),
    click.option("--curve", is_flag=True, help="Require keys on loopback too, as on any other address."),
    click.option("--cluster", metavar="ADDRESS", help="Play on this Dask cluster."),
    options.as_json,
)
_name = click.option("--name", default="league", show_default=True, metavar="NAME", help="The tournament's name.")


@click.command()
@click.argument("names", nargs=-1)
@_name
@options.tag
@click.option("--gauntlet", multiple=True, metavar="NAME", help="Play only this entrant's pairings. Repeatable.")
@click.option("--resume", is_flag=True, help="Play exactly what was last asked of this tournament.")
@_play_options
@options.with_arena()
def tournament(
    arena: Arena,
    names: tuple[str, ...],
    name: str,
    tag: tuple[str, ...],
    gauntlet: tuple[str, ...],
    resume: bool,
    as_json: bool,
    **flags: Unpack[_PlayFlags],
) -> int:
    """Play a round-robin, or the games that it still lacks.

    With no NAMES: every registered entrant that is not retired, with random and mcts-100.

    \b
    Examples:
      arena tournament gen0 gen1 random mcts-100 --pairs 50
      arena tournament --gauntlet gen24
      arena tournament --target-error 30
      arena tournament --resume --name league
    """
    started: list[events.Event] = []

    def on_event(event: events.Event) -> None:
        if isinstance(event, events.TournamentStarted):
            started.append(event)

    try:
        result = arena.tournament(
            *names, name=name, tag=tag, gauntlet=gauntlet, resume=resume, **flags, on_event=on_event
        )
    except KeyboardInterrupt as stop:
        if started:
            stop.add_note(
                f"What was finished is stored. Run the same command to go on, or: {_resume(arena, name, flags)}"
            )
        raise
    if as_json:
        print_json(result)
    elif isinstance(result, MatchResult):
        print_note(_summary(result))
        print_match(result)
    else:
        print_line(f"{_summary(result)} `arena elo` shows the ratings.")
    return _status(result)


def _resume(arena: Arena, name: str, flags: _PlayFlags) -> str:
    where = {
        "--listen": flags["listen"],
        "--cluster": flags["cluster"],
        "--db": None if arena.path == Arena().path else arena.path,
    }
    extras = [word for flag, value in where.items() if value for word in (flag, str(value))] + ["--curve"] * flags[
        "curve"
    ]
    return shlex.join(["arena", "tournament", "--resume", "--name", name, *extras])


@click.command()
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@click.option(
    "--sprt",
    type=(float, float),
    metavar="ELO0 ELO1",
    help="Stop once a sequential test decides between these two differences.",
)
@options.amount("--alpha", "RATE", "The test's rate of a false `better`.", 0.05)
@options.amount("--beta", "RATE", "Its rate of a false `not-better`.", 0.05)
@click.option("--normalized", is_flag=True, help="The bounds of --sprt are in normalized Elo.")
@click.option("--equal-time", is_flag=True, help="Time both once, and change B's budget to take as long as A.")
@click.option("--gate", is_flag=True, help="Exit with 0 for `better`, 3 for `not-better` and 4 for `undecided`.")
@click.option("--name", metavar="NAME", help="The match's name.  [default: from A, B and --seed]")
@_play_options
@options.with_arena()
def match(
    arena: Arena,
    first: str,
    second: str,
    sprt: tuple[float, float] | None,
    alpha: float,
    beta: float,
    normalized: bool,
    equal_time: bool,
    gate: bool,
    name: str | None,
    as_json: bool,
    **flags: Unpack[_PlayFlags],
) -> int:
    """Find out whether A is better than B.

    \b
    Examples:
      arena match gen2 gen1 --pairs 200
      arena match gen2 gen1 --sprt 0 35 --gate && echo promote
      arena match gen2@100 starter --openings balanced
    """
    result = arena.match(
        first,
        second,
        sprt=sprt,
        alpha=alpha,
        beta=beta,
        normalized=normalized,
        equal_time=equal_time,
        name=name,
        **flags,
    )
    if as_json:
        print_json(result)
    else:
        print_note(_summary(result))
        print_match(result)
    return _status(result) or (_GATE_STATUS[result.verdict] if gate else 0)


class _WatchFlags(options.ModelFlags, options.RunFlags):
    """The options of `watch`."""

    name: str
    pairs: int
    seed: int | None
    openings: str | None
    interval: float
    once: bool
    key: str | None
    class_: str | None
    class_args: str | None


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@_name
@options.count("--pairs", "Pairs of games for each pairing.", defaults.PAIRS)
@options.count("--seed", "The tournament's seed.")
@options.openings
@options.amount("--interval", "SECONDS", "How often to look.", 1.0)
@click.option("--once", is_flag=True, help="Deal with what is there, then exit.")
@options.model
@options.network_key
@options.network_class
@options.run
@options.with_arena()
def watch(arena: Arena, folder: Path, **flags: Unpack[_WatchFlags]) -> int:
    """Register and rate each checkpoint that appears in DIR.

    Each plays the registered networks that are not retired, random and mcts-100.

    \b
    Example:
      arena watch checkpoints/ --pairs 20
    """
    withdrawn: list[str] = []

    def on_event(event: events.Event) -> None:
        if isinstance(event, events.Registered):
            print_registration(event.registration)
        elif isinstance(event, events.NewcomersRated):
            withdrawn.extend(event.result.withdrawn)
            if event.result.total:
                print_line()
                print_ratings(arena.elo(tournament=event.result.tournament))

    arena.watch(folder, **flags, on_event=on_event)
    return int(bool(withdrawn))


def _summary(result: TournamentResult) -> str:
    played = (
        f"Played {plural(result.played, 'game')} in {duration(result.seconds)}" if result.played else "Played nothing"
    )
    return f"{played}; {result.tournament!r} (seed {result.seed}) has {plural(result.total, 'game')}."


def _status(result: TournamentResult) -> int:
    if result.withdrawn:
        print_error(f"not every game was played, as {listed(result.withdrawn)} had to be withdrawn")
    return int(bool(result.withdrawn))
