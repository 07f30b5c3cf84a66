"""Options that several commands share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from arena import defaults
from players.search.settings import MAX_SIMULATIONS
from referee.errors import ArenaError
from referee.types import Reason

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from records.games import Filter
    from records.store import Mode, Store

F = TypeVar("F", bound=Callable[..., Any])


class Number(click.FloatRange):
    """click's range lets NaN through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


class Name(click.ParamType):  # type: ignore[type-arg]
    name = "name"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        from records.entrants import check_name

        try:
            return check_name(value)
        except ArenaError as error:
            self.fail(str(error), param, ctx)


class Whole(click.IntRange):
    """Its upper limit only guards the database and memory, so `--help` does not show it."""

    name = "n"

    def __init__(self, least: int = 0, most: int = 10**9) -> None:
        super().__init__(least, most)

    def _describe_range(self) -> str:
        return ""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = click.INT.convert(value, param, ctx)
        if not self.min <= number <= self.max:  # type: ignore[operator]
            self.fail(f"{number} is not from {self.min} to {self.max}.", param, ctx)
        return number


PATH = click.Path(path_type=Path, readable=False)
EXISTING = click.Path(exists=True, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
POSITIVE = Number(0, 1e6, min_open=True)
SEED = Whole(0, 2**63 - 1)
SIMS = Whole(0, MAX_SIMULATIONS)
PORT = Whole(1, 65535)


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


db = click.option(
    "--db", type=PATH, default="arena.db", envvar="ARENA_DB", help="The database.  [default: $ARENA_DB, or arena.db]"
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
style = click.option(
    "--format", "style", type=click.Choice(["table", "md", "csv", "json"]), default="table", help="How to print it."
)
device = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    show_default=True,
    help="Where networks run.",
)
workers = click.option("--workers", type=Whole(1, 1024), help="Player processes.  [default: the cores]")
turn_time = click.option(
    "--turn-time",
    type=POSITIVE,
    default=defaults.TURN_TIME,
    show_default=True,
    metavar="SECONDS",
    help="The clock of outside programs.",
)
play_setup = click.option("--play-setup", is_flag=True, help="Deal only the tiles; the players make the set-up.")
conditions = together(
    workers,
    device,
    click.option(
        "--stall-timeout",
        type=POSITIVE,
        default=defaults.STALL_TIMEOUT,
        show_default=True,
        metavar="SECONDS",
        help="Restart a process that makes no progress for this long.",
    ),
)
model = together(
    click.option(
        "--sims",
        type=SIMS,
        default=defaults.SIMS,
        help=f"Simulations for each decision; 0 plays the policy alone.  [default: {defaults.SIMS}]",
    ),
    click.option(
        "--precision",
        type=click.Choice(["fp32", "bf16"]),
        default="fp32",
        show_default=True,
        help="bf16 is faster on hardware that has it.",
    ),
    click.option("--gated", is_flag=True, help="The policy is multiplied by the `understanding` head."),
    click.option("--trust", is_flag=True, help="Allow TorchScript and torch.export files, which can run code."),
)
tournaments = click.option(
    "--tournament", "tournaments", multiple=True, metavar="NAME", help="Only this tournament. Repeatable."
)
filters = together(
    tournaments,
    click.option(
        "--player",
        "players",
        multiple=True,
        metavar="NAME",
        help="Only games of this entrant. Give two for their meetings.",
    ),
    click.option("--doctor", metavar="NAME", help="Only with this Doctor."),
    click.option("--plague", metavar="NAME", help="Only with this Plague."),
    click.option("--winner", type=click.Choice(["doctor", "plague", "draw"]), help="Only with this result."),
    click.option(
        "--reason",
        type=click.Choice([str(r) for r in Reason if r is not Reason.VOID]),
        help="Only games that ended so.",
    ),
)


def store(path: Path, mode: "Mode" = "read") -> "AbstractContextManager[Store]":
    from records.store import open_store

    return open_store(path, mode)


def conditions_from(given: dict[str, Any]) -> "RunOptions":
    from arena.execution.types import RunOptions

    return RunOptions(**{key: value for key, value in given.items() if value is not None})


def filter_from(given: dict[str, Any]) -> "Filter":
    from records.games import Filter

    return Filter(**given)


def show_listing(rows: list[dict[str, Any]], columns: dict[str, str], style: str, empty: str) -> None:
    """`columns` maps the keys that a table shows to their headers. JSON and CSV have every key."""
    from arena.cli.output import say, show_json
    from arena.cli.tables import show_table

    if style == "json":
        show_json(rows)
    elif not rows:
        say(empty)
    elif style == "csv":
        show_table(list(rows[0]), [list(row.values()) for row in rows], style)
    else:
        keys = [key for key in columns if any(row[key] is not None for row in rows)]
        show_table([columns[key] for key in keys], [[row[key] for key in keys] for row in rows], style)
