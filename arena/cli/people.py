"""`play` and `show`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from arena.cli import options
from arena.cli.output import show as show_line
from arena.errors import UsageError
from referee.types import Side

if TYPE_CHECKING:
    from records import Record


def _record(source: str, db: Path) -> "Record":
    """A stored game by its id, or the first record of a file."""
    from arena.cli.output import say
    from arena.games.sgf_files import all_records
    from records import games, read_sgf

    if source.isascii() and source.isdigit() and not Path(source).is_file():
        with options.store(db) as store:
            return read_sgf(games.get(store, min(int(source[:20]), 2**63 - 1)).sgf)[0]
    first, *others = all_records([Path(source)])
    if others:
        say(f"Taking the first of the {len(others) + 1} games in {source}.")
    return first.record


@click.command()
@click.argument("opponent", default="starter")
@click.option(
    "--side", type=click.Choice(["doctor", "plague"]), help="Your side.  [default: as in a loaded game, or doctor]"
)
@click.option("--load", metavar="FILE|ID", help="Go on from an SGF file, or from a stored game.")
@click.option("--name", type=options.Name(), help="Your name in the records.  [default: your login]")
@click.option("--friend", type=options.Name(), help="Play a second person, of this name, at the same keyboard.")
@click.option(
    "--mode",
    type=click.Choice(["cursor", "pick"]),
    default="cursor",
    show_default=True,
    help="How you choose; `m` switches.",
)
@click.option("--seed", type=options.SEED, help="Fixes the tiles and the opponent's randomness.")
@options.db
def play(
    opponent: str,
    side: str | None,
    load: str | None,
    name: str | None,
    friend: str | None,
    mode: str,
    seed: int | None,
    db: Path,
) -> None:
    """Play a game in the terminal.

    OPPONENT is any entrant, by default starter, or `human` for a second person. Quitting saves the game.

    \b
    Examples:
      arena play
      arena play mcts-1000 --side plague
      arena play --friend Mei --load game.sgf
    """
    from arena.human.game import play_in_terminal, seats_for

    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("`arena play` needs a terminal")
    record = _record(load, db) if load else None
    with options.store(db, "create") as store:
        seats = seats_for(store, opponent, Side(side) if side else None, name, friend, record)
        show_line(play_in_terminal(store, seats, record, mode, seed))


@click.command()
@click.argument("source", metavar="ID|FILE")
@click.option("--final", is_flag=True, help="Only print the final position, even in a terminal.")
@click.option("--sgf", is_flag=True, help="Print the record instead.")
@options.db
def show(source: str, final: bool, sgf: bool, db: Path) -> None:
    """Print a game's final position, or step through it in a terminal.

    \b
    Examples:
      arena show 17
      arena show old_games/a.sgf.0
    """
    from arena.terminal.board import describe_record, picture
    from records import write_sgf

    record = _record(source, db)
    if sgf:
        print(write_sgf(record), end="")
        return
    if sys.stdin.isatty() and sys.stdout.isatty() and not final:
        from arena.terminal.replay import ReplayApp

        ReplayApp(record).run()
    from rich.console import Console

    show_line(describe_record(record))
    Console(soft_wrap=True).print(picture(record.game().view(), legend=True))
