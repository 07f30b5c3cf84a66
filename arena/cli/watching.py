"""`watch`."""

import time
from pathlib import Path
from typing import Any

import click

from arena import defaults
from arena.cli import options
from arena.cli.entrants import register_or_complain
from arena.cli.output import say


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--name", type=options.Name(), default="league", show_default=True, help="The tournament's name.")
@click.option(
    "--pairs",
    type=options.Whole(1),
    default=defaults.PAIRS,
    help=f"Pairs of games for each pairing.  [default: {defaults.PAIRS}]",
)
@click.option("--seed", type=options.SEED, help="The tournament's seed.")
@click.option(
    "--interval", type=options.POSITIVE, default=1.0, show_default=True, metavar="SECONDS", help="How often to look."
)
@click.option("--once", is_flag=True, help="Deal with what is there, then exit.")
@options.model
@options.conditions
@options.db
def watch(
    folder: Path, name: str, pairs: int, seed: int | None, interval: float, once: bool, db: Path, **given: Any
) -> int:
    """Register and rate each checkpoint that appears in DIR.

    Each plays the registered networks that are not retired, random and mcts-100.

    \b
    Example:
      arena watch checkpoints/ --pairs 20
    """
    from arena.entrants.registering import RegisterOptions
    from arena.scheduler.fixtures import TournamentSpec
    from arena.scheduler.watching import Watcher, rate_newcomers

    wishes = RegisterOptions(**{key: given.pop(key) for key in ("sims", "precision", "gated", "trust")})
    watcher, failed = Watcher(folder), False
    with options.store(db, "create") as store:
        say(f"Watching {folder}." + " Ctrl-C stops." * (not once))
        while True:
            found = [register_or_complain(store, path, wishes) for path in watcher.settled(time.monotonic())]
            failed |= None in found
            if names := [item.entrant.name for item in found if item and not item.entrant.retired]:
                failed |= not rate_newcomers(
                    store, TournamentSpec(name, seed), names, pairs, options.conditions_from(given)
                )
            if once and not watcher.is_waiting:
                return int(failed)
            time.sleep(interval)
