"""The checkpoint files that entrants were registered from. Their paths are the evidence for runs and their order."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from records.db import entrants
from records.db.attributes import Attributes
from records.db.database import Store
from records.files.writing import printable

Stamp = tuple[tuple[int, int, int], ...]
"""The size, modification time and change time (in ns) of each file of a checkpoint. A live module has none."""


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """One path from which one entrant was registered. A file that is overwritten has a row for each of its networks.

    Attributes:
        entrant: The entrant's name.
        path: The absolute path.
        stamp: The files' state when they were last read. It is None for a row that a migration made.
        reading: A digest of the options and code that the files were last read with, or None if that is not known.
        pattern: The `--pattern` that it was registered with.
        saved: The numbers and short strings that are saved beside its weights.
        written_at: Its modification time when it was first registered, in ns.
        registered_at: When the call that first registered it began, in ns.
        written_part: For a file that ended in zeros, what came before those. It shows if the file is completed later.
        linked_folder: If its run's folder was reached through a symbolic link, where that led.
        id: The row's number, which grows with each registration.
    """

    entrant: str
    path: Path
    stamp: Stamp | None = None
    reading: str | None = None
    pattern: str | None = None
    saved: Attributes = field(default_factory=dict)
    written_at: int = 0
    registered_at: int = 0
    written_part: str | None = None
    linked_folder: str | None = None
    id: int = 0


def every_checkpoint(store: Store) -> list[Checkpoint]:
    return _select(store, "")


def at_path(store: Store, path: Path) -> list[Checkpoint]:
    """The rows of an absolute path, oldest first."""
    return _select(store, "WHERE path = ?", printable(path))


def save(store: Store, checkpoint: Checkpoint) -> None:
    """Add a row, or update the one for this entrant and path, which keeps its times and any pattern."""
    store.execute(
        "INSERT INTO checkpoints"
        " (entrant, path, stamp, reading, pattern, saved, written_at, registered_at, written_part, linked_folder)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (path, entrant) DO UPDATE SET stamp = excluded.stamp,"
        " reading = excluded.reading, pattern = coalesce(excluded.pattern, pattern), saved = excluded.saved",
        [
            entrants.id_of(store, checkpoint.entrant),
            printable(checkpoint.path),
            json.dumps(checkpoint.stamp),
            checkpoint.reading,
            checkpoint.pattern,
            json.dumps(checkpoint.saved),
            checkpoint.written_at,
            checkpoint.registered_at,
            checkpoint.written_part,
            checkpoint.linked_folder,
        ],
    )


def forget(store: Store, entrant: str) -> None:
    store.execute("DELETE FROM checkpoints WHERE entrant = ?", [entrants.id_of(store, entrant)])


def _select(store: Store, clause: str, *parameters: object) -> list[Checkpoint]:
    rows = store.execute(
        "SELECT name, path, stamp, reading, pattern, saved, written_at, registered_at, written_part, linked_folder,"
        f" checkpoints.id FROM checkpoints JOIN entrants ON entrants.id = entrant {clause} ORDER BY checkpoints.id",
        parameters,
    )
    return [
        Checkpoint(
            name, Path(path), stamp and tuple(map(tuple, json.loads(stamp))), reading, pattern, json.loads(saved), *rest
        )
        for name, path, stamp, reading, pattern, saved, *rest in rows
    ]
