"""`arena watch`: registering a folder's checkpoints as they arrive, and rating them."""

import contextvars
import logging
import queue
import sqlite3
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from arena.base import tensorboard
from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.events import Event, Notice
from arena.base.parameters import only
from arena.base.text import listed, plural
from arena.entrants import roster
from arena.entrants.options import CheckpointOptions, LineageOptions, RegisterOptions
from arena.entrants.registration.folders import register_each, with_latest_names
from arena.entrants.registration.networks import check_options
from arena.entrants.registration.result import Registration
from arena.entrants.registration.watcher import Watcher
from arena.scheduler.events import NewcomersRated
from arena.scheduler.formats import RatingFormat, RoundRobin
from arena.scheduler.options import LEAGUE, RATINGS, WatchOptions
from arena.scheduler.rate import rating_plan, run_and_draw
from arena.scheduler.result import TournamentResult
from arena.scheduler.running import TournamentRequest
from arena.scheduler.terms import Terms, asked_starts, find_matching
from players.agents.builtins import YARDSTICKS
from records.db import tournaments
from records.db.database import Store, open_store
from records.db.tournaments import Plan
from referee.support.errors import ArenaError
from referee.support.suggestions import command


class _Intake:
    """Registers the checkpoints that the watcher offers. One thread uses it at a time.

    Attributes:
        registrations: All so far.
        arrived: The identities of the entrants that have arrived since this set was last emptied.
    """

    def __init__(self, folder: Path, options: RegisterOptions) -> None:
        self.watcher, self._options = Watcher(folder, options["pattern"]), options
        self.registrations: list[Registration] = []
        self.arrived: set[str] = set()

    def take_in(self, context: Context) -> None:
        """Look at the folder once. A file that fails for a cause that may pass is tried again later."""
        files, to_retry = self.watcher.settled(time.monotonic()), set[Path]()
        for path in self.watcher.missed:
            context.emit(Notice(f"{path} was deleted or renamed before it could be registered.", logging.WARNING))
        try:
            if new := register_each(context, files, self._options, to_retry):
                self.registrations = with_latest_names([*self.registrations, *new])
                names = {registration.name for registration in new}
                self.arrived |= {each.identity for each in roster.registered(context.store) if each.name in names}
        except sqlite3.OperationalError as error:
            context.emit(
                Notice(
                    f"{plural(len(files), 'file')} could not be stored ({error}), and will be tried again",
                    logging.ERROR,
                )
            )
            to_retry.update(files)
        for file in to_retry:
            self.watcher.retry(file, time.monotonic())

    @contextmanager
    def in_background(self, context: Context, interval: float) -> Iterator[Context]:
        """Go on taking in checkpoints during the block, since a trainer may delete one before the block ends.

        Yields:
            A context for the block. Its `emit` also passes on the other thread's events, so that the user's handlers
            run in the caller's thread only.
        """
        events, stop = queue.SimpleQueue[Event](), threading.Event()

        def take_in_until_stopped() -> None:
            with open_store(context.store.path, "write") as store:
                while not stop.wait(interval):
                    self.take_in(Context(store, events.put, context.settings))

        def pass_on() -> None:
            while not events.empty():
                context.emit(events.get())

        def emit(event: Event) -> None:
            pass_on()
            context.emit(event)

        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(contextvars.copy_context().run, take_in_until_stopped)
            try:
                yield replace(context, emit=emit)
            finally:
                stop.set()
        pass_on()
        running.result()


def watch_folder(context: Context, folder: Path, options: WatchOptions) -> list[Registration]:
    """Register and rate each checkpoint as it arrives. Whatever goes wrong with one is reported, and ends nothing."""
    store, emit = context.store, context.emit
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    terms = _terms(store, options)
    register = only(
        RegisterOptions,
        {**only(CheckpointOptions, options), **only(LineageOptions, options), "pattern": options["pattern"]},
    )
    check_options(register)
    if options["tensorboard"]:
        tensorboard.check_installed()
    find_matching(store, RoundRobin, terms)  # Raises now, before any checkpoint arrives, if the terms conflict.
    import_module("players.networks.network")  # It takes seconds, in which a checkpoint could come and go.
    emit(Notice(f"Watching {folder}." if options["once"] else f"Watching {folder}. Ctrl-C stops."))
    intake, unrated = _Intake(folder, register), set[str]()
    while True:
        intake.take_in(context)
        if intake.arrived:
            unrated, intake.arrived = unrated | intake.arrived, set()
            with intake.in_background(context, options["interval"]) as rating_context:
                try:
                    result = _rate(rating_context, unrated, terms, options)
                    unrated = set()
                except ArenaError as error:  # They are tried again with the next to arrive.
                    result = None
                    emit(Notice(f"{listed(_active(store, unrated))} could not be rated: {error}", logging.ERROR))
            if result:
                emit(NewcomersRated(result))
        store.check_in_place()
        if options["once"] and not intake.watcher.is_waiting and not intake.arrived:
            if unrated:
                raise ArenaError(f"{listed(_active(store, unrated))} could not be rated; {command('rate')} tries again")
            return intake.registrations
        time.sleep(0 if intake.arrived else options["interval"])


def _terms(store: Store, options: WatchOptions) -> Terms:
    """The terms of the tournament that gets the games, which is usually the league.

    A league that gives every pairing the same starting positions would need more games for the same error, so games
    played to an error then go to `rate`'s tournament instead.
    """
    league = tournaments.find(store, LEAGUE)
    is_wasteful = league and league.same_starts and not options["pairs"] and not options["same_openings"]
    name = options["name"] or (RATINGS if is_wasteful else LEAGUE)
    return Terms(name, options["seed"], asked_starts(options["openings"]), same_starts=options["same_openings"])


def _rate(context: Context, identities: set[str], terms: Terms, options: WatchOptions) -> TournamentResult | None:
    store = context.store
    # Entrants may be renamed or removed while another run is waited for, so their names are looked up after it.
    with store.exclusive(tournaments.lock_name(terms.name), wait=True):
        newcomers = _active(store, identities)
    if not newcomers:
        return None
    if pairs := options["pairs"]:
        field = roster.active_hosted(store)
        request = TournamentRequest(RoundRobin, terms, Plan((*field, *YARDSTICKS), pairs, tuple(newcomers)))
    else:
        request = TournamentRequest(RatingFormat, terms, rating_plan(store, newcomers, options["error"]))
    return run_and_draw(context, request, options)


def _active(store: Store, identities: set[str]) -> list[str]:
    return [each.name for each in roster.registered(store) if each.identity in identities and not each.retired]
