"""The event handler that prints a command's notices, reports of failed games, and tournament announcements."""

import logging

from arena.base.events import Event, Notice
from arena.base.text import listed, plural
from arena.cli.output import print_error, print_note, print_warning
from arena.execution.events import Fault
from arena.scheduler.events import TournamentStarted


class EventPrinter:
    """The event handler that every command uses.

    Attributes:
        errors: The number of error notices so far, each for a rejected input. Any makes the exit status 1.
    """

    def __init__(self) -> None:
        self.errors = 0

    def __call__(self, event: Event) -> None:
        if isinstance(event, Notice):
            self._print_notice(event)
        elif isinstance(event, Fault):
            print_warning(event)
        elif isinstance(event, TournamentStarted):
            print_note(_announcement(event))

    def _print_notice(self, notice: Notice) -> None:
        if notice.level >= logging.ERROR:
            self.errors += 1
            print_error(notice.text)
        elif notice.level >= logging.WARNING:
            print_warning(notice.text)
        else:
            print_note(notice.text)


def _announcement(event: TournamentStarted) -> str:
    games = f"{plural(event.games, 'game')} of {event.tournament!r}"
    field = f"{plural(len(event.entrants), 'entrant')}: {listed(event.entrants)}"
    if event.is_estimate:
        return f"Playing about {games}, to {event.purpose} {field}."
    return f"Playing {'up to ' if event.can_stop_early else ''}{games}, among {field}."
