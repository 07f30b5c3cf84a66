"""Stored weights: one file per model in the database's `.files` folder, named by the model's hash."""

import hashlib
from pathlib import Path

from msgspec import Struct

from records.db.database import Store
from records.files.database_files import read_input
from records.files.writing import atomic_write, printable
from referee.support.errors import ArenaError


class Weights(Struct, frozen=True):
    """A stored model's file path, expected checksum, parameter count and layout (a description of the network)."""

    path: str
    file_sha256: str
    parameters: int
    layout: str
    """The model's `Layout`, which describes the network apart from its weights, as JSON."""

    def read(self) -> bytes:
        """Return the file's contents. Raise `ArenaError` if the file is missing or fails its checksum."""
        remedy = "register the checkpoint again to restore them"
        try:
            data = read_input(Path(self.path))
        except FileNotFoundError:
            raise ArenaError(f"the stored weights {self.path} are missing; {remedy}") from None
        if hashlib.sha256(data).hexdigest() != self.file_sha256:
            raise ArenaError(f"the stored weights {self.path} have been altered; {remedy}")
        return data

    def is_intact(self) -> bool:
        try:
            return bool(self.read())
        except ArenaError:
            return False


def find(store: Store, sha256: str) -> Weights | None:
    return _where(store, "sha256", sha256).get(sha256)


def with_layout(store: Store, layout: str) -> dict[str, Weights]:
    """Return the models whose network description (`Layout` as JSON) equals `layout`, keyed by model hash, oldest
    first.
    """
    return _where(store, "layout", layout)


def _where(store: Store, column: str, value: str) -> dict[str, Weights]:
    query = f"SELECT sha256, file, file_sha256, parameters, layout FROM models WHERE {column} = ? ORDER BY rowid"
    return {
        sha256: Weights(str(store.folder / "weights" / Path(file).name), *rest)
        for sha256, file, *rest in store.execute(query, [value]).fetchall()
    }


def source_of(store: Store, sha256: str) -> str | None:
    """Return the path or other source that a model was first registered from."""
    found: str | None = store.value("SELECT source FROM models WHERE sha256 = ?", [sha256])
    return found


def save(
    store: Store,
    sha256: str,
    data: bytes,
    *,
    suffix: str,
    layout: str,
    parameters: int,
    source: object,
    overwrite: bool = False,
) -> bool:
    """Store a model's file and row, unless an intact copy is already stored.

    Args:
        store: The database.
        sha256: The hash that identifies the model.
        data: The contents of the file.
        suffix: The file's extension, including the dot.
        layout: The model's `Layout`, as JSON.
        parameters: The number of parameters.
        source: Where the model was registered from. An already stored source is kept.
        overwrite: Replace even an intact copy.

    Returns:
        Whether a previously stored model was replaced.
    """
    stored = find(store, sha256)
    if stored is not None and not overwrite and stored.is_intact():
        return False
    with store.transaction():
        atomic_write(path := store.folder / "weights" / f"{sha256}{suffix}", data)
        if stored is None:
            store.remove_on_rollback(path)
        file = {"sha256": sha256, "file": f"{sha256}{suffix}", "file_sha256": hashlib.sha256(data).hexdigest()}
        about = {"layout": layout, "parameters": parameters, "source": source_of(store, sha256) or printable(source)}
        store.insert("models", file | about, replacing="sha256")
    return stored is not None


def layouts(store: Store) -> dict[str, str]:
    """Return each model's network description (its `Layout`) as JSON, keyed by model hash."""
    return dict(store.execute("SELECT sha256, layout FROM models").fetchall())
