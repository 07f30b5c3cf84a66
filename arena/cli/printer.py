"""Printing a job's events as they come."""

import logging

from arena import events
from arena.cli.output import print_error, print_note, print_warning
from arena.text import listed, plural


class EventPrinter:
    """The event handler of every command. `errors` counts the inputs that were refused, for the exit status."""

    def __init__(self) -> None:
        self.errors = 0

    def __call__(self, event: events.Event) -> None:
        if isinstance(event, events.Notice):
            self.errors += event.level >= logging.ERROR
            {logging.ERROR: print_error, logging.WARNING: print_warning}.get(event.level, print_note)(event.text)
        elif isinstance(event, events.Fault):
            print_warning(event)
        elif isinstance(event, events.TournamentStarted):
            games = ("up to " if event.can_stop_early else "") + plural(event.games, "game")
            field = f"{len(event.entrants)} entrants: {listed(event.entrants)}"
            print_note(f"Playing {games} of {event.tournament!r}, among {field}.")
