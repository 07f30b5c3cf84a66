"""Reading the records in files and folders, with every problem tied to its file and line."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from arena.events import Emit, Notice
from records.files import files_under
from records.record import Record
from records.sgf import grammar
from records.sgf.reader import read_each
from referee.errors import ArenaError
from referee.types import SETUP_ACTIONS, Position


@dataclass(frozen=True, slots=True)
class FoundRecord:
    """A record with the file that it came from, and its place among that file's games."""

    path: Path
    record: Record
    index: int

    @property
    def where(self) -> str:
        return f"{self.path}:{self.record.line}"

    @property
    def name(self) -> str:
        """The file, with the line only where it is not the first record's."""
        return str(self.path) if self.index == 0 else self.where


def records_under(paths: Iterable[Path], emit: Emit) -> Iterator[FoundRecord | ArenaError]:
    """A folder may hold other files too: those that neither are named nor look like SGF are passed over."""
    passed_over = []
    for path, is_named in files_under(paths):
        try:
            with path.open("rb") as file:
                data = file.read(1 << 16)
                is_sgf = is_named or ".sgf" in path.name.lower() or grammar.looks_like_sgf(grammar.decode(data))
                data += file.read(grammar.MAX_FILE_BYTES) if is_sgf and len(data) == 1 << 16 else b""
        except OSError as error:
            yield ArenaError(f"{path}: {error.strerror}")
            continue
        if not is_sgf:
            passed_over.append(path)
            continue
        for index, record in enumerate(read_each(data)):
            if isinstance(record, grammar.SgfError):
                yield ArenaError(f"{path}:{record.line}: {record.cause}")
                continue
            for warning in record.warnings:
                emit(Notice(f"{path}:{record.line}: {warning}", logging.WARNING))
            yield FoundRecord(path, record, index)
    if passed_over:
        more = f" and {len(passed_over) - 1} more" * (len(passed_over) > 1)
        emit(Notice(f"Passed over {passed_over[0]}{more}: not SGF."))


def all_records(paths: Iterable[Path], emit: Emit) -> list[FoundRecord]:
    """Every record under these paths. Raises at the first that is damaged, and if there are none."""
    paths, found = list(paths), []
    for item in records_under(paths, emit):
        if isinstance(item, ArenaError):
            raise item
        found.append(item)
    if not found:
        raise ArenaError(f"there is no SGF record in {', '.join(map(str, paths))}")
    return found


def first_record(path: Path, emit: Emit) -> Record:
    first, *others = all_records([path], emit)
    if others:
        emit(Notice(f"Taking the first of the {len(others) + 1} games in {path}."))
    return first.record


def starting_position(record: Record) -> Position:
    """An unfinished game goes on from where it stops. A finished one gives its set-up."""
    return Position(record.tiles, record.history[:SETUP_ACTIONS] if record.outcome else record.history)


def read_setups(paths: Iterable[Path], emit: Emit) -> tuple[Position, ...]:
    return tuple(dict.fromkeys(starting_position(found.record) for found in all_records(paths, emit)))
