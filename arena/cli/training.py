"""`train`, `selfplay`, `runs` and `demo`."""

import os
import shlex
from functools import partial
from pathlib import Path
from typing import TypedDict, Unpack, get_args

import click

from arena import defaults, events
from arena.api import Arena
from arena.arguments import OPENINGS
from arena.cli import options
from arena.cli.elo_output import print_ratings
from arena.cli.output import print_json, print_line, print_note
from arena.cli.tables import print_table
from arena.text import duration, plural
from arena.training.comparison import RunSummary
from players.networks.layout import OwnEncoding
from players.training.config import TrainConfig

_USUAL = TrainConfig()
size_options = options.together(
    options.count("--blocks", f"Residual blocks.  [default: {_USUAL.blocks}]"),
    options.count("--channels", f"Channels in each.  [default: {_USUAL.channels}]"),
)


class _TrainFlags(options.RunFlags):
    """The options of `train`."""

    minutes: float | None
    generations: int | None
    name: str
    blocks: int | None
    channels: int | None
    init: str | None
    class_: str | None
    class_args: str | None
    data: tuple[Path, ...]
    play_setup: bool
    games: int | None
    pairs: int
    sims: int | None
    batch_size: int | None
    learning_rate: float | None
    encoding: OwnEncoding | None
    teacher: bool | None
    window: int | None
    seed: int | None
    tensorboard: Path | None
    openings: str | None


class _SelfPlayFlags(TypedDict):
    """The options of `selfplay`."""

    games: int
    out: Path
    sims: int | None
    seed: int | None
    openings: str | None
    workers: int | None
    device: str
    cluster: str | None


@click.command()
@options.amount("--minutes", "M", "Train until the run has had this long in all.  [default: 10]")
@options.count("--generations", "Train until the run has this many.")
@click.option(
    "--name",
    default="net",
    show_default=True,
    metavar="NAME",
    help="The run. Its generations are NAME-0, NAME-1 and so on.",
)
@size_options
@click.option(
    "--encoding",
    type=click.Choice(get_args(OwnEncoding)),
    help=f"A new network's inputs. planes-2 also scores each way to end the turn.  [default: {_USUAL.encoding}]",
)
@click.option("--init", metavar="NAME", help="Go on from this registered network.")
@options.network_class
@click.option(
    "--data", type=options.EXISTING, multiple=True, help="First learn from these .npz or .bin files. Repeatable."
)
@options.play_setup
@options.count("--games", "Games for each generation.  [default: 1000, or a share of --minutes]")
@options.count("--pairs", "Pairs against each opponent that rates a generation.", 10)
@click.option("--openings", type=click.Choice(OPENINGS), help="Where those rating games start.  [default: balanced]")
@options.count("--sims", f"Simulations in self-play.  [default: {_USUAL.sims}]")
@options.count("--batch-size", f"Samples in a step.  [default: {_USUAL.batch_size}]")
@options.amount("--learning-rate", "RATE", f"The rate at the start.  [default: {_USUAL.learning_rate}]")
@click.option(
    "--teacher/--no-teacher", default=None, help="Learn from alpha-beta's games too.  [default: unless --init is given]"
)
@options.count("--window", f"The most samples to replay.  [default: {_USUAL.window}]")
@options.count("--seed", "For the first weights and the set-ups.  [default: drawn, and stored]")
@click.option("--tensorboard", type=options.FOLDER, metavar="DIR", help="Write the loss curves there too.")
@options.run
@options.with_arena()
def train(arena: Arena, **flags: Unpack[_TrainFlags]) -> None:
    """Train a network, and rate each generation.

    The same command resumes a run that was stopped. To go further, raise --minutes or --generations.

    \b
    Examples:
      arena train --minutes 10
      arena train --name big --blocks 8 --channels 108 --generations 20
      arena train --name mine --class mynet:Net
      arena train --name tuned --init gen23 --data dataset.bin --minutes 30
    """
    if not arena.train(**flags, on_event=partial(_print_generation, arena)).added:
        print_note(f"The run {flags['name']!r} is that far already; raise --minutes or --generations to go further.")


def _print_generation(arena: Arena, event: events.Event) -> None:
    if isinstance(event, events.GenerationFinished):
        print_line(f"Registered {event.name}.")
        if event.tournament:
            print_line()
            print_ratings(arena.elo(tournament=event.tournament))
            print_line()


@click.command()
@click.argument("name")
@options.count("--games", "How many to play.", defaults.SELF_PLAY_GAMES)
@click.option("--out", type=options.FILE, required=True, help="A .npz file, or .bin for the reference's rows.")
@options.count("--sims", "Simulations for each decision.  [default: the entrant's own]")
@options.count("--seed", "Fixes the games.  [default: drawn]")
@click.option(
    "--openings",
    type=click.Choice(OPENINGS),
    help="Start from fresh even openings, or dealt set-ups.  [default: dealt]",
)
@options.count("--workers", "Threads that play.  [default: one for each core, or a few for each GPU]")
@options.device
@click.option("--cluster", metavar="ADDRESS", help="Play on this Dask cluster.")
@options.as_json
@options.with_arena()
def selfplay(arena: Arena, name: str, as_json: bool, **flags: Unpack[_SelfPlayFlags]) -> None:
    """Write an entrant's games against itself as training data.

    NAME is a network, mcts-N, alphabeta-N or expert. After Ctrl-C the file holds the games that were finished.

    \b
    Example:
      arena selfplay starter --games 1000 --openings balanced --out games.npz
    """
    data = arena.selfplay(name, **flags)
    if as_json:
        print_json(data)
    else:
        print_line(f"Wrote {plural(data.positions, 'position')} of {plural(data.games, 'game')} to {data.out}.")


@click.command()
@click.argument("names", nargs=-1)
@options.style
@options.with_arena()
def runs(arena: Arena, names: tuple[str, ...], style: str, as_json: bool) -> None:
    """Compare training runs side by side.

    \b
    Example:
      arena runs small big
    """
    found = arena.runs(*names)
    if as_json or style == "json":
        print_json(found)
    elif not found:
        print_note("There are no training runs; `arena train` starts one.")
    else:
        columns = [_run_column(run) for run in found]
        labels = dict.fromkeys(label for column in columns for label in column)
        rows = [[label, *(column.get(label) for column in columns)] for label in labels]
        print_table(["Run", *(run.name for run in found)], [row for row in rows if any(row[1:])], style)


def _run_column(run: RunSummary) -> dict[str, str | None]:
    column = {key.replace("_", " "): _setting(value) for key, value in run.settings.items()}
    column |= {key: f"{getattr(run, key):,}" for key in ("parameters", "generations", "games", "steps")}
    column["time"] = duration(run.seconds)
    for head, loss in run.losses.items():
        column[f"{head} loss, training"] = f"{loss.training:.3f}"
        column[f"{head} loss, held out"] = None if loss.held_out is None else f"{loss.held_out:.3f}"
    return column | {"Elo of the newest": f"{run.rating.elo:.0f} {run.rating.spread}" if run.rating else None}


def _setting(value: object) -> str | None:
    if isinstance(value, list):
        return ", ".join(value)
    return None if value is None or value is False else str(value)


@click.command()
@options.count("--generations", "How many to train.", defaults.DEMO_GENERATIONS)
@options.count("--games", "Games for the last; each before has a third as many.", defaults.DEMO_GAMES)
@options.count("--pairs", "Pairs for each pairing of the league.", defaults.DEMO_PAIRS)
@options.workers
@options.with_arena("arena-demo/arena.db")
def demo(arena: Arena, generations: int, games: int, pairs: int, workers: int | None) -> None:
    """Train a few small generations, and show their Elo table.

    It takes two minutes or so on two cores, and keeps to a database of its own.

    \b
    Example:
      arena demo
    """
    on_event = partial(_print_generation, arena)
    table = arena.demo(generations=generations, games=games, pairs=pairs, workers=workers, on_event=on_event)
    print_line()
    print_ratings(table)
    print_line()
    database = shlex.quote(os.path.relpath(arena.path))
    print_line(f"Next, follow the league, study its games and play in a browser: arena serve --db {database}")
