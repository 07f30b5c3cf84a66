"""Writing stored games out as SGF files."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

from arena.results import Result
from records import games
from records.files import atomic_write, file_name
from records.store import Store


@dataclass(frozen=True)
class ExportResult(Result):
    """How many games are now in the folder as SGF files."""

    games: int


def export(store: Store, which: games.Filter, folder: Path) -> ExportResult:
    exported = 0
    for game in games.select(store, which):
        stem = f"{game.id:06d}-{file_name(game.doctor)}-v-{file_name(game.plague)}"
        write_new(folder, stem, game.sgf.encode())
        exported += 1
    return ExportResult(exported)


def write_new(folder: Path, stem: str, data: bytes) -> Path:
    """Write `stem.sgf`. If another file has that name, it is kept, and this one gets a number."""
    paths = (folder / (f"{stem}.sgf" if copy == 1 else f"{stem}-{copy}.sgf") for copy in count(1))
    path = next(path for path in paths if not path.exists() or (path.is_file() and path.read_bytes() == data))
    if not path.exists():
        atomic_write(path, data, durable=False)
    return path
