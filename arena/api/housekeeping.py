"""The methods of `Arena` for keeping a database in order."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from arena import entrants, housekeeping
from arena.api.calls import Methods
from arena.arguments import Names, StrPath, as_names, checked, new_name, text
from arena.errors import ArenaError, UsageError
from arena.events import Emit
from referee.runtime.wording import option


class HousekeepingMethods(Methods):
    """The part of `Arena` for keeping a database in order."""

    @checked()
    def tournaments(self) -> list[housekeeping.TournamentInfo]:
        """Every tournament and match, oldest first."""
        if not self.path.exists():
            return []
        with self._calls.job("read") as (store, _):
            return housekeeping.list_tournaments(store)

    @checked(old=text, new=new_name, tournament=bool)
    def rename(self, old: str, new: str, *, tournament: bool = False) -> entrants.Renaming:
        """Rename an entrant or a tournament. Where both have the name, `tournament` says that it is the tournament."""
        with self._calls.job("write") as (store, _):
            return housekeeping.rename(store, old, new, tournament)

    @checked(name=text, note=text)
    def edit(
        self, name: str, *, generation: int | None = None, note: str | None = None, tag: Names = (), untag: Names = ()
    ) -> entrants.PlayerInfo:
        """Set an entrant's generation or note, or add and remove tags. An empty note removes it."""
        with self._calls.job("write") as (store, _):
            return housekeeping.edit_entrant(store, name, generation, note, as_names(tag), as_names(untag))

    @checked(name=text, tournament=text)
    def remove(
        self, name: str | None = None, *, tournament: str | None = None, yes: bool | None = None
    ) -> housekeeping.Removal:
        """Remove an entrant, or a `tournament`, with all its games.

        That needs `yes=True`. With `yes=False`, it only says what would go.
        """
        if (name is None) == (tournament is None):
            raise UsageError(f"give either an entrant's name or {option('tournament')}")
        with self._calls.job("write") as (store, _):
            if name is None:
                removal = housekeeping.remove_tournament(store, tournament or "", bool(yes))
            else:
                removal = housekeeping.remove_entrant(store, name, bool(yes))
        if yes is None:
            raise UsageError(f"this would remove {removal}; confirm it with {option('yes', True)}")
        return removal

    @checked(prefix=text)
    def merge(
        self,
        other: StrPath,
        *,
        map: Mapping[str, str] | Names = (),
        prefix: str | None = None,
        trust: bool = False,
        without_weights: bool = False,
        on_event: Emit | None = None,
        progress: bool | None = None,
    ) -> housekeeping.MergeResult:
        """Bring in another database's entrants, weights, tournaments, games and runs. That one is not changed.

        Where its names stand for other players here, `map` gives new ones, or `prefix` is put before them. Commands,
        and networks that can run code, can play here only if they come with `trust`.
        """
        if not Path(other).is_file():
            raise ArenaError(f"there is no database at {other}")
        options = housekeeping.MergeOptions(entrants.NameChoices.of(map, prefix), trust, without_weights)
        with self._calls.job("create", on_event, progress) as (store, emit):
            return housekeeping.merge(store, Path(other), options, emit)

    @checked()
    def clean(self, *, runs: bool = False, dry_run: bool = False) -> housekeeping.Cleaning:
        """Remove weights that no entrant has, and old logs. With `runs`, finished runs can no longer be resumed."""
        with self._calls.job("write") as (store, _):
            return housekeeping.clean(store, runs, not dry_run)

    @checked()
    def backup(self, file: StrPath, *, force: bool = False, without_weights: bool = False) -> housekeeping.BackupResult:
        """Copy the database to `file` and its weights to `file.files`. It is safe during a run, and after a crash."""
        self._calls.check_outputs(force, file)
        with self._calls.job("read") as (store, _):
            return housekeeping.make_backup(store, Path(file), force, without_weights)
