"""Helpers for printing. Results go to standard output, and notes, warnings and errors go to standard error."""

import json
import logging
import sys
from collections.abc import Sequence

import click

from arena.base.results import Result
from records.files.writing import printable


def print_line(text: object = "") -> None:
    print(printable(text))


def print_json(result: Result | Sequence[Result]) -> None:
    value = result.to_dict() if isinstance(result, Result) else [item.to_dict() for item in result]
    print(json.dumps(value, indent=2, allow_nan=False))


def print_note(text: object) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def print_warning(text: object) -> None:
    print_note(f"Warning: {text}")


def print_error(text: object) -> None:
    print_note(f"Error: {text}")


class _DebugHandler(logging.Handler):
    """A logging handler that prints only DEBUG records. Records at higher levels are already printed as events."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.DEBUG:
            for line in self.format(record).splitlines():
                print_note(line)


_DEBUG_HANDLER = _DebugHandler()


def _set_debugging(context: click.Context, _option: click.Parameter, is_on: bool) -> None:
    """Handle `--debug`. Its absence on a subcommand does not cancel a `--debug` given before the subcommand."""
    logger = logging.getLogger("arena")
    if is_on:
        logger.addHandler(_DEBUG_HANDLER)
        logger.setLevel(logging.DEBUG)
    elif context.parent is None:
        logger.removeHandler(_DEBUG_HANDLER)


debug_option = click.option(
    "--debug",
    is_flag=True,
    expose_value=False,
    callback=_set_debugging,
    help="Show tracebacks, including those of the worker and referee processes.",
)
