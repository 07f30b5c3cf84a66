"""Stored weights: a file beside the database for each model, named by its hash."""

import hashlib
from pathlib import Path

from msgspec import Struct

from records.files import atomic_write, printable
from records.store import Store
from referee.errors import ArenaError


class Weights(Struct, frozen=True):
    """Where a model's file is, with the checksum that it must have."""

    path: str
    file_sha256: str
    parameters: int
    layout: str = "{}"
    """As JSON."""

    def read(self) -> bytes:
        """The file, once it is known to be the one that was stored."""
        remedy = "register the checkpoint again to restore them"
        try:
            data = Path(self.path).read_bytes()
        except FileNotFoundError:
            raise ArenaError(f"the stored weights {self.path} are missing; {remedy}") from None
        if hashlib.sha256(data).hexdigest() != self.file_sha256:
            raise ArenaError(f"the stored weights {self.path} have been altered; {remedy}")
        return data


def find(store: Store, sha256: str) -> Weights | None:
    row = store.execute(
        "SELECT file, file_sha256, parameters, layout FROM models WHERE sha256 = ?", [sha256]
    ).fetchone()
    return None if row is None else Weights(str(store.folder / "weights" / Path(row[0]).name), *row[1:])


def save(store: Store, sha256: str, data: bytes, *, suffix: str, layout: str, parameters: int, source: object) -> bool:
    """Store a model unless it is there and intact. Returns whether that restored a missing or altered file."""
    stored = find(store, sha256)
    try:
        if stored is not None and stored.read():
            return False
    except ArenaError:
        pass
    atomic_write(store.folder / "weights" / f"{sha256}{suffix}", data)
    with store.transaction():
        file = {"sha256": sha256, "file": f"{sha256}{suffix}", "file_sha256": hashlib.sha256(data).hexdigest()}
        about = {"layout": layout, "parameters": parameters, "source": printable(source)}
        store.insert("models", file | about, replacing="sha256")
    return stored is not None


def layouts(store: Store) -> dict[str, str]:
    """Each model's layout, as JSON, by its hash."""
    return dict(store.execute("SELECT sha256, layout FROM models").fetchall())
