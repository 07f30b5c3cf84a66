"""Options that several commands share, each group with the keywords that it passes on to `Arena`."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypedDict, TypeVar, get_args

import click

from arena import arguments, defaults
from arena.api import Arena
from arena.cli.output import debug_option
from arena.cli.printer import EventPrinter
from arena.cli.progress import ProgressBar
from arena.events import Event
from players.networks.layout import PolicyForm, ValueFor, ValueForm
from players.networks.options import OutputKeywords

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)
EXISTING = click.Path(exists=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def count(flag: str, text: str, default: int | None = None) -> Callable[[F], F]:
    """A whole number. `Arena` checks its range."""
    return click.option(flag, type=int, default=default, show_default=True, metavar="N", help=text)


def amount(flag: str, unit: str, text: str, default: float | None = None) -> Callable[[F], F]:
    return click.option(flag, type=float, default=default, show_default=True, metavar=unit, help=text)


def with_arena(default_db: str = "arena.db") -> Callable[[Callable[..., int | None]], Callable[..., int]]:
    """Add `--db` and `--debug`, and pass the command an `Arena` whose events are printed.

    The exit status is the command's own, or else 1 if any input was refused.
    """

    def decorate(command: Callable[..., int | None]) -> Callable[..., int]:
        @click.option(
            "--db", type=PATH, envvar="ARENA_DB", help=f"The database.  [default: $ARENA_DB, or {default_db}]"
        )
        @debug_option
        @functools.wraps(command)
        def run(db: Path | None, **parameters: object) -> int:
            if db is None:
                (db := Path(default_db)).parent.mkdir(exist_ok=True)
            printer = EventPrinter()
            with ProgressBar() as bar:

                def on_event(event: Event) -> None:
                    bar(event)
                    printer(event)

                return command(Arena(db, on_event=on_event), **parameters) or int(printer.errors > 0)

        return run

    return decorate


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
style = together(
    click.option(
        "--format", "style", type=click.Choice(["table", "md", "csv", "json"]), default="table", help="How to print it."
    ),
    as_json,
)
device = click.option(
    "--device", default="auto", show_default=True, metavar="auto|cpu|cuda|cuda:N", help="Where networks run."
)
workers = count("--workers", "Player processes.  [default: one for each core, or a few for each GPU]")
encoding = click.option("--encoding", metavar="NAME", help="Read SGF in this encoding, whatever it declares.")
network_key = click.option("--key", metavar="NAME", help="Which network to take from a file that holds several.")
network_class = together(
    click.option("--class", "class_", metavar="MODULE:NAME", help="Your own network's class; or FILE.py:NAME."),
    click.option("--class-args", metavar="JSON", help="""Its arguments, such as '{"width": 64}'."""),
)
openings = click.option(
    "--openings",
    type=click.Choice(arguments.OPENINGS),
    help="Start from the book of even openings, which suits strong players, or from dealt set-ups.  [default: dealt]",
)
play_setup = click.option("--play-setup", is_flag=True, help="Deal only the tiles; the players make the set-up.")
tag = click.option("--tag", multiple=True, metavar="TAG", help="Only entrants with this tag. Repeatable.")
tournament = click.option("--tournament", multiple=True, metavar="NAME", help="Only this tournament. Repeatable.")


class RunFlags(TypedDict):
    """What `run` passes."""

    workers: int | None
    device: str
    stall_timeout: float


run = together(
    workers,
    device,
    amount(
        "--stall-timeout", "SECONDS", "Restart a process that makes no progress for this long.", defaults.STALL_TIMEOUT
    ),
)


class ModelFlags(OutputKeywords):
    """What `model` passes."""

    sims: int
    precision: str
    gated: bool | None
    trust: bool


model = together(
    count("--sims", "Simulations for each decision; 0 plays the policy alone.", defaults.SIMS),
    click.option(
        "--precision",
        type=click.Choice(arguments.PRECISIONS),
        default="fp32",
        show_default=True,
        help="int8 is faster on any CPU, and bf16 on hardware that has it.",
    ),
    click.option(
        "--gated/--no-gated", default=None, help="Whether the policy is multiplied by the `understanding` head."
    ),
    click.option("--policy", metavar="OUTPUT", help="The output that is the policy: a name, an index, or none."),
    click.option("--value", metavar="OUTPUT", help="The output that is the value: a name, an index, or none."),
    click.option("--policy-form", type=click.Choice(get_args(PolicyForm)), help="What the policy's numbers are."),
    click.option(
        "--value-form",
        type=click.Choice(get_args(ValueForm)),
        help="The value is from −1 to 1, from 0 to 1, win/draw/loss or win/loss/draw.",
    ),
    click.option("--value-for", type=click.Choice(get_args(ValueFor)), help="The side for which a high value is good."),
    click.option(
        "--trust", is_flag=True, help="Allow whole saved modules, TorchScript and torch.export, which can run code."
    ),
)


class FilterFlags(TypedDict):
    """What `filters` passes."""

    tournament: tuple[str, ...]
    player: tuple[str, ...]
    doctor: str | None
    plague: str | None
    winner: str | None
    reason: str | None
    won_by: str | None
    lost_by: str | None


filters = together(
    tournament,
    click.option(
        "--player", multiple=True, metavar="NAME", help="Only games of this entrant. Give two for their meetings."
    ),
    click.option("--doctor", metavar="NAME", help="Only with this Doctor."),
    click.option("--plague", metavar="NAME", help="Only with this Plague."),
    click.option("--winner", type=click.Choice(arguments.WINNERS), help="Only with this result."),
    click.option("--reason", type=click.Choice(arguments.REASONS), help="Only games that ended so."),
    click.option("--won-by", metavar="NAME", help="Only games that this entrant won."),
    click.option("--lost-by", metavar="NAME", help="Only games that this entrant lost."),
)


analyst = click.option(
    "--with",
    "with_",
    default=defaults.ANALYST,
    show_default=True,
    metavar="NAME",
    help="Who judges the positions: expert, a network, alphabeta-N or mcts-N.",
)


def game_source(text: str) -> int | Path:
    """A stored game's id, unless a file has that name."""
    return int(text[:20]) if text.isascii() and text.isdigit() and not Path(text).is_file() else Path(text)
