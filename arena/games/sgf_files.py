"""Reading the records in files, folders and archives, with every problem tied to its file and line."""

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
    """A record with the file that it came from, and its place among that file's games."""

    path: Path
    """The file's path. For a file in an archive, that is the archive's path and then the path inside it."""
    record: Record
    index: int

    @property
    def where(self) -> str:
        return f"{self.path}:{self.record.line}"

    @property
    def name(self) -> str:
        """The record's name in a table: its file, and also its line unless it is the file's first record."""
        return str(self.path) if self.index == 0 else self.where


def records_under(paths: Iterable[Path], emit: Emit, encoding: str | None = None) -> Iterator[FoundRecord | ArenaError]:
    """Yield each record, or an error for a damaged one. A warning that a file repeats is given once."""
    given: set[tuple[Path, str]] = set()
    for item in _records(paths, emit, encoding):
        if isinstance(item, FoundRecord):
            for warning in item.record.warnings:
                if (item.path, warning) not in given:
                    given.add((item.path, warning))
                    emit(Notice(f"{item.where}: {warning}", logging.WARNING))
        yield item


def all_records(paths: Iterable[Path], emit: Emit) -> list[FoundRecord]:
    """Every record, for a caller that needs only the moves. Raises at a damaged record, and if there is none."""
    paths = list(paths)
    found = _all(_records(paths, emit, moves_only=True), paths)
    for item in found:
        if item.record.warnings:  # Those about the encoding of its names do not matter here.
            for warning in item.record.game().setup_warnings():
                emit(Notice(f"{item.where}: {warning}", logging.WARNING))
    return found


def first_record(path: Path, emit: Emit, encoding: str | None = None) -> Record:
    first, *others = _all(records_under([path], emit, encoding), [path])
    if others:
        emit(Notice(f"Taking the first of the {len(others) + 1} games in {path}."))
    return first.record


def start_of_record(record: Record) -> Position:
    """The starting position that a record gives: a finished game's set-up, or where an unfinished game stops."""
    return Position(record.tiles, record.history[:SETUP_ACTIONS] if record.outcome else record.history)


def read_setups(paths: Iterable[Path], emit: Emit) -> tuple[Position, ...]:
    return tuple(dict.fromkeys(start_of_record(found.record) for found in all_records(paths, emit)))


def _all(items: Iterable[FoundRecord | ArenaError], paths: list[Path]) -> list[FoundRecord]:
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
    passed_over = []
    for path, is_named in files_under(paths):
        for item in _contents(path, is_named):
            if isinstance(item, ArenaError):
                yield item
                continue
            name, data = item
            if data is None:
                passed_over.append(name)
                continue
            for index, record in enumerate(read_each(data, encoding=encoding, moves_only=moves_only)):
                if isinstance(record, SgfError):
                    yield ArenaError(f"{name}:{record.line}: {record.cause}")
                else:
                    yield FoundRecord(name, record, index)
    if passed_over:
        more = f" and {len(passed_over) - 1} more" if len(passed_over) > 1 else ""
        emit(Notice(f"Passed over {passed_over[0]}{more}: not SGF."))


def _contents(path: Path, is_named: bool) -> Iterator[tuple[Path, bytes | None] | ArenaError]:
    """Yield the name and bytes of a file, or of each file in it if it is an archive.

    The bytes are None for a file that the user did not name and that does not look like SGF.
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
