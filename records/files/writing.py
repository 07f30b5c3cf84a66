"""File utilities: atomic writes, checks on output paths, folder traversal and safe file names."""

import io
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO, Any

from records.files.database_files import FOLDER_SUFFIX, LEASES_SUFFIX, is_database_file, open_input, read_input
from referee.support.errors import ArenaError
from referee.support.suggestions import option

_MARK_BYTES = 2048


def atomic_write(path: Path, data: bytes, *, private: bool = False, durable: bool = True) -> None:
    """Write `data` to a file atomically. The other arguments are those of `atomic_file`."""
    with atomic_file(path, private=private, durable=durable) as file:
        file.write(data)


@contextmanager
def atomic_file(path: Path, *, private: bool = False, durable: bool = True) -> Iterator[IO[bytes]]:
    """Open a temporary file that replaces `path` if the block ends without an error.

    The file at `path` is always either complete or unchanged, even if the process dies or the disk fills.

    Args:
        path: The file to write. Missing parent folders are created.
        private: Make the file accessible to its owner only.
        durable: Call `fsync` before the rename, so that the contents survive a power failure.

    Raises:
        ArenaError: If creating, writing or renaming the file fails. Other errors in the block propagate unchanged.
    """
    partial = path.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        with _reporting_write_errors(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            file = io.BufferedWriter(_PartialFile(partial, path, 0o600 if private else 0o666))
        try:
            yield file
            with _reporting_write_errors(path):
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
                file.close()
                partial.replace(path)
        finally:
            with suppress(OSError, ArenaError):  # Failing to flush a discarded file must not hide the first error.
                file.close()
    finally:
        if os.path.lexists(partial):
            partial.unlink()


class _PartialFile(io.FileIO):
    """The temporary file of `atomic_file`. A failed write raises an `ArenaError` that names the final path."""

    def __init__(self, path: Path, final_path: Path, permissions: int) -> None:
        super().__init__(path, "xb", opener=lambda name, flags: os.open(name, flags, permissions))
        self._final_path = final_path

    def write(self, data: Any, /) -> int:
        with _reporting_write_errors(self._final_path):
            return super().write(data)


@contextmanager
def _reporting_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ArenaError(f"cannot write {path}: {error.strerror}") from None


def check_writable(path: Path) -> None:
    """Raise `ArenaError` if a file cannot be created at `path`. Call this before long work, to fail early."""
    folder = next(folder for folder in path.absolute().parents if folder.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ArenaError(f"cannot write {path}: {folder} is not a writable folder")


def check_output(path: Path, force: bool, mark: bytes | None = None) -> None:
    """Raise `ArenaError` unless a command may write an output file. Commands call this before they start work.

    Args:
        path: The output path that the user gave.
        force: Allow an existing file to be replaced. An empty file may always be replaced.
        mark: A signature that the arena writes near the start or end of files that it can regenerate, such as reports
            and plots. A file with this signature may be replaced without `force`.
    """
    if path.is_dir():
        raise ArenaError(f"cannot write {path}: it is a folder")
    if os.path.lexists(path) and not force and not _is_empty_or_marked(path, mark):
        raise ArenaError(f"{path} exists already; give another name, or replace it with {option('force', True)}")
    check_writable(path)


def _is_empty_or_marked(path: Path, mark: bytes | None) -> bool:
    if not path.is_file() or is_database_file(path):
        return False
    with open_input(path) as file:
        head = file.read(_MARK_BYTES)
        file.seek(max(path.stat().st_size - _MARK_BYTES, 0))
        tail = file.read(_MARK_BYTES)
    return not head or (mark is not None and (mark in head or mark in tail))


def natural_key(text: object) -> list[str | int]:
    """Return a natural-sort key, which puts `gen9` before `gen10`."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,30})", str(text)))]


def files_under(paths: Iterable[Path]) -> Iterator[tuple[Path, bool]]:
    """Yield the given files and, recursively, the files in the given folders, without duplicates.

    Hidden files and databases are skipped inside folders.

    Yields:
        A file's path, and whether the file was listed in `paths` rather than found in a folder.
    """
    seen = set()
    for path in paths:
        for file in sorted(_walk(path), key=natural_key) if path.is_dir() else [path]:
            if (real := file.resolve()) not in seen:
                seen.add(real)
                yield file, file is path


def _walk(top: Path) -> Iterator[Path]:
    """Yield the files under `top`, following links, but skipping hidden entries, databases and their folders."""
    visited = set()
    for folder, folders, names in os.walk(top, followlinks=True):
        here = Path(folder)
        visited.add(here.resolve())
        ours = {f"{name}{suffix}" for name in names for suffix in (FOLDER_SUFFIX, LEASES_SUFFIX)}
        folders[:] = [n for n in folders if n[0] != "." and n not in ours and (here / n).resolve() not in visited]
        files = (here / name for name in names if name[0] != ".")
        yield from (file for file in files if file.is_file() and not is_database_file(file))


def file_name(text: str) -> str:
    """Sanitize user-supplied text for use in a file name, and limit it to 60 bytes."""
    return re.sub(r"[^\w.~+-]+", "_", text).lstrip(".").encode()[:60].decode(errors="ignore") or "_"


def printable(text: object) -> str:
    """Escape control characters and undecodable bytes, so that the text is safe to store or display."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], str(text))


def write_new(folder: Path, stem: str, data: bytes, suffix: str = ".sgf") -> Path:
    """Write `data` to `folder/STEM.SUFFIX` without overwriting, and return the path used.

    If a file with different contents has that name, `-2`, `-3` and so on is added to the stem.
    """
    paths = (folder / (stem + suffix if copy == 1 else f"{stem}-{copy}{suffix}") for copy in count(1))
    path = next(path for path in paths if not path.exists() or _holds(path, data))
    if not path.exists():
        atomic_write(path, data, durable=False)
    return path


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and not is_database_file(path) and read_input(path) == data
