"""Making a command of one of `Arena`'s methods: its flags, its events, its JSON and its exit status."""

import inspect
import io
from collections.abc import Callable, Collection
from contextlib import nullcontext, redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import click

from arena.base.events import Event
from arena.cli.flags import click_parameters, declared_parameters
from arena.cli.output import debug_option, print_json
from arena.cli.printer import EventPrinter
from arena.facade import Arena
from arena.terminal.progress import ProgressBar
from referee.support.suggestions import DEFAULT_DATABASE, for_command_line

R = TypeVar("R")
Renderer = Callable[..., int | None]


@dataclass
class Call(Generic[R]):
    """A method of `Arena` with what the command line gave it, ready to run.

    Attributes:
        options: The arguments and flags, by the method's names for them.
        result: What the last `run` returned, which is what `--json` prints.
    """

    arena: Arena
    options: dict[str, Any]
    method: Callable[..., R]
    parameters: list[inspect.Parameter]
    result: Any = None

    def run(self, **changes: object) -> R:
        self.result = result = _invoke(self.method, self.parameters, self.options | changes)
        return result


def _invoke(function: Callable[..., R], parameters: list[inspect.Parameter], values: dict[str, Any]) -> R:
    """Call a function with values that are all given by name, as click gives them."""
    keywords, arguments = dict(values), []
    for parameter in parameters:
        if parameter.kind is parameter.VAR_POSITIONAL:
            arguments += keywords.pop(parameter.name)
        elif parameter.kind is not parameter.KEYWORD_ONLY:
            arguments.append(keywords.pop(parameter.name))
    return function(*arguments, **keywords)


def command(
    method: Callable[..., object],
    *,
    name: str | None = None,
    group: click.Group | None = None,
    without: Collection[str] = (),
    has_json: bool = True,
    default_db: str = DEFAULT_DATABASE,
) -> Callable[[Renderer], click.Command]:
    """Make a command of a function that runs a `Call` of `method` and prints its result.

    The command has the method's options, less those in `without`, and any that the function declares for itself. Its
    help is the function's docstring. With `--json`, the result's JSON takes the place of all that the function prints
    to standard output. The exit status is what the function returns, or else 1 if any input was refused.
    """

    def decorate(render: Renderer) -> click.Command:
        own_parameters = declared_parameters(render)

        def run(db: Path | None, as_json: bool = False, **options: Any) -> int:
            own = {parameter.name: options.pop(parameter.name) for parameter in own_parameters}
            as_json = as_json or own.get("format") == "json"
            if as_json and "format" in own:
                own["format"] = "json"
            if db is None:
                (db := Path(default_db)).parent.mkdir(exist_ok=True)
            printer = EventPrinter()
            with (
                for_command_line(db),
                ProgressBar() as bar,
                redirect_stdout(io.StringIO()) if as_json else nullcontext(),
            ):

                def on_event(event: Event) -> None:
                    bar(event)
                    printer(event)

                arena = Arena(db, on_event=on_event)
                owner = getattr(arena, group.name or "") if group else arena
                call = Call(arena, options, partial(method, owner), declared_parameters(method))
                status = _invoke(partial(render, call), own_parameters, own)
            if as_json and call.result is not None:
                print_json(call.result)
            return status or int(printer.errors > 0)

        parameters = [*click_parameters(method, without), *click_parameters(render)]
        if has_json:
            parameters.append(click.Option(["--json", "as_json"], is_flag=True, help="Print JSON."))
        db_help = f"The database.  [default: $ARENA_DB, or {default_db}]"
        db_type = click.Path(path_type=Path, readable=False)
        parameters.append(click.Option(["--db"], type=db_type, envvar="ARENA_DB", help=db_help))
        made = debug_option(
            click.Command(name or render.__name__, callback=run, params=parameters, help=render.__doc__)
        )
        if group:
            group.add_command(made)
        return made

    return decorate
