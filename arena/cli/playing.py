"""`tournament` and `match`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arena import defaults
from arena.cli import options
from arena.cli.output import complain, duration, plural, say, show, show_json
from arena.errors import UsageError

if TYPE_CHECKING:
    from arena.scheduler.session import Session
    from records.store import Store
    from referee.types import Position

_terms = options.together(
    click.option(
        "--pairs",
        type=options.Whole(1),
        help=f"Pairs of games for each pairing.  [default: {defaults.PAIRS}; where play can stop early,"
        f" a cap of {defaults.PAIRS_CAP}]",
    ),
    click.option(
        "--seed", type=options.SEED, help="Fixes the set-ups and all randomness.  [default: drawn, and stored]"
    ),
    click.option(
        "--setups", type=options.EXISTING, multiple=True, help="An SGF file or folder of set-ups or unfinished games."
    ),
    options.play_setup,
    click.option(
        "--target-error",
        type=options.POSITIVE,
        metavar="ELO",
        help="Play the most informative pairings until every 95% interval is within ±ELO.",
    ),
    options.conditions,
    options.turn_time,
    click.option("--listen", metavar="ENDPOINT", help=f"Where remote players join.  [default: {defaults.LISTEN}]"),
    click.option("--curve", is_flag=True, help="Require keys on loopback too, as on any other address."),
    click.option("--cluster", metavar="ADDRESS", help="Play on this Dask cluster."),
    options.as_json,
    options.db,
)


@click.command()
@click.argument("names", nargs=-1)
@click.option("--name", type=options.Name(), default="league", show_default=True, help="The tournament's name.")
@click.option("--gauntlet", metavar="NAME", help="Play only this entrant's pairings.")
@_terms
def tournament(names: tuple[str, ...], name: str, gauntlet: str | None, **given: Any) -> int:
    """Play a round-robin, or the games that it still lacks.

    With no NAMES: every registered entrant that is not retired, with random and mcts-100.

    \b
    Examples:
      arena tournament gen0 gen1 random mcts-100 --pairs 50
      arena tournament --gauntlet gen24
      arena tournament --target-error 30
    """
    from arena.entrants import roster
    from arena.scheduler.fixtures import TournamentSpec
    from arena.scheduler.formats import pairings_of, play_pairs, play_to_target
    from arena.scheduler.session import open_session

    pairs, target, as_json, curve = (given.pop(key) for key in ("pairs", "target_error", "as_json", "curve"))
    request = TournamentSpec(name, given.pop("seed"), _setups(given.pop("setups")), given.pop("play_setup"))
    with _store_for(given.pop("db"), names) as store:
        field = list(names or roster.default_field(store))
        field += [gauntlet] if gauntlet and gauntlet not in field else []
        with open_session(store, request, field, options.conditions_from(given), curve) as session:
            pairings, extra = pairings_of(field, gauntlet), {}
            if target is None:
                play_pairs(session, pairings, pairs or defaults.PAIRS)
            else:
                extra["reached"] = play_to_target(session, pairings, target, pairs or defaults.PAIRS_CAP)
        if as_json:
            show_json(_summary(session) | extra)
        else:
            show(_summary_line(session) + " `arena elo` shows the ratings.")
    return _status(session)


@click.command()
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@click.option(
    "--sprt",
    type=(float, float),
    metavar="ELO0 ELO1",
    help="Stop once a sequential test decides between these two differences.",
)
@click.option("--alpha", type=float, default=0.05, show_default=True, help="The test's rate of a false `better`.")
@click.option("--beta", type=float, default=0.05, show_default=True, help="Its rate of a false `not-better`.")
@click.option("--gate", is_flag=True, help="Exit with 0 for `better`, 3 for `not-better` and 4 for `undecided`.")
@click.option("--name", type=options.Name(), help="The match's name.  [default: from A, B and --seed]")
@_terms
def match(
    first: str,
    second: str,
    sprt: tuple[float, float] | None,
    alpha: float,
    beta: float,
    gate: bool,
    name: str | None,
    **given: Any,
) -> int:
    """Find out whether A is better than B.

    \b
    Examples:
      arena match gen2 gen1 --pairs 200
      arena match gen2 gen1 --sprt 0 35 --gate && echo promote
    """
    from arena.cli.match_output import GATE_STATUS, match_json, show_match
    from arena.ratings.sprt import check_bounds
    from arena.scheduler.fixtures import TournamentSpec
    from arena.scheduler.match import match_name, play_match
    from arena.scheduler.session import open_session
    from records.tournaments import SprtBounds

    pairs, target, as_json, curve = (given.pop(key) for key in ("pairs", "target_error", "as_json", "curve"))
    if sprt and target:
        raise UsageError("--sprt and --target-error are two ways to stop; give one")
    seed, play_setup = given.pop("seed"), given.pop("play_setup")
    bounds = check_bounds(SprtBounds(*sprt, alpha, beta)) if sprt else None
    name = name or match_name(first, second, seed, play_setup)
    request = TournamentSpec(name, seed, _setups(given.pop("setups")), play_setup, bounds, is_match=True)
    with _store_for(given.pop("db"), (first, second)) as store:
        with open_session(store, request, [first, second], options.conditions_from(given), curve) as session:
            result = play_match(session, pairs, target)
        if as_json:
            show_json(_summary(session) | match_json(result))
        else:
            say(_summary_line(session))
            show_match(result)
    return _status(session) or (GATE_STATUS[result.verdict] if gate else 0)


@contextmanager
def _store_for(db: Path, names: tuple[str, ...]) -> Iterator["Store"]:
    """A mistyped name or --db leaves no empty database behind."""
    from arena.entrants import roster

    if not db.exists():
        roster.resolve_all(None, names)
    with options.store(db, "create") as store:
        yield store


def _setups(paths: tuple[Path, ...]) -> "tuple[Position, ...] | None":
    from arena.games.sgf_files import read_setups

    return read_setups(paths) if paths else None


def _summary(session: "Session") -> dict[str, Any]:
    tournament = session.tournament
    counts = {"played": session.played, "total": session.total, "seconds": round(session.seconds, 3)}
    return {"tournament": tournament.name, "seed": tournament.seed, **counts, "withdrawn": session.withdrawn}


def _summary_line(session: "Session") -> str:
    played = (
        f"Played {plural(session.played, 'game')} in {duration(session.seconds)}"
        if session.played
        else "Played nothing"
    )
    return (
        f"{played}; {session.tournament.name!r} (seed {session.tournament.seed}) has {plural(session.total, 'game')}."
    )


def _status(session: "Session") -> int:
    if session.withdrawn:
        complain(f"not every game was played, as {' and '.join(session.withdrawn)} had to be withdrawn")
    return int(bool(session.withdrawn))
