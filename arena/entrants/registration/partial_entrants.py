"""Handling of a checkpoint that turns out to have been registered while its file was still being written.

The entrant (rated player) that was made from the incomplete file is retired, and its games are left out of the ratings.
"""

from pathlib import Path

from msgspec.structs import replace

from arena.entrants import checkpoint_copies
from arena.entrants.registration import partial_files
from arena.entrants.renaming import rename_entrant
from arena.entrants.roster import variants_of
from records.db import checkpoints, editing, entrants
from records.db.checkpoints import Checkpoint
from records.db.database import Store
from records.db.entrants import Entrant, free_name


def set_partial_version_aside(store: Store, path: Path, now: Checkpoint, new: Entrant, notes: list[str]) -> str | None:
    """Retire the entrant, if any, that was registered from a half-written version of this checkpoint.

    That entrant is renamed to `NAME-partial`, and its games are excluded from the ratings.

    Args:
        store: The database, within a transaction.
        path: The checkpoint's path.
        now: The checkpoint's current state.
        new: The entrant that is being registered from the checkpoint. Its name is empty unless the user gave one.
        notes: A list to which a note for the user is appended.

    Returns:
        The name that has become free, or None if no entrant was retired.

    Raises:
        EntrantInUse: If the entrant to be retired is playing.
    """
    for earlier in reversed(checkpoints.at_path(store, now.path)):
        partial = entrants.find(store, earlier.entrant)
        if partial is None or (partial.strength[1:], partial.command) != (new.strength[1:], new.command):
            continue
        is_same_checkpoint = new.name in ("", partial.name) and earlier.stamp != now.stamp
        if not is_same_checkpoint or not (
            partial_files.completes(path, now.stamp or (), earlier)
            or (partial.checkpoint and checkpoint_copies.is_start_of(store, partial.checkpoint, path))
        ):
            return None
        name = free_name(f"{partial.name}-partial", entrants.names_by_id(store).values())
        rename_entrant(store, partial.name, name)
        no_lineage = {"run_name": None, "generation": None, "step": None, "parent_identity": None, "given": None}
        entrants.save(store, replace(partial, name=name, retired=True, **no_lineage))
        editing.unrate_games(store, [each.name for each in variants_of(store, name)])
        checkpoints.forget(store, name)
        notes.append(
            f"its file had been registered half written; the incomplete network is now {name!r}, "
            "which is retired and whose games are unrated"
        )
        return partial.name
    return None
