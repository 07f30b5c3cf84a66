"""A live table: noticing checkpoints once they are completely written, and rating them."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from arena.base import tensorboard
from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.events import Notice
from arena.base.parameters import only
from arena.base.text import listed
from arena.entrants import roster
from arena.entrants.discovery import checkpoints_under, other_files_of
from arena.entrants.options import CheckpointOptions, LineageOptions, RegisterOptions
from arena.entrants.registering import check_options, register_each, with_latest_names
from arena.entrants.registration import Registration
from arena.scheduler.events import NewcomersRated
from arena.scheduler.formats import RatingFormat, RoundRobin
from arena.scheduler.options import LEAGUE, RATINGS, WatchOptions
from arena.scheduler.rate import rating_plan, run_and_draw
from arena.scheduler.running import Request
from arena.scheduler.terms import Terms, asked_starts, find_matching
from players.agents.builtins import YARDSTICKS
from records import tournaments
from records.store import Store
from records.tournaments import Plan
from referee.errors import ArenaError
from referee.runtime.wording import command

SETTLE_SECONDS = 2.0
_Stamp = tuple[int, int] | None
"""A file's size and time of change, or None if it is not there."""


@dataclass(slots=True)
class _Checkpoint:
    """A checkpoint as it was last seen: the stamp of each of its files, and since when they have stood still."""

    stamps: dict[Path, _Stamp]
    since: float
    was_offered: bool = False


class Watcher:
    """Offers a checkpoint once all its files have stood still for a while, and again whenever one changes or arrives.

    A writer may pause for longer than that. Its file then fails to load, and is offered again when it grows.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: dict[Path, _Checkpoint] = {}

    @property
    def is_waiting(self) -> bool:
        return not all(checkpoint.was_offered for checkpoint in self._seen.values())

    def _files(self) -> Iterator[Path]:
        with suppress(OSError):  # A folder may go, or close to us, in the middle of a look.
            yield from checkpoints_under([self._folder])

    def settled(self, now: float) -> list[Path]:
        self._seen = {path: self._look_at(path, now) for path in self._files()}
        ready = [
            path for path, seen in self._seen.items() if not seen.was_offered and now - seen.since >= SETTLE_SECONDS
        ]
        for path in ready:
            self._seen[path].was_offered = True
        return [path for path in ready if self._seen[path].stamps[path]]

    def _look_at(self, path: Path, now: float) -> _Checkpoint:
        before = self._seen.get(path)
        if before and all(_stamp(file) == stamp for file, stamp in before.stamps.items()):
            return before
        own = {path: _stamp(path)}  # It is taken first, so that a change while the file is read shows next time.
        return _Checkpoint({file: _stamp(file) for file in other_files_of(path)} | own, now)


def _stamp(path: Path) -> _Stamp:
    try:
        stat = path.stat()
    except (OSError, ValueError):
        return None
    return stat.st_size, stat.st_mtime_ns


def watch_folder(context: Context, folder: Path, options: WatchOptions) -> list[Registration]:
    """Register and rate each checkpoint as it arrives. Whatever goes wrong with one is reported, and ends nothing."""
    store, emit = context.store, context.emit
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    terms = _terms(store, options)
    register = only(RegisterOptions, {**only(CheckpointOptions, options), **only(LineageOptions, options)})
    check_options(register)
    if options["tensorboard"]:
        tensorboard.check_installed()
    find_matching(store, RoundRobin, terms)  # Raises now, before any checkpoint arrives, if the terms conflict.
    emit(Notice(f"Watching {folder}." if options["once"] else f"Watching {folder}. Ctrl-C stops."))
    watcher = Watcher(folder)
    registrations: list[Registration] = []
    unrated: set[str] = set()
    while True:
        if arrived := register_each(context, watcher.settled(time.monotonic()), register):
            registrations = with_latest_names([*registrations, *arrived])
            names = {registration.name for registration in arrived}
            unrated |= {entrant.identity for entrant in roster.registered(store) if entrant.name in names}
            try:
                _rate(context, unrated, terms, options)
                unrated = set()
            except ArenaError as error:  # They are tried again with the next to arrive.
                emit(Notice(f"{listed(_active(store, unrated))} could not be rated: {error}", logging.ERROR))
        store.check_in_place()
        if options["once"] and not watcher.is_waiting:
            if unrated:
                raise ArenaError(f"{listed(_active(store, unrated))} could not be rated; {command('rate')} tries again")
            return registrations
        time.sleep(options["interval"])


def _terms(store: Store, options: WatchOptions) -> Terms:
    """The terms of the tournament that gets the games, which is usually the league.

    A league that gives every pairing the same starting positions would need more games for the same error, so games
    played to an error then go to `rate`'s tournament instead.
    """
    league = tournaments.find(store, LEAGUE)
    is_wasteful = league and league.same_starts and not options["pairs"] and not options["same_openings"]
    name = options["name"] or (RATINGS if is_wasteful else LEAGUE)
    return Terms(name, options["seed"], asked_starts(options["openings"]), same_starts=options["same_openings"])


def _rate(context: Context, identities: set[str], terms: Terms, options: WatchOptions) -> None:
    store = context.store
    # Entrants may be renamed or removed while another run is waited for, so their names are looked up after it.
    with store.exclusive(tournaments.lock_name(terms.name), wait=True):
        newcomers = _active(store, identities)
    if not newcomers:
        return
    if pairs := options["pairs"]:
        field = roster.active_hosted(store)
        request = Request(RoundRobin, terms, Plan((*field, *YARDSTICKS), pairs, tuple(newcomers)))
    else:
        request = Request(RatingFormat, terms, rating_plan(store, newcomers, options["error"]))
    context.emit(NewcomersRated(run_and_draw(context, request, options)))


def _active(store: Store, identities: set[str]) -> list[str]:
    return [each.name for each in roster.registered(store) if each.identity in identities and not each.retired]
