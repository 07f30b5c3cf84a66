"""`setups generate`, `openings`, `evaluate`, `train` and `predict`."""

from pathlib import Path
from typing import TypedDict, Unpack

import click

from arena import defaults, setups as setup_jobs
from arena.api import Arena
from arena.cli import options
from arena.cli.output import print_json, print_line, print_note
from arena.cli.tables import Cell, print_results
from arena.cli.training import size_options
from arena.text import listed, percent, plural

_threads = options.count("--workers", "Cores to use.  [default: all]")


@click.group()
def setups() -> None:
    """Make set-ups, and find out which are fair.

    \b
    Example:
      arena setups generate --count 100 --seed 1 --balanced --out fair/
      arena tournament --name fair --setups fair/
    """


class _GenerateFlags(TypedDict):
    """The options of `setups generate`."""

    count: int
    seed: int | None
    out: Path
    balanced: bool
    tolerance: float
    playouts: int
    model: Path | None
    workers: int | None


@setups.command()
@options.count("--count", "How many.", 100)
@options.count("--seed", "A tournament with this seed has the same set-ups.  [default: drawn]")
@click.option("--out", type=options.FOLDER, required=True, metavar="DIR", help="Gets one SGF file for each.")
@click.option(
    "--balanced", is_flag=True, help="Keep only set-ups that Doctor wins about half the time, under random play."
)
@options.amount("--tolerance", "POINTS", "How far from 50% is balanced.", 2.0)
@options.count("--playouts", "To judge each by.", 10_000)
@click.option("--model", type=options.EXISTING_FILE, help="Judge by this predictor instead of by playouts.")
@_threads
@options.with_arena()
def generate(arena: Arena, **flags: Unpack[_GenerateFlags]) -> None:
    """Write random set-ups as SGF files.

    \b
    Example:
      arena setups generate --count 1000 --seed 1 --out setups/
    """
    result = arena.setups.generate(**flags)
    basis = f", within {flags['tolerance']:g} points of 50% by {flags['model'] or 'random play'}," * flags["balanced"]
    print_line(f"Wrote {plural(result.count, 'set-up')} of seed {result.seed}{basis} to {result.out}.")


class _OpeningsFlags(TypedDict):
    """The options of `setups openings`."""

    player: tuple[str, ...]
    out: Path
    count: int
    games: int
    tolerance: float
    seed: int | None
    workers: int | None
    device: str


@setups.command()
@click.option(
    "--player", required=True, multiple=True, metavar="NAME", help="Make them even for this entrant. Repeatable."
)
@click.option("--out", type=options.FILE, default="openings.sgf", show_default=True, help="The book's file.")
@options.count("--count", "How many openings.", 200)
@options.count("--games", "Games that each player first plays against itself.", 600)
@options.amount("--tolerance", "POINTS", "How far from 50% Doctor's predicted chance may be.", 5.0)
@options.count("--seed", "For the set-ups and the games.  [default: drawn]")
@_threads
@options.device
@options.as_json
@options.with_arena()
def openings(arena: Arena, as_json: bool, **flags: Unpack[_OpeningsFlags]) -> None:
    """Make a book of openings that are even at an entrant's strength.

    \b
    Example:
      arena setups openings --player gen5 --out gen5.sgf
      arena match gen6 gen5 --setups gen5.sgf
    """
    book = arena.setups.openings(**flags)
    if as_json:
        print_json(book)
    else:
        print_line(f"Wrote {plural(book.openings, 'opening')} for {listed(book.players)} to {book.out}.")


class _EvaluateFlags(TypedDict):
    """The options of `setups evaluate`."""

    playouts: int | None
    player: str | None
    seed: int
    out: Path | None
    workers: int | None
    device: str


@setups.command()
@click.argument("paths", nargs=-1, required=True, type=options.EXISTING)
@click.option(
    "--playouts",
    "--games",
    "playouts",
    type=int,
    metavar="N",
    help="Games on each set-up.  [default: 10000, or 100 with --player]",
)
@click.option("--player", metavar="NAME", help="This entrant plays both sides, instead of random playouts.")
@options.count("--seed", "For the games' randomness.", 0)
@click.option("--out", type=options.FILE, help="Write the results as a CSV dataset for `arena setups train`.")
@_threads
@options.device
@options.style
@options.with_arena()
def evaluate(arena: Arena, paths: tuple[Path, ...], style: str, as_json: bool, **flags: Unpack[_EvaluateFlags]) -> None:
    """Measure Doctor's win rate and the game length on each set-up.

    \b
    Examples:
      arena setups evaluate setups/ --out labels.csv
      arena setups evaluate setups/ --player mcts-1000 --games 50
    """
    results = arena.setups.evaluate(*paths, **flags)
    print_results(results, _evaluation_columns, "json" if as_json else style)
    mean = sum(result.doctor_win_rate for result in results) / len(results)
    print_note(f"With {results[0].player} playing both sides, Doctor wins {percent(mean)} over these set-ups.")


def _evaluation_columns(result: "setup_jobs.SetupEvaluation") -> dict[str, Cell]:
    return {
        "Set-up": result.file,
        "Doctor wins": percent(result.doctor_win_rate),
        "95% low": percent(result.low),
        "high": percent(result.high),
        "Mean turns": f"{result.mean_turns:.1f}",
        "Games": result.games,
    }


class _TrainFlags(TypedDict):
    """The options of `setups train`."""

    minutes: float
    out: Path
    blocks: int | None
    channels: int | None
    seed: int
    workers: int | None
    device: str


@setups.command()
@click.argument("datasets", nargs=-1, type=options.EXISTING_FILE)
@options.amount("--minutes", "M", "For labelling and learning together.", 10.0)
@click.option("--out", type=options.FILE, default=defaults.PREDICTOR, show_default=True, help="The predictor's file.")
@size_options
@options.count("--seed", "For the first weights and the set-ups.", 0)
@_threads
@options.device
@options.as_json
@options.with_arena()
def train(arena: Arena, datasets: tuple[Path, ...], as_json: bool, **flags: Unpack[_TrainFlags]) -> None:
    """Train a network to predict Doctor's win rate from the set-up.

    DATASETS come from `arena setups evaluate --out`. With none, it labels set-ups by random playouts itself.

    \b
    Example:
      arena setups train --minutes 10
    """
    quality = arena.setups.train(*datasets, **flags)
    if as_json:
        print_json(quality)
        return
    print_line(f"Wrote {flags['out']}, for play by {quality.player}, from {plural(quality.setups, 'set-up')}.")
    print_line(f"Root mean square error on {quality.held_out:,} held-out set-ups, in points of win rate:")
    errors = {
        "the network": quality.error,
        "always guessing the mean": quality.mean_error,
        "the labels' own noise": quality.noise,
    }
    for what, error in errors.items():
        print_line(f"  {100 * error:5.2f}  {what}")
    print_line(f"It explains {percent(quality.explained)} of the variance.")


@setups.command()
@click.argument("paths", nargs=-1, required=True, type=options.EXISTING)
@click.option(
    "--model",
    type=options.EXISTING_FILE,
    default=defaults.PREDICTOR,
    show_default=True,
    help="The file from `arena setups train`.",
)
@options.style
@options.with_arena()
def predict(arena: Arena, paths: tuple[Path, ...], model: Path, style: str, as_json: bool) -> None:
    """Predict Doctor's win rate on each set-up.

    \b
    Example:
      arena setups predict setups/ --model setups.safetensors
    """
    print_results(
        arena.setups.predict(*paths, model=model),
        lambda row: {"Set-up": row.file, "Doctor wins": percent(row.doctor_win_rate), "When played by": row.player},
        "json" if as_json else style,
    )
