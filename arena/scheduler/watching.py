"""A live table: noticing checkpoints once they are completely written, and rating them."""

from pathlib import Path

from arena.cli.elo_output import show_ratings
from arena.cli.output import show
from arena.entrants import roster
from arena.entrants.registering import checkpoints_under
from arena.execution.types import RunOptions
from arena.ratings.standings import Scope, standings
from arena.scheduler.fixtures import TournamentSpec
from arena.scheduler.formats import pairings_of, play_pairs
from arena.scheduler.session import open_session
from players.agents.builtins import YARDSTICKS
from records.store import Store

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

    def settled(self, now: float) -> list[Path]:
        before, self._seen = self._seen, {}
        for path in checkpoints_under([self._folder]):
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


def rate_newcomers(store: Store, request: TournamentSpec, names: list[str], pairs: int, options: RunOptions) -> bool:
    """Play their missing games and print the table. Returns whether all could be played."""
    field = [*(e.name for e in roster.registered(store) if e.is_ours and not e.retired), *YARDSTICKS]
    with open_session(store, request, field, options) as session:
        play_pairs(session, [pairing for pairing in pairings_of(field) if set(pairing) & set(names)], pairs)
    if session.total:
        show()
        show_ratings(standings(store, Scope((request.name,))))
    return not session.withdrawn
