"""The stored models as a whole: which are needed, and whether those are intact."""

from pathlib import Path

from records.db import entrants, weights
from records.db.database import Store
from records.db.entrants import EntrantKind
from referee.support.errors import ArenaError

_IN_USE = "SELECT model FROM entrants WHERE model IS NOT NULL"


def files(store: Store, only_in_use: bool) -> set[str]:
    """The names of the files of all models, or of those that some entrant has."""
    condition = f"sha256 IN ({_IN_USE})" if only_in_use else "1"
    return {Path(file).name for (file,) in store.execute(f"SELECT file FROM models WHERE {condition}")}


def forget_unused(store: Store) -> None:
    """Delete the rows of the models that no entrant has. Their files stay."""
    with store.transaction():
        store.execute(f"DELETE FROM models WHERE sha256 NOT IN ({_IN_USE})")


def read_intact(store: Store, sha256: str) -> bytes | None:
    """The model's file, or None if it is missing or altered."""
    file = weights.find(store, sha256)
    try:
        return file.read() if file else None
    except ArenaError:
        return None


def networks_without_weights(store: Store) -> list[str]:
    """The registered networks whose weights are missing or altered."""
    networks = [each for each in entrants.everyone(store) if each.kind is EntrantKind.NETWORK and not each.is_variant]
    lost = {model for model in {network.model for network in networks} if read_intact(store, model or "") is None}
    return [network.name for network in networks if network.model in lost]
