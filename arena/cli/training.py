"""`train`, `runs` and `demo`."""

from pathlib import Path
from typing import Any

import click

from arena.cli import options
from arena.cli.output import say, show, show_json
from arena.errors import UsageError
from players.training.config import TrainConfig

_USUAL = TrainConfig()
size = options.together(
    click.option("--blocks", type=options.Whole(1, 64), help=f"Residual blocks.  [default: {_USUAL.blocks}]"),
    click.option("--channels", type=options.Whole(4, 512), help=f"Channels in each.  [default: {_USUAL.channels}]"),
)


@click.command()
@click.option(
    "--minutes", type=options.POSITIVE, help="Train until the run has had this long in all.  [default: 10]", metavar="M"
)
@click.option("--generations", type=options.Whole(1), help="Train until the run has this many.")
@click.option(
    "--name",
    type=options.Name(),
    default="net",
    show_default=True,
    help="The run. Its generations are NAME-0, NAME-1 and so on.",
)
@size
@click.option("--init", metavar="NAME", help="Go on from this registered network.")
@click.option(
    "--data", type=options.EXISTING, multiple=True, help="First learn from the reference's dataset files. Repeatable."
)
@options.play_setup
@click.option(
    "--games", type=options.Whole(1), help="Games for each generation.  [default: 1000, or a share of --minutes]"
)
@click.option(
    "--pairs",
    type=options.Whole(),
    default=10,
    help="Pairs against each opponent that rates a generation.  [default: 10]",
)
@click.option("--sims", type=options.Whole(2, 10_000), help=f"Simulations in self-play.  [default: {_USUAL.sims}]")
@click.option("--batch-size", type=options.Whole(2, 65_536), help=f"Samples in a step.  [default: {_USUAL.batch_size}]")
@click.option(
    "--learning-rate", type=options.POSITIVE, help=f"AdamW's, at the start.  [default: {_USUAL.learning_rate}]"
)
@click.option(
    "--window", type=options.Whole(1000, 10**8), help=f"The most samples to replay.  [default: {_USUAL.window}]"
)
@click.option("--seed", type=options.SEED, help="For the first weights and the set-ups.  [default: drawn, and stored]")
@click.option("--tensorboard", type=options.FOLDER, metavar="DIR", help="Write the loss curves there too.")
@options.conditions
@options.db
def train(
    minutes: float | None,
    generations: int | None,
    name: str,
    games: int | None,
    pairs: int,
    tensorboard: Path | None,
    db: Path,
    **given: Any,
) -> None:
    """Train generations by self-play, and rate each.

    The same command resumes a run that was stopped. To go further, raise --minutes or --generations.

    \b
    Examples:
      arena train --minutes 10
      arena train --name big --blocks 8 --channels 108 --generations 20
      arena train --name tuned --init gen23 --data dataset.bin --minutes 30
    """
    from arena.training.loop import Budget, train_run

    conditions = options.conditions_from({key: given.pop(key) for key in ("workers", "device", "stall_timeout")})
    given["data"] = tuple(str(path.resolve()) for path in given["data"]) or None
    choices = {key: value for key, value in given.items() if value is not None and value is not False}
    budget = Budget(minutes or (None if generations else 10), generations, games, pairs)
    with options.store(db, "create") as store:
        if not train_run(store, name, choices, budget, conditions, tensorboard):
            say(f"The run {name!r} is that far already; raise --minutes or --generations to go further.")


@click.command()
@click.argument("names", nargs=-1)
@options.style
@options.as_json
@options.db
def runs(names: tuple[str, ...], style: str, as_json: bool, db: Path) -> None:
    """Compare training runs side by side.

    \b
    Example:
      arena runs small big
    """
    from arena.training.comparison import show_runs, summaries
    from records.runs import every_run

    with options.store(db) as store:
        known = {run.name: run for run in every_run(store)}
        if missing := [name for name in names if name not in known]:
            raise UsageError(f"no training run is named {missing[0]!r}; `arena runs` shows them all")
        found = summaries(store, [known[name] for name in names or known])
    if as_json or style == "json":
        show_json(found)
    elif found:
        show_runs(found, style)
    else:
        say("There are no training runs; `arena train` starts one.")


@click.command()
@click.option(
    "--db", type=options.PATH, envvar="ARENA_DB", help="The database.  [default: $ARENA_DB, or arena-demo/arena.db]"
)
@click.option("--generations", type=options.Whole(2, 50), default=4, help="How many to train.  [default: 4]")
@click.option(
    "--games",
    type=options.Whole(1),
    default=400,
    help="Games for the last; each before has a fifth as many.  [default: 400]",
)
@click.option("--pairs", type=options.Whole(1), default=10, help="Pairs for each pairing of the league.  [default: 10]")
@options.workers
def demo(db: Path | None, generations: int, games: int, pairs: int, workers: int | None) -> None:
    """Train a few small generations, and show their Elo table.

    It takes about two minutes on two cores, and keeps to a database of its own.

    \b
    Example:
      arena demo
    """
    import shlex

    from arena.training.demo import run_demo

    if db is None:
        db = Path("arena-demo", "arena.db")
        db.parent.mkdir(exist_ok=True)
    with options.store(db, "create") as store:
        run_demo(store, generations, games, pairs, options.conditions_from({"workers": workers, "device": "cpu"}))
    show()
    show(f"Next, try `arena report report.html --db {shlex.quote(str(db))}`, or `arena play`.")
