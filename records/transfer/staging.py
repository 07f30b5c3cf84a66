"""Staging folders: hidden folders in which backups are assembled, and the clean-up of those left by a crash."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from records.files import locks
from records.files.database_files import folder_of, parts_of

COPY = "db"
"""The file name of the database copy inside a staging folder."""
_LOCK, _TARGET, _REPLACED = "lock", "target", "replaced-"
_FOLDER_NAME = re.compile(r"\.[0-9a-f]{12}\.partial")


@contextmanager
def staging_folder(database: Path, target: Path) -> Iterator[Path]:
    """Create a private staging folder next to `target` for a backup of `database`, and remove it when the block ends.

    The folder is locked while in use, to distinguish it from an abandoned one. If `target` is in another folder than
    `database`, a symbolic link under the database's `.files` folder lets `remove_abandoned` find the staging folder.
    """
    with ExitStack() as stack:
        while True:
            folder = target.absolute().with_name(f".{secrets.token_hex(6)}.partial")
            link = _links_of(database) / folder.name
            with suppress(OSError):  # The database may be read-only.
                if folder.parent.resolve() != database.resolve().parent:
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(folder)
                    stack.callback(link.unlink, missing_ok=True)
            folder.mkdir(0o700)
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            with suppress(FileNotFoundError):  # Another process may remove the still unlocked folder as abandoned.
                lock = stack.enter_context(locks.open_lockable(folder / _LOCK))
                with suppress(OSError, locks.LocksUnsupported):
                    locks.lock(lock)
                if (folder / _LOCK).exists():
                    break
        yield folder


def move_into_place(folder: Path, target: Path) -> None:
    """Move the backup in the staging `folder` to `target`. On an error or interrupt, restore the previous files."""
    copy = folder / COPY
    (folder / _TARGET).write_bytes(os.fsencode(target.name))
    moves = [(earlier, folder / f"{_REPLACED}{number}") for number, earlier in enumerate(parts_of(target))]
    moves += [(folder_of(copy), folder_of(target)), (copy, target)]
    with ExitStack() as undo:
        for source, destination in moves:
            if source.exists():
                source.rename(destination)
                undo.callback(destination.rename, source)
        undo.pop_all()


def remove_abandoned(database: Path, *other_parents: Path, for_real: bool = True) -> list[int]:
    """Remove the staging folders that no running backup has locked.

    Args:
        database: The database file. The staging folders of its own backups are found wherever they are, through
            symbolic links. The folder that contains the database is searched too.
        other_parents: Further folders to search.
        for_real: If False, only measure the staging folders.

    Returns:
        The size of each abandoned folder, in bytes.
    """
    links = [link for link in _links_of(database).glob(".*.partial") if link.is_symlink()]
    beside = [folder for parent in (database.resolve().parent, *other_parents) for folder in parent.glob(".*.partial")]
    sizes = []
    for folder in {Path(os.path.realpath(each)) for each in (*links, *beside)}:
        with suppress(OSError, locks.LocksUnsupported):  # The folder may be another user's, or already deleted.
            if _is_staging_folder(folder):
                with locks.open_lockable(folder / _LOCK) as lock:
                    if not locks.lock(lock, timeout=0):
                        continue
                    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
                    if for_real:
                        _finish_moving(folder)
                        shutil.rmtree(folder, ignore_errors=True)
                if for_real and folder.exists():  # NFS keeps the deleted lock file there until it is closed.
                    folder.rmdir()
                sizes.append(size)
    for link in links:
        if for_real and not link.exists():
            with suppress(OSError):
                link.unlink()
    return sizes


def _links_of(database: Path) -> Path:
    """Return the folder that holds the symbolic links to a database's staging folders."""
    return folder_of(database) / "locks"


def _is_staging_folder(folder: Path) -> bool:
    names = (entry.name for entry in folder.iterdir())
    return bool(_FOLDER_NAME.fullmatch(folder.name)) and all(
        name.startswith((COPY, _LOCK, _TARGET, _REPLACED)) for name in names
    )


def _finish_moving(folder: Path) -> None:
    """Complete a backup that was killed inside `move_into_place` after the previous backup had been moved away."""
    copy, note = folder / COPY, folder / _TARGET
    if not (copy.exists() and note.exists() and (name := Path(os.fsdecode(note.read_bytes())).name)):
        return
    if (target := folder.with_name(name)).exists():
        return
    if folder_of(copy).exists():
        move_into_place(folder, target)
    else:
        copy.rename(target)
