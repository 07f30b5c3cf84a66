"""Replacing an entrant whose checkpoint was misread with the corrected entrant."""

from records.db import entrants
from records.db.database import Store


def hand_over_place(store: Store, old: str, new: str) -> None:
    """Transfer the checkpoint paths and children of the entrant `old` to the entrant `new`.

    `old` is then retired and removed from its run. Call this inside a transaction.
    """
    ids = [entrants.id_of(store, old), entrants.id_of(store, new)]
    for statement in (
        "UPDATE OR REPLACE checkpoints SET entrant = ?2 WHERE entrant = ?1",
        "UPDATE entrants SET parent = ?2 WHERE parent = ?1 AND id != ?2",
        "UPDATE entrants SET retired = 1, run = NULL, parent = NULL, parent_is_guess = 0 WHERE id = ?1 AND id != ?2",
    ):
        store.execute(statement, ids)
