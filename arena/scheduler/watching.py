"""`arena watch`: registering a folder's checkpoints as they appear, and rating them."""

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
from arena.entrants.registration.programs import command_words
from arena.entrants.registration.result import Registration
from arena.entrants.registration.watcher import Watcher
from arena.scheduler.events import NewcomersRated
from arena.scheduler.kinds import RatingTournament, RoundRobin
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
    """Registers the checkpoints that the folder's watcher reports. Only one thread may use it at a time.

    Attributes:
        registrations: All registrations so far.
        arrived: The identities of the entrants registered since the caller last emptied this set.
    """

    def __init__(self, folder: Path, options: RegisterOptions) -> None:
        words = [] if options["command"] is None else command_words(options["command"])
        self.watcher, self._options = Watcher(folder, options["pattern"], words), options
        self.registrations: list[Registration] = []
        self.arrived: set[str] = set()

    def take_in(self, context: Context) -> None:
        """Scan the folder once, and register the completed files. A file that fails for a temporary reason is retried
        later.
        """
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
        """Keep registering checkpoints in a thread during the block, since a trainer may delete one before the block
        ends.

        Yields:
            A context for the block. Its `emit` also forwards the background thread's events, so that the user's
            handlers run only in the calling thread.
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
    """Register and rate each checkpoint as it appears. An error with one checkpoint is reported, and watching
    continues.
    """
    store, emit = context.store, context.emit
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    terms = _terms(store, options)
    finding = {"pattern": options["pattern"], "command": options["command"]}
    register = only(RegisterOptions, {**only(CheckpointOptions, options), **only(LineageOptions, options), **finding})
    check_options(register)
    if options["tensorboard"]:
        tensorboard.check_installed()
    find_matching(store, RoundRobin, terms)  # Raises now, before any checkpoint arrives, if the terms conflict.
    if options["command"] is None:  # Import torch now: during those seconds a checkpoint could be missed.
        import_module("players.networks.network")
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
                except ArenaError as error:  # These entrants are tried again when the next checkpoint arrives.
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
    """Return the name and settings of the tournament in which `watch` plays, which is usually `league`.

    If the stored `league` uses the same starting positions for every pairing, it needs more games to reach a given
    margin of error. In that case `watch` plays in the tournament of `rate` instead, unless `--name`, `--pairs` or
    `--same-openings` is given.
    """
    league = tournaments.find(store, LEAGUE)
    is_wasteful = league and league.same_starts and not options["pairs"] and not options["same_openings"]
    name = options["name"] or (RATINGS if is_wasteful else LEAGUE)
    return Terms(name, options["seed"], asked_starts(options["openings"]), same_starts=options["same_openings"])


def _rate(context: Context, identities: set[str], terms: Terms, options: WatchOptions) -> TournamentResult | None:
    """Play the games of the newly arrived entrants. Return None if all of them have since been retired or removed."""
    store = context.store
    # Entrants may be renamed or removed while this waits for the lock, so their names are looked up afterwards.
    with store.exclusive(tournaments.lock_name(terms.name), wait=True):
        newcomers = _active(store, identities)
    if not newcomers:
        return None
    if pairs := options["pairs"]:
        field = roster.active_opponents(store, newcomers)
        request = TournamentRequest(RoundRobin, terms, Plan((*field, *YARDSTICKS), pairs, tuple(newcomers)))
    else:
        request = TournamentRequest(RatingTournament, terms, rating_plan(store, newcomers, options["error"]))
    return run_and_draw(context, request, options)


def _active(store: Store, identities: set[str]) -> list[str]:
    """Return the current names of the entrants with these permanent ids, leaving out retired ones."""
    return [each.name for each in roster.registered(store) if each.identity in identities and not each.retired]
