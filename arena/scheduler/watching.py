"""A live table: noticing checkpoints once they are completely written, and rating them."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from arena.entrants import roster
from arena.entrants.discovery import checkpoints_under, other_files_of
from arena.entrants.kinds import kind_of
from arena.entrants.registering import RegisterOptions, Registration, register_each, with_latest_names
from arena.errors import UsageError
from arena.events import Emit, NewcomersRated, Notice
from arena.execution.types import RunOptions
from arena.scheduler.formats import run_tournament
from arena.scheduler.spec import TournamentSpec, find_matching
from arena.text import listed
from players.agents.builtins import YARDSTICKS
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


def watch_folder(
    store: Store,
    folder: Path,
    spec: TournamentSpec,
    pairs: int,
    register: RegisterOptions,
    options: RunOptions,
    emit: Emit,
    *,
    interval: float,
    once: bool,
) -> list[Registration]:
    """Register and rate each checkpoint as it arrives. Whatever goes wrong with one is reported, and ends nothing."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")
    find_matching(store, spec)
    emit(Notice(f"Watching {folder}." if once else f"Watching {folder}. Ctrl-C stops."))
    watcher, registrations, unrated = Watcher(folder), list[Registration](), list[str]()
    while True:
        arrived = register_each(store, watcher.settled(time.monotonic()), register, emit)
        registrations = with_latest_names([*registrations, *arrived]) if arrived else registrations
        if newcomers := [each.name for each in arrived if not each.retired]:
            field = [e.name for e in roster.registered(store) if kind_of(e).is_hosted and not e.retired]
            unrated = [name for name in dict.fromkeys([*unrated, *newcomers]) if name in field]  # Some may be renamed.
            plan = Plan((*field, *YARDSTICKS), pairs, gauntlets=tuple(unrated))
            try:
                result = run_tournament(store, spec, plan, options, emit, wait=True)
            except ArenaError as error:  # They are tried again with the next to arrive.
                emit(Notice(f"{listed(unrated)} could not be rated: {error}", logging.ERROR))
            else:
                unrated = []
                emit(NewcomersRated(result))
        store.check_in_place()
        if once and not watcher.is_waiting:
            if unrated:
                raise ArenaError(f"{listed(unrated)} could not be rated; {command('tournament')} tries again")
            return registrations
        time.sleep(interval)
