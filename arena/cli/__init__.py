"""The command line. A command parses, calls and prints, and imports what it needs only when it runs."""

import os
import sys
from typing import Any, NoReturn

import click

from arena.cli import bench, entrants, external, games, people, playing, ratings, setups, training, watching
from arena.cli.output import complain, say
from arena.errors import UsageError
from referee.errors import ArenaError, one_line
from referee.runtime.compiler import before_compiling
from referee.runtime.memory import tune_memory

_SECTIONS = {
    "Start here": [training.demo, entrants.register, playing.tournament, ratings.elo, playing.match],
    "Entrants": [entrants.players, entrants.retire, watching.watch, training.train, training.runs],
    "Games": [games.games, people.show, games.export, games.import_, games.verify, ratings.report, people.play],
    "Other programs and machines": [external.check, external.join, external.keys, external.gateway],
    "Tools": [setups.setups, bench.bench],
}
_RESUMABLE = ("demo", "gateway", "import", "match", "register", "tournament", "train", "watch")


class _Arena(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{command.name:10}", command.get_short_help_str(66)) for command in commands])


@click.group(
    cls=_Arena,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="pathogen-arena", prog_name="Pathogen Arena")
def arena() -> None:
    """Tournaments, Elo ratings and training for the board game Pathogen.

    \b
    Example:
      arena register model.pt --name gen1 --generation 1
      arena tournament gen1 random mcts-100 --pairs 50
      arena elo
    """


def main(arguments: list[str] | None = None) -> NoReturn:
    """Every failure ends as one line: with status 2 for a wrong call, 1 for any other, and 130 for Ctrl-C."""
    status: Any = 1
    tune_memory()
    before_compiling[:] = [lambda: say("Compiling, once. It takes a few seconds.")]
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        status = arena.main(arguments, "arena", standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        status = 0
    except click.UsageError as error:
        complain(
            " ".join(error.format_message().split())
            + (f" (see `{error.ctx.command_path} --help`)" if error.ctx else "")
        )
        status = 2
    except (click.Abort, KeyboardInterrupt):
        goes_on = next(iter(arguments or sys.argv[1:]), None) in _RESUMABLE
        say("Stopped." + " What was finished is stored; run the same command again to go on." * goes_on)
        status = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ArenaError, OSError, MemoryError) as error:
        complain(one_line(error))
        status = 2 if isinstance(error, UsageError) else 1
    sys.exit(status if isinstance(status, int) else 0)
