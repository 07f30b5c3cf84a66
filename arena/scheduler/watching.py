"""A live table: noticing checkpoints once they are completely written, and rating them."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from arena.entrants import roster
from arena.entrants.discovery import checkpoints_under
from arena.entrants.kinds import kind_of
from arena.entrants.registering import RegisterOptions, Registration, register_each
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


class Watcher:
    """Offers a file once it has stood still for a while, and again whenever it changes.

    A writer may pause for longer than that. Its file then fails to load, and is offered again when it grows.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: dict[Path, tuple[tuple[int, int], float]] = {}
        self._offered: dict[Path, tuple[int, int]] = {}

    @property
    def is_waiting(self) -> bool:
        return any(self._offered.get(path) != state for path, (state, _) in self._seen.items())

    def _files(self) -> Iterator[Path]:
        with suppress(OSError):  # A folder may go, or close to us, in the middle of a look.
            yield from checkpoints_under([self._folder])

    def settled(self, now: float) -> list[Path]:
        before, self._seen = self._seen, {}
        for path in self._files():
            try:
                stat = path.stat()
            except OSError:
                continue
            state = (stat.st_size, stat.st_mtime_ns)
            self._seen[path] = before[path] if path in before and before[path][0] == state else (state, now)
        ready = {
            path: state
            for path, (state, since) in self._seen.items()
            if now - since >= SETTLE_SECONDS and self._offered.get(path) != state
        }
        self._offered |= ready
        return list(ready)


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
    emit(Notice(f"Watching {folder}." + " Ctrl-C stops." * (not once)))
    watcher, registrations, unrated = Watcher(folder), [], list[str]()
    while True:
        arrived = register_each(store, watcher.settled(time.monotonic()), register, emit)
        registrations += arrived
        if newcomers := [each.name for each in arrived if not each.retired]:
            unrated += newcomers
            field = [e.name for e in roster.registered(store) if kind_of(e).is_hosted and not e.retired]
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
