"""The `@command` decorator, which builds a click command from a method of `Arena`."""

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
from arena.cli.commands import SectionedCommand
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
    """A method of `Arena` together with the arguments parsed from the command line, ready to be run.

    Attributes:
        arena: The `Arena` for the command's database.
        options: The parsed arguments and flags, keyed by the method's parameter names.
        method: The method, bound to its object.
        parameters: The method's parameters, without `self`.
        result: The return value of the last `run`. `--json` prints this.
    """

    arena: Arena
    options: dict[str, Any]
    method: Callable[..., R]
    parameters: list[inspect.Parameter]
    result: Any = None

    def run(self, **changes: object) -> R:
        """Call the method with `options`, overridden by `changes`. Keep its return value in `result`, and return it."""
        self.result = result = _invoke(self.method, self.parameters, self.options | changes)
        return result


def _invoke(function: Callable[..., R], parameters: list[inspect.Parameter], values: dict[str, Any]) -> R:
    """Call a function with arguments that are keyed by parameter name, as click supplies them.

    Only keyword-only parameters are passed by name. The others, including `*args`, are passed by position.
    """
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
    main: str = "",
    without: Collection[str] = (),
    has_json: bool = True,
    default_db: str = DEFAULT_DATABASE,
) -> Callable[[Renderer], click.Command]:
    """Return a decorator that turns a function into a click command for a method of `Arena`.

    The decorated function receives a `Call` of `method`, runs it, and prints the result. Its docstring is the command's
    help, and its own further parameters become extra arguments and flags. With `--json`, its standard output is
    replaced by the result's JSON. If it returns a non-zero value, that is the exit status. Otherwise the status is 1 if
    any input was rejected, and 0 if not.

    Args:
        method: The unbound method, whose parameters become the command's arguments and flags.
        name: The command's name. The default is the decorated function's name.
        group: The group to add the command to. Its name is the attribute of `Arena` that has the method.
        main: The flags that most people need, without dashes and separated by spaces. `--help` lists them first.
        without: Parameters of `method` to leave off the command line.
        has_json: Whether the command has `--json`.
        default_db: The database to use if neither `--db` nor `$ARENA_DB` is set.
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
            parameters.append(click.Option(["--json", "as_json"], is_flag=True, help="Print the result as JSON."))
        db_help = f"Database file.  [default: $ARENA_DB, or {default_db}]"
        db_type = click.Path(path_type=Path, readable=False)
        parameters.append(click.Option(["--db"], type=db_type, envvar="ARENA_DB", help=db_help))
        made = debug_option(
            SectionedCommand(
                main.split(), name=name or render.__name__, callback=run, params=parameters, help=render.__doc__
            )
        )
        if group:
            group.add_command(made)
        return made

    return decorate
