"""The entry point of the `arena` program. It runs a command, and reports any failure as one line and an exit status."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import click

from arena.base.errors import UsageError
from arena.cli.commands import LazyCommands, SectionedGroup
from arena.cli.output import debug_option, print_error, print_note
from referee.support.compile_cache import before_compiling
from referee.support.errors import ArenaError, one_line
from referee.support.memory import tune_memory
from referee.support.suggestions import for_command_line

_RESUMABLE = ("demo", "gateway", "import", "match", "rate", "register", "tournament", "train", "watch")

logger = logging.getLogger(__name__)


@click.group(
    cls=SectionedGroup,
    commands=LazyCommands(),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="pathogen-arena", prog_name="Pathogen Arena")
@debug_option
def arena() -> None:
    """Find out whether each generation of your Pathogen network is really better.

    \b
    Example:
      arena register checkpoints/
      arena rate
      arena generations
    """


class Terminated(KeyboardInterrupt):
    """Raised on SIGTERM or SIGHUP. It unwinds the stack like Ctrl-C, so results are stored and the database
    is closed.
    """

    def __init__(self, number: int) -> None:
        self.number = number


def main(arguments: list[str] | None = None) -> NoReturn:
    """Run the command line and exit.

    The exit status is 2 for invalid arguments, 1 for any other failure, and 128 plus the signal's number if a signal
    stopped the command.

    Args:
        arguments: The command-line arguments. The default is `sys.argv[1:]`.
    """
    arguments = sys.argv[1:] if arguments is None else arguments
    tune_memory()
    _prepare_streams()
    before_compiling[:] = [
        lambda: print_note("Compiling code for this machine. This happens once, and takes a few seconds.")
    ]
    try:
        with for_command_line(), _stopping_like_ctrl_c():
            status = _run(arguments)
    finally:
        before_compiling.clear()
    sys.exit(status)


def _run(arguments: list[str]) -> int:
    """Run the command, print any error as one line, and return the exit status."""
    try:
        status = arena.main(arguments, "arena", standalone_mode=False)
        sys.stdout.flush()
        return status if isinstance(status, int) else 0
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return 0
    except click.UsageError as error:
        hint = f" (see `{error.ctx.command_path} --help`)" if error.ctx else ""
        print_error(" ".join(error.format_message().split()) + hint)
        return 2
    except (click.Abort, KeyboardInterrupt) as error:
        return _report_stop(error.__cause__ or error, next((word for word in arguments if word[:1] != "-"), ""))
    except BrokenPipeError:
        _discard(sys.stdout.fileno())
        return 1
    except (ArenaError, OSError, MemoryError) as error:
        error.__suppress_context__ = False  # Let --debug show the underlying exception too.
        logger.debug("the command failed", exc_info=error)
        print_error(one_line(error))
        return 2 if isinstance(error, UsageError) else 1


def _report_stop(stop: BaseException, command: str) -> int:
    """Print that the command was interrupted, and return the exit status.

    Any notes that the command attached to the exception replace the standard advice on how to resume.
    """
    advice = ["The finished work is stored; run the same command again to resume."] if command in _RESUMABLE else []
    print_note(" ".join(["Stopped.", *getattr(stop, "__notes__", advice)]))
    return 128 + (stop.number if isinstance(stop, Terminated) else signal.SIGINT)


@contextmanager
def _stopping_like_ctrl_c() -> Iterator[None]:
    """Make SIGTERM and SIGHUP raise `Terminated` within the block.

    A signal that is already handled or ignored, as SIGHUP is under `nohup`, is left as it is.
    """
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [n for n in (signal.SIGTERM, signal.SIGHUP) if is_main and signal.getsignal(n) is signal.SIG_DFL]

    def stop(number: int, _frame: object) -> None:
        for each in numbers:  # A closing terminal sends two signals, and the second must not interrupt the clean-up.
            signal.signal(each, signal.SIG_IGN)
        for descriptor in (1, 2):
            try:
                os.write(descriptor, b"")
            except OSError:  # The terminal has been closed.
                _discard(descriptor)
        raise Terminated(number)

    for number in numbers:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _prepare_streams() -> None:
    """Reopen any closed standard stream on /dev/null, and make stdout line-buffered and tolerant of any character."""
    for name, descriptor in (("stdin", 0), ("stdout", 1), ("stderr", 2)):
        if getattr(sys, name) is None:  # The stream is closed, so the next opened file would get its descriptor.
            _discard(descriptor)
            setattr(sys, name, os.fdopen(descriptor, "w" if descriptor else "r"))
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace", line_buffering=True)


def _discard(descriptor: int) -> None:
    """Redirect a file descriptor to /dev/null."""
    os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
