"""`play` and `show`."""

import sys

import click
from rich.console import Console

from arena import defaults, terminal
from arena.api import Arena
from arena.cli import options
from arena.cli.output import print_line
from arena.errors import UsageError
from arena.games.analysis import Analysis
from arena.text import describe_record
from records import write_sgf


def is_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


@click.command()
@click.argument("opponent", default="starter")
@click.option(
    "--side", type=click.Choice(["doctor", "plague"]), help="Your side.  [default: as in a loaded game, or doctor]"
)
@click.option("--load", metavar="FILE|ID", help="Go on from an SGF file, or from a stored game.")
@click.option("--name", metavar="NAME", help="Your name in the records.  [default: your login]")
@click.option("--friend", metavar="NAME", help="Play a second person, of this name, at the same keyboard.")
@click.option(
    "--mode",
    type=click.Choice(["cursor", "pick"]),
    default="cursor",
    show_default=True,
    help="How you choose; `m` switches.",
)
@options.count("--seed", "Fixes the tiles and the opponent's randomness.")
@options.with_arena()
def play(
    arena: Arena,
    opponent: str,
    side: str | None,
    load: str | None,
    name: str | None,
    friend: str | None,
    mode: str,
    seed: int | None,
) -> None:
    """Play a game in the terminal.

    OPPONENT is any entrant, by default starter, or `human` for a second person. Quitting saves the game.

    \b
    Examples:
      arena play
      arena play mcts-1000 --side plague
      arena play --friend Mei --load game.sgf
    """
    if not is_terminal():
        raise UsageError("`arena play` needs a terminal")
    source = options.game_source(load) if load else None
    while True:
        with arena.play(opponent, side=side, load=source, name=name, friend=friend, seed=seed) as game:
            (app := terminal.GameApp(game, mode)).run()
        if game.outcome:
            print_line(f"Game over: {game.outcome}. `arena show {game.id}` steps through it.")
        else:
            print_line(f"Saved as game {game.id}. To go on, add `--load {game.id}` to the same command.")
        if not app.wants_rematch:
            return
        side, source = game.side.other, None


@click.command()
@click.argument("source", metavar="ID|FILE")
@click.option("--final", is_flag=True, help="Only print the final position, even in a terminal.")
@click.option("--sgf", is_flag=True, help="Print the record instead.")
@click.option("--analyse", "--analyze", "analyse", is_flag=True, help="Analyse it first, and show that too.")
@options.analyst
@options.encoding
@options.with_arena()
def show(arena: Arena, source: str, final: bool, sgf: bool, analyse: bool, with_: str, encoding: str | None) -> None:
    """Print a game's final position, or step through it in a terminal.

    \b
    Examples:
      arena show 17
      arena show 17 --analyse
      arena show old_games/a.sgf.0
    """
    record = arena.show(options.game_source(source), encoding=encoding)
    if sgf:
        print(write_sgf(record), end="")
        return
    analysis = arena.analyse(record, with_=with_) if analyse or with_ != defaults.ANALYST else None
    assert analysis is None or isinstance(analysis, Analysis)
    if is_terminal() and not final:
        terminal.ReplayApp(record, analysis).run()
    print_line(describe_record(record))
    Console(soft_wrap=True).print(terminal.picture(record.game().view(), legend=True))
    if analysis:
        print_line()
        print_line(analysis.summary)
