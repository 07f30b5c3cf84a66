"""The commands `play` and `show`, which draw the board in the terminal."""

import sys
from contextlib import AbstractContextManager
from typing import Annotated, Literal

from rich.console import Console

from arena import games, human, terminal
from arena.base.errors import UsageError
from arena.base.option_types import Trust
from arena.base.text import describe_record
from arena.cli.calling import Call, command
from arena.cli.output import print_line
from arena.facade import Arena
from arena.games.options import ANALYST, Analyst
from players.option import Option
from records import Record, write_sgf
from referee.support import suggestions


def is_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


@command(Arena.play, has_json=False)
def play(
    call: "Call[AbstractContextManager[human.HumanGame]]",
    *,
    mode: Annotated[
        Literal["cursor", "pick"],
        Option("Input mode: move a free cursor, or pick among the legal choices. The `m` key switches."),
    ] = "cursor",
) -> None:
    """Play a game in the terminal.

    OPPONENT is any entrant (by default the built-in network starter), or `human` for a second person. The game is saved
    after every turn.

    \b
    Examples:
      arena play
      arena play mcts-1000 --side plague
      arena play --friend Mei --load game.sgf
    """
    if not is_terminal():
        raise UsageError("`arena play` needs a terminal")
    for_a_rematch: dict[str, object] = {}
    while True:
        with call.run(**for_a_rematch) as game:
            (app := terminal.GameApp(game, mode)).run()
        if game.id is None:
            print_line("Nothing is stored, as you made no move.")
        elif game.outcome:
            print_line(f"Game over: {game.outcome}. {suggestions.command('show', game.id)} steps through it.")
        else:
            print_line(f"Saved as game {game.id}. {suggestions.command('play', load=game.id)} resumes it.")
        if not app.wants_rematch:
            return
        for_a_rematch = {"side": game.side.other, "load": game.borrowed_start, "name": game.names[game.side]}
        for_a_rematch["friend" if len(game.people) > 1 else "opponent"] = game.names[game.side.other]


@command(Arena.show, has_json=False)
def show(
    call: Call[Record],
    *,
    final: Annotated[bool, Option("Only print the final position, even in a terminal.")] = False,
    sgf: Annotated[bool, Option("Print the game's SGF record instead of the board.")] = False,
    analyse: Annotated[bool, Option("Analyse the game, and show the analysis too.", other_flag="--analyze")] = False,
    with_: Analyst = ANALYST,
    trust: Trust = False,
) -> None:
    """Print a game's final position, or step through the game in a terminal.

    ID is a stored game's id, and FILE is an SGF file.

    \b
    Examples:
      arena show 17
      arena show 17 --analyse
      arena show old_games/a.sgf.0
    """
    record = call.run()
    if sgf:
        print(write_sgf(record), end="")
        return
    analysis = call.arena.analyse(record, with_=with_, trust=trust) if analyse or with_ != ANALYST else None
    assert analysis is None or isinstance(analysis, games.Analysis)
    if is_terminal() and not final:
        terminal.ReplayApp(record, analysis).run()
    print_line(describe_record(record))
    Console(soft_wrap=True).print(terminal.picture(record.game().view(), legend=True))
    if analysis:
        print_line()
        print_line(analysis.summary)
