"""Reading SGF records from files, folders and archives. Errors and warnings name the file and line."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from arena.base.events import Emit, Notice
from records.files.archives import is_archive, is_archive_name, read_archive
from records.files.database_files import open_input
from records.files.writing import files_under
from records.record import Record
from records.sgf.charsets import check_encoding
from records.sgf.grammar import MAX_FILE_BYTES, SgfError
from records.sgf.reader import is_sgf, read_each
from referee.support.errors import ArenaError
from referee.types import SETUP_ACTIONS, Position

_HEAD_BYTES = 1 << 16


@dataclass(frozen=True, slots=True)
class FoundRecord:
    """A game record, with the file that it was read from.

    Attributes:
        path: The file's path. For a file in an archive, the archive's path followed by the path inside it.
        record: The parsed game.
        index: The game's index among the games in that file, from 0.
    """

    path: Path
    record: Record
    index: int

    @property
    def where(self) -> str:
        """The record's location as `path:line`, for messages."""
        return f"{self.path}:{self.record.line}"

    @property
    def name(self) -> str:
        """The record's label in tables: the path for a file's first record, and `path:line` for later ones."""
        return str(self.path) if self.index == 0 else self.where


def records_under(paths: Iterable[Path], emit: Emit, encoding: str | None = None) -> Iterator[FoundRecord | ArenaError]:
    """Yield each record in the given files, folders and archives, or an error in place of an unreadable one.

    The records' warnings are emitted as notices. A warning that recurs within one file is emitted only once.
    """
    given: set[tuple[Path, str]] = set()
    for item in _records(paths, emit, encoding):
        if isinstance(item, FoundRecord):
            for warning in item.record.warnings:
                if (item.path, warning) not in given:
                    given.add((item.path, warning))
                    emit(Notice(f"{item.where}: {warning}", logging.WARNING))
        yield item


def all_records(paths: Iterable[Path], emit: Emit) -> list[FoundRecord]:
    """Read every record under `paths`, for a caller that needs only the moves and not the names or comments.

    Raises:
        ArenaError: If a record is damaged, or there are no records.
    """
    paths = list(paths)
    found = _all(_records(paths, emit, moves_only=True), paths)
    for item in found:
        if item.record.warnings:  # Report only set-up warnings, since the encoding of names does not matter here.
            for warning in item.record.game().setup_warnings():
                emit(Notice(f"{item.where}: {warning}", logging.WARNING))
    return found


def first_record(path: Path, emit: Emit, encoding: str | None = None) -> Record:
    """Read the first record under `path`, and emit a notice if there are more.

    Raises:
        ArenaError: If any record is damaged, or there are no records.
    """
    first, *others = _all(records_under([path], emit, encoding), [path])
    if others:
        emit(Notice(f"Using the first of the {len(others) + 1} games in {path}."))
    return first.record


def start_of_record(record: Record) -> Position:
    """Return the position to start from: a finished game's set-up, or an unfinished game's last position."""
    return Position(record.tiles, record.history[:SETUP_ACTIONS] if record.outcome else record.history)


def read_setups(paths: Iterable[Path], emit: Emit) -> tuple[Position, ...]:
    """Return the distinct starting positions (see `start_of_record`) of the records under `paths`, in order."""
    return tuple(dict.fromkeys(start_of_record(found.record) for found in all_records(paths, emit)))


def _all(items: Iterable[FoundRecord | ArenaError], paths: list[Path]) -> list[FoundRecord]:
    """Collect the records into a list. Raise the first error among `items`, or an error if there are no records."""
    found = []
    for item in items:
        if isinstance(item, ArenaError):
            raise item
        found.append(item)
    if not found:
        raise ArenaError(f"there is no SGF record in {', '.join(map(str, paths))}")
    return found


def _records(
    paths: Iterable[Path], emit: Emit, encoding: str | None = None, moves_only: bool = False
) -> Iterator[FoundRecord | ArenaError]:
    if encoding is not None:
        check_encoding(encoding)
    skipped = []
    for path, is_named in files_under(paths):
        for item in _contents(path, is_named):
            if isinstance(item, ArenaError):
                yield item
                continue
            name, data = item
            if data is None:
                skipped.append(name)
                continue
            for index, record in enumerate(read_each(data, encoding=encoding, moves_only=moves_only)):
                if isinstance(record, SgfError):
                    yield ArenaError(f"{name}:{record.line}: {record.cause}")
                else:
                    yield FoundRecord(name, record, index)
    if skipped:
        more = f" and {len(skipped) - 1} more" if len(skipped) > 1 else ""
        emit(Notice(f"Skipped {skipped[0]}{more}: not SGF."))


def _contents(path: Path, is_named: bool) -> Iterator[tuple[Path, bytes | None] | ArenaError]:
    """Yield the path and bytes of a file, or of each file inside it if it is an archive. Yield an error if unreadable.

    `is_named` is True if the user gave this file explicitly, and False if it was found in a folder. The bytes are None
    for a file that the user did not give explicitly and that does not look like SGF.
    """

    def is_wanted(name: Path, head: bytes, is_named: bool) -> bool:
        return is_named or ".sgf" in name.name.lower() or is_sgf(head[:_HEAD_BYTES])

    try:
        with open_input(path) as file:
            head = file.read(_HEAD_BYTES)
            if not (is_archive(head) and (is_named or is_archive_name(path.name))):
                yield path, head + file.read(MAX_FILE_BYTES) if is_wanted(path, head, is_named) else None
                return
    except OSError as error:
        yield ArenaError(f"{path}: {error.strerror}")
        return
    for member in read_archive(path, MAX_FILE_BYTES):
        if isinstance(member, ArenaError):
            yield member
        else:
            name = Path(member.name)
            yield name, member.data if is_wanted(name, member.data, is_named and member.is_whole_archive) else None
