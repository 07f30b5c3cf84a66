"""Backing up the database."""

from dataclasses import dataclass
from pathlib import Path

from arena.results import Result
from records import games
from records.backup import back_up
from records.store import Store, folder_of, open_store


@dataclass(frozen=True)
class BackupResult(Result):
    """The copy that was made: the database, the folder beside it if there is one, and the games that it holds."""

    path: str
    folder: str | None
    games: int


def make_backup(store: Store, target: Path) -> BackupResult:
    back_up(store, target)
    with open_store(target) as copy:
        folder = f"{target}.files" if folder_of(target).exists() else None
        return BackupResult(str(target), folder, games.count(copy, games.Filter()))
