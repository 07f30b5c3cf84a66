"""Queries over all stored models: which are still used by an entrant, and whether their files are intact."""

from pathlib import Path

from records.db import entrants, weights
from records.db.database import Store
from records.db.entrants import EntrantKind
from referee.support.errors import ArenaError

_IN_USE = "SELECT model FROM entrants WHERE model IS NOT NULL"


def files(store: Store, only_in_use: bool) -> set[str]:
    """Return the file names of all stored models or, with `only_in_use`, of the models that an entrant uses."""
    condition = f"sha256 IN ({_IN_USE})" if only_in_use else "1"
    return {Path(file).name for (file,) in store.execute(f"SELECT file FROM models WHERE {condition}")}


def forget_unused(store: Store) -> None:
    """Delete the rows of models that no entrant uses. Their files are not deleted."""
    with store.transaction():
        store.execute(f"DELETE FROM models WHERE sha256 NOT IN ({_IN_USE})")


def read_intact(store: Store, sha256: str) -> bytes | None:
    """Return the contents of a model's file, or None if the file is missing or fails its checksum."""
    file = weights.find(store, sha256)
    try:
        return file.read() if file else None
    except ArenaError:
        return None


def networks_without_weights(store: Store) -> list[str]:
    """Return the names of the registered networks whose weights file is missing or fails its checksum."""
    networks = [each for each in entrants.everyone(store) if each.kind is EntrantKind.NETWORK and not each.is_variant]
    lost = {model for model in {network.model for network in networks} if read_intact(store, model or "") is None}
    return [network.name for network in networks if network.model in lost]
