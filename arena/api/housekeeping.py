"""The methods of `Arena` for database maintenance: renaming, editing, removing, merging, cleaning and backing up."""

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
    """The part of `Arena` for database maintenance."""

    @checked
    def tournaments(self) -> "list[housekeeping.TournamentInfo]":
        """List the stored tournaments and matches.

        Returns:
            A `TournamentInfo` for each, oldest first. The list is empty if the database does not exist.

        Raises:
            ArenaError: If the database cannot be read.
        """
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
        tournament: Annotated[
            bool, Option("Rename the tournament, if an entrant and a tournament both have the old name.")
        ] = False,
    ) -> "entrants.Renaming":
        """Rename an entrant or a tournament, in its stored games too.

        If an entrant and a tournament share the old name, the entrant is renamed unless `tournament` is set.

        Args:
            old: The current name.
            new: The new name.

        Returns:
            A `Renaming`, which also lists the entrant's copies and matches that were renamed with it.

        Raises:
            UsageError: If `old` is unknown, or either name is that of a built-in player.
            ArenaError: If `new` is taken, or the entrant or tournament is being played.
        """
        with self._calls.open("write") as context:
            return housekeeping.rename(context.store, old, new, tournament)

    @checked
    def edit(
        self, name: Name | None = None, *more: Name, **options: Unpack[EditOptions]
    ) -> "entrants.PlayerInfo | list[entrants.PlayerInfo]":
        """Change the training run, generation, step, parent, attributes, note or tags of entrants.

        Args:
            name: An entrant's name, or a glob pattern.
            *more: More names or patterns.
            **options: See `EditOptions`. `run`, `generation`, `step`, `parent`, `set`, `note` and `tag` give the new
                values, and `in_run` and `with_tag` select more entrants.

        Returns:
            The updated `PlayerInfo` if exactly one entrant was given by its name, and otherwise a list of them.

        Raises:
            UsageError: If no entrant is selected, a name is unknown, or an option is invalid. Nothing is then changed.
        """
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
        tournament: Annotated[Name | None, Option("Remove this tournament or match instead of an entrant.")] = None,
        yes: Annotated[bool | None, Option("Remove without asking for confirmation.")] = None,
    ) -> "housekeeping.Removal":
        """Permanently remove an entrant, or with `tournament` a tournament, together with all its games.

        Args:
            name: The entrant to remove.
            yes: True to remove it, or False only to report what would be removed. One of the two must be given.

        Returns:
            A `Removal` that lists what was, or would be, removed.

        Raises:
            UsageError: If `yes` is not given, or unless exactly one of `name` and `tournament` is given.
            ArenaError: If the entrant or tournament is unknown, or is being played.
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
        """Copy another database's entrants, weights, tournaments, games and training runs into this one.

        The other database is not changed, and merging it again adds nothing.

        Args:
            other: The path of the other database. Its `.files` folder must be beside it.
            **options: See `MergeOptions`. The main ones are `map` and `prefix`, which resolve clashing entrant names.

        Returns:
            A `MergeResult` that lists what was added.

        Raises:
            ArenaError: If `other` is not a database, its weights are missing, or an entrant's name clashes.
        """
        if not Path(other).is_file():
            raise ArenaError(f"there is no database at {other}")
        with self._calls.open("create", options) as context:
            return housekeeping.merge(context, Path(other), options)

    @checked
    def clean(
        self,
        *,
        runs: Annotated[
            bool, Option("Also delete the checkpoints of finished training runs, which then cannot be resumed.")
        ] = False,
        dry_run: Annotated[bool, Option("Only report what would be deleted.")] = False,
    ) -> "housekeeping.Cleaning":
        """Free disk space by deleting unused weights and old logs, and by compacting the database.

        With `runs`, the checkpoints of finished training runs are deleted too. With `dry_run`, nothing is deleted.

        Returns:
            A `Cleaning` with the disk usage and the bytes that were, or would be, freed.

        Raises:
            ArenaError: If the database does not exist or cannot be written.
        """
        with self._calls.open("write") as context:
            return housekeeping.clean(context.store, runs, not dry_run)

    @checked
    def backup(
        self, file: File, *, force: Force = False, **options: Unpack[BackupOptions]
    ) -> "housekeeping.BackupResult":
        """Copy the database and its weights. This is safe while games or training are running, and after a crash.

        The referee's private key and the remote players' secrets are left out unless `with_secrets` is set.

        Args:
            file: The path of the copy. The weights go to the folder `<file>.files`.
            **options: See `BackupOptions`. The main ones are `with_secrets` and `without_weights`.

        Returns:
            A `BackupResult` with the paths that were written and the number of games.

        Raises:
            ArenaError: If `file` exists and `force` is not set, or if stored weights are missing or altered.
        """
        self._calls.check_outputs(force, file)
        with self._calls.open("read", options) as context:
            return housekeeping.make_backup(context.store, Path(file), force, options)
