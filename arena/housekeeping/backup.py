"""Backing up the database."""

from dataclasses import dataclass
from pathlib import Path

from arena.base.errors import ArenaError
from arena.base.results import Result
from arena.base.text import listed
from arena.entrants.checkpoint_copies import programs_without_checkpoints
from arena.housekeeping.options import BackupOptions
from records.db import games, models
from records.db.database import Store
from records.files.database_files import folder_of, parts_of
from records.files.writing import check_output
from records.transfer import staging
from records.transfer.backup import backing_up
from referee.support.suggestions import option


@dataclass(frozen=True)
class BackupResult(Result):
    """The result of a backup.

    Attributes:
        path: The path of the copied database file.
        folder: The path of the copy's `.files` folder, or None if it has none.
        games: The number of games in the copy.
    """

    path: str
    folder: str | None
    games: int


def make_backup(store: Store, target: Path, force: bool, options: BackupOptions) -> BackupResult:
    """Back up the database and its `.files` folder.

    Args:
        store: The database.
        target: The path of the copy.
        force: Replace an existing file or folder at that path.
        options: Whether to include secrets, and whether to tolerate missing weights.

    Raises:
        ArenaError: If the target cannot be written, or if weights are missing or altered and `without_weights` is not
            set.
    """
    # This comes before the checks, because it may complete an interrupted backup to `target`.
    staging.remove_abandoned(store.path, target.parent)
    check_output(target, force)
    _check_beside(target, force)
    with backing_up(store, target, options["with_secrets"]) as copy:
        if not options["without_weights"] and (
            lost := [*models.networks_without_weights(copy), *programs_without_checkpoints(copy)]
        ):
            raise ArenaError(
                f"no backup was made, as the stored weights of {listed(lost)} are missing or altered; register the"
                f" checkpoints again to restore them, or copy the rest with {option('without_weights', True)}"
            )
        count = games.count(copy, games.Filter())
    return BackupResult(str(target), f"{target}.files" if folder_of(target).exists() else None, count)


def _check_beside(target: Path, force: bool) -> None:
    """Raise `ArenaError` if the backup's `.files` folder exists without `force`, or if its `-wal` file exists."""
    _, folder, log, _ = parts_of(target)
    if folder.exists() and not force:
        raise ArenaError(f"{folder} exists already; give another name, or replace it with {option('force', True)}")
    if log.exists():
        raise ArenaError(f"{log} exists, so a database of that name is in use; give the backup another name")
