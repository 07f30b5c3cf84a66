"""Taking an entrant out of the ratings, once its file turns out to have been registered half written."""

from pathlib import Path

from msgspec.structs import replace

from arena.entrants.registration import partial_files
from arena.entrants.renaming import rename_entrant
from arena.entrants.roster import variants_of
from records.db import checkpoints, editing, entrants
from records.db.checkpoints import Checkpoint
from records.db.database import Store
from records.db.entrants import Entrant
from records.naming import free_name


def set_partial_version_aside(store: Store, path: Path, now: Checkpoint, new: Entrant, notes: list[str]) -> str | None:
    """If this file completes one that is registered, retire that entrant as `NAME-partial` and unrate its games.

    Args:
        store: The database, within a transaction.
        path: The file.
        now: Its present state.
        new: The entrant that is being made of it. Its name is empty unless the user gave one.
        notes: Gains a sentence for the user.

    Returns:
        The name that has become free, if any.

    Raises:
        EntrantInUse: If the partial entrant is playing.
    """
    for earlier in reversed(checkpoints.at_path(store, now.path)):
        partial = entrants.find(store, earlier.entrant)
        if partial is None or partial.strength[1:] != new.strength[1:]:
            continue
        is_same_checkpoint = new.name in ("", partial.name) and earlier.stamp != now.stamp
        if not is_same_checkpoint or not partial_files.completes(path, now.stamp or (), earlier):
            return None
        name = free_name(f"{partial.name}-partial", entrants.names_by_id(store).values())
        rename_entrant(store, partial.name, name)
        unplaced = {"run_name": None, "generation": None, "step": None, "parent_identity": None, "given": None}
        entrants.save(store, replace(partial, name=name, retired=True, **unplaced))
        editing.unrate_games(store, [each.name for each in variants_of(store, name)])
        checkpoints.forget(store, name)
        notes.append(f"its file had been registered half written; that network is now {name!r}, retired and unrated")
        return partial.name
    return None
