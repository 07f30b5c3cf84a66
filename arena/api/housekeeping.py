"""The methods of `Arena` for keeping a database in order."""

from pathlib import Path
from typing import Annotated, Unpack

from arena import entrants, housekeeping
from arena.api.calls import Methods
from arena.base.errors import ArenaError, UsageError
from arena.base.option_types import File, Force, Name, NewName, StrPath, as_names
from arena.base.parameters import checked
from arena.housekeeping.options import BackupOptions, EditOptions, MergeOptions
from players.option import Option
from referee.support.suggestions import option


class HousekeepingMethods(Methods):
    """The part of `Arena` for keeping a database in order."""

    @checked
    def tournaments(self) -> "list[housekeeping.TournamentInfo]":
        """Every tournament and match, oldest first."""
        if not self.path.exists():
            return []
        with self._calls.open("read") as context:
            return housekeeping.list_tournaments(context.store)

    @checked
    def rename(
        self,
        old: Name,
        new: NewName,
        *,
        tournament: Annotated[bool, Option("OLD is the tournament, where an entrant has that name too.")] = False,
    ) -> "entrants.Renaming":
        """Rename an entrant or a tournament. Where both have the name, `tournament` says that it is the tournament."""
        with self._calls.open("write") as context:
            return housekeeping.rename(context.store, old, new, tournament)

    @checked
    def edit(
        self, name: Name | None = None, *more: Name, **options: Unpack[EditOptions]
    ) -> "entrants.PlayerInfo | list[entrants.PlayerInfo]":
        """Set entrants' lineage, attributes, note or tags. One plain name gives one result, and else a list."""
        choice = entrants.Choice(
            [name, *more] if name else [], as_names(options["in_run"]), as_names(options["with_tag"])
        )
        if not choice:
            raise UsageError(f"name an entrant, or give {option('in_run')} or {option('with_tag')}")
        with self._calls.open("write") as context:
            edited = housekeeping.edit_entrants(context.store, choice.everyone(context.store), options)
        return edited[0] if edited and choice == entrants.Choice([edited[0].name]) else edited

    @checked
    def remove(
        self,
        name: Name | None = None,
        *,
        tournament: Annotated[Name | None, Option("Remove this tournament or match instead.")] = None,
        yes: Annotated[bool | None, Option("Do not ask first.")] = None,
    ) -> "housekeeping.Removal":
        """Remove an entrant, or a `tournament`, with all its games.

        That needs `yes=True`. With `yes=False`, it only says what would go.
        """
        if (name is None) == (tournament is None):
            raise UsageError(f"give either an entrant's name or {option('tournament')}")
        with self._calls.open("write") as context:
            if name is None:
                removal = housekeeping.remove_tournament(context.store, tournament or "", bool(yes))
            else:
                removal = housekeeping.remove_entrant(context.store, name, bool(yes))
        if yes is None:
            raise UsageError(f"this would remove {removal}; confirm it with {option('yes', True)}")
        return removal

    @checked
    def merge(
        self, other: Annotated[StrPath, Option(metavar="OTHER.db")], **options: Unpack[MergeOptions]
    ) -> "housekeeping.MergeResult":
        """Bring in another database's entrants, weights, tournaments, games and runs. That one is not changed."""
        if not Path(other).is_file():
            raise ArenaError(f"there is no database at {other}")
        with self._calls.open("create", options) as context:
            return housekeeping.merge(context, Path(other), options)

    @checked
    def clean(
        self,
        *,
        runs: Annotated[
            bool, Option("Also remove finished runs' checkpoints, so that they cannot be resumed.")
        ] = False,
        dry_run: Annotated[bool, Option("Only show what would go.")] = False,
    ) -> "housekeeping.Cleaning":
        """Remove weights that no entrant has, and old logs. With `runs`, finished runs can no longer be resumed."""
        with self._calls.open("write") as context:
            return housekeeping.clean(context.store, runs, not dry_run)

    @checked
    def backup(
        self, file: File, *, force: Force = False, **options: Unpack[BackupOptions]
    ) -> "housekeeping.BackupResult":
        """Copy the database to `file` and its weights to `file.files`. It is safe during a run, and after a crash.

        The referee's private key and the remote players' secrets are left out, unless `with_secrets` is given.
        """
        self._calls.check_outputs(force, file)
        with self._calls.open("read", options) as context:
            return housekeeping.make_backup(context.store, Path(file), force, options)
