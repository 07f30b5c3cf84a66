"""Hashing, copying and checking the checkpoints that are registered with `--command`.

An outside program plays with such a checkpoint, so the arena never interprets its format. The arena keeps a *stored
copy* of it beside the database, under a *key* that contains the hash of its contents.
"""

import hashlib
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from arena.entrants.registration.discovery import files_of, is_tensorflow_index
from records.db import entrants, program_files
from records.db.database import Store
from records.files.database_files import open_input
from records.files.writing import atomic_file
from referee.support.errors import ArenaError


def content_hash(checkpoint: Path) -> str:
    """Return the SHA-256 of a checkpoint's contents, which does not depend on the checkpoint's own name.

    For a single file it is what `sha256sum` prints. For several files it also covers their relative paths.

    Raises:
        OSError: If a file cannot be read.
    """
    digests = {}
    for file in files_of(checkpoint):
        with open_input(file) as opened:
            digests[file] = hashlib.file_digest(opened, "sha256").hexdigest()
    if list(digests) == [checkpoint]:
        return digests[checkpoint]
    parts = sorted((os.fsencode(_label(file, checkpoint)), digest) for file, digest in digests.items())
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _label(file: Path, checkpoint: Path) -> str:
    """Return a name for one of a checkpoint's files that stays the same if the checkpoint is renamed.

    For example, `step_5/params/a.npy` in the checkpoint folder `step_5` gives `params/a.npy`.
    """
    if is_tensorflow_index(checkpoint):
        return file.name.removeprefix(checkpoint.stem)
    return os.path.relpath(file, checkpoint)


def is_intact(store: Store, key: str) -> bool:
    """Return whether the checkpoint copy that is stored under `key` exists, and still has its original contents."""
    try:
        return content_hash(program_files.path_of(store, key)) == program_files.hash_in(key)
    except (OSError, ArenaError):
        return False


def programs_without_checkpoints(store: Store) -> list[str]:
    """Return the names of the outside programs whose stored checkpoint copy is missing or altered."""
    programs = entrants.select(store, "WHERE checkpoint NOT NULL ORDER BY id")
    return [each.name for each in programs if not each.is_variant and not is_intact(store, each.checkpoint or "")]


def path_to_pass(store: Store, key: str) -> str:
    """Return the absolute path of a stored checkpoint copy, which replaces `{path}` in an outside program's command.

    Raises:
        ArenaError: If the copy is missing or altered.
    """
    path = program_files.path_of(store, key)
    if not is_intact(store, key):
        state = "has been altered" if path.exists() else "is missing"
        raise ArenaError(f"the stored checkpoint {path} {state}; register it again with the same command to restore it")
    return str(path.with_suffix("") if is_tensorflow_index(path) else path)


@contextmanager
def staged_copy(store: Store, checkpoint: Path, key: str) -> Iterator[Callable[[], None]]:
    """Copy a checkpoint to a temporary folder, so that the slow part of storing it needs no database lock.

    Args:
        store: The database.
        checkpoint: The file or folder to copy.
        key: The key to store it under.

    Yields:
        A function that moves the copy into place, replacing any damaged one. Call it inside the transaction that stores
        the entrant, so that `clean` never sees the copy as unused.

    Raises:
        ArenaError: If the copy cannot be written, or its contents do not have the key's hash.
        OSError: If the checkpoint cannot be read.
    """
    target = program_files.path_of(store, key)
    staged = program_files.root_of(store) / f".{secrets.token_hex(6)}.partial" / target.name

    def move_into_place() -> None:
        if is_intact(store, key):  # Another process has stored it meanwhile, and may be playing with it.
            return
        shutil.rmtree(target.parent, ignore_errors=True)
        staged.parent.rename(target.parent)
        for file in files_of(target):
            store.remove_on_rollback(file)

    try:
        for file in files_of(checkpoint):
            copy = Path(os.path.normpath(staged / os.path.relpath(file, checkpoint)))
            if is_tensorflow_index(checkpoint):  # Its files share a prefix, which the key may spell differently.
                copy = staged.with_name(staged.stem + _label(file, checkpoint))
            if not copy.is_relative_to(staged.parent):
                raise ArenaError(
                    f"the checkpoint refers to {file}, which is outside its folder; move that file into the folder"
                )
            with open_input(file) as original, atomic_file(copy) as written:
                shutil.copyfileobj(original, written)
            copy.chmod(copy.stat().st_mode & 0o444 | file.stat().st_mode & 0o111)  # Read-only, and maybe executable.
        if content_hash(staged) != program_files.hash_in(key):
            raise ArenaError(
                "the checkpoint changed while it was being copied; register it again once it is completely written"
            )
        yield move_into_place
    finally:
        shutil.rmtree(staged.parent, ignore_errors=True)


def is_start_of(store: Store, key: str, checkpoint: Path) -> bool:
    """Return whether the copy stored under `key` is a half-written version of `checkpoint`.

    That is so if each file of the copy is a prefix of the corresponding file of `checkpoint`.
    """
    if not is_intact(store, key):
        return False
    copy = program_files.path_of(store, key)
    finished = {_label(file, checkpoint): file for file in files_of(checkpoint)}
    return all(
        (whole := finished.get(_label(file, copy))) is not None and _begins_with(whole, file) for file in files_of(copy)
    )


def _begins_with(whole: Path, part: Path) -> bool:
    with open_input(whole) as longer, open_input(part) as shorter:
        return all(longer.read(len(chunk)) == chunk for chunk in iter(lambda: shorter.read(1 << 20), b""))
