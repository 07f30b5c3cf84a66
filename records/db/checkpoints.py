"""The `checkpoints` table: the network files from which entrants (named players) were registered.

The arena infers from these files' paths which training run each entrant belongs to, and the order within the run.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path

from records.db import entrants
from records.db.attributes import Attributes
from records.db.database import Store
from records.db.entrants import Entrant
from records.files.writing import printable

Stamp = tuple[tuple[int, int, int], ...]
"""The size, modification time and change time (in ns) of each file of a checkpoint. Empty for an in-memory module."""


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A path from which an entrant was registered. An overwritten file has one row for each network that it has held.

    Attributes:
        entrant: The entrant's name.
        path: The absolute path.
        stamp: The files' sizes and times when they were last read. None for a row created by a migration.
        reading: A digest of the options and code that the files were last loaded with, or None if unknown.
        pattern: The `--pattern` that the checkpoint was registered with.
        saved: The numbers and short strings that the checkpoint holds in addition to its weights.
        written_at: The file's modification time when it was first registered, in ns.
        registered_at: The start time of the call that first registered the file, in ns.
        written_part: For a file that ended in zeros, and so may have been only partly written, a fingerprint of the
            data before the zeros. It is used to recognise the file if its writing is completed later.
        linked_folder: If the run's folder was reached through a symbolic link, the link's target.
        id: The row id, which increases with each registration.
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
    """Return the checkpoints that were registered from an absolute path, oldest first."""
    return _select(store, "WHERE path = ?", printable(path))


def latest_entrant_at(store: Store, path: Path) -> Entrant | None:
    """Return the entrant that was most recently registered from an absolute path, or None if there is none."""
    registered = at_path(store, path)
    return entrants.find(store, registered[-1].entrant) if registered else None


def entrants_under(store: Store, folder: Path) -> list[Entrant]:
    """Return the entrants that were registered from anywhere below an absolute path."""
    start = printable(folder).rstrip("/")
    clause = "WHERE id IN (SELECT entrant FROM checkpoints WHERE path > ?1 || '/' AND path < ?1 || '0')"  # 0 follows /.
    return entrants.select(store, clause, start)


def save(store: Store, checkpoint: Checkpoint) -> None:
    """Insert a checkpoint, or update the row with the same entrant and path.

    An update changes only `stamp`, `reading`, `saved` and, unless it is None, `pattern`.
    """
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
    """Delete an entrant's rows from the `checkpoints` table. The files are not touched."""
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
