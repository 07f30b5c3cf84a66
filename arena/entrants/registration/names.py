"""Choosing the name of a new entrant (rated player). A name that belongs to a different player is never reassigned."""

from pathlib import Path

from msgspec.structs import replace

from arena.base import defaults
from arena.base.errors import UsageError, wrong_usage
from arena.entrants import naming
from arena.entrants.kinds import kind_of
from arena.entrants.options import RegisterOptions
from arena.entrants.renaming import rename_entrant
from arena.entrants.roster import registered_with
from players.agents.builtins import is_reserved, original, split_sims
from records.db import checkpoints, entrants, weights
from records.db.database import Store
from records.db.entrants import Entrant, EntrantKind
from records.transfer.identities import derived_identity
from referee.support.errors import ArenaError
from referee.support.suggestions import option


def check_free_name(name: str) -> str:
    """Return the name if it is valid and not reserved, and otherwise raise `UsageError`.

    The database is not checked.
    """
    with wrong_usage():
        entrants.check_name(name)
    if is_reserved(name) or name == entrants.UNKNOWN:
        raise UsageError(
            f"{name!r} is reserved: it is a built-in's name, or ends like `NAME~2`, which means a second copy of a "
            "player; choose another name"
        )
    return name


def derive_name(store: Store, entrant: Entrant, source: Path, run: str | None) -> str:
    """Return the first free entrant name that can be derived from a checkpoint's path.

    The search settings or part of the model's hash are appended if that is needed to make the name unique.

    Args:
        store: The database.
        entrant: The entrant to name.
        source: The checkpoint's path.
        run: The name of a training run to use as a prefix, or None.

    Raises:
        ArenaError: If every candidate name is taken.
    """
    others = (known for known in registered_with(store, entrant.model) if known.name != entrant.name)
    has_siblings = any(kind_of(known).is_playable for known in others)
    sims = entrant.sims if has_siblings and entrant.sims != defaults.SIMS else None
    names = list(naming.names_for(source, naming.settings_suffix(sims, entrant.precision, entrant.tuning)))
    if has_siblings:
        names.insert(1, next(naming.names_for(source, naming.settings_suffix(entrant.sims, None, entrant.tuning))))
    if run:
        names = [naming.with_run(run, name) for name in names]
    unproven = names_known_only_from_records(store)
    for name in (*names, *(f"{names[0]}-{(entrant.model or '')[:digits]}" for digits in (6, 40))):
        known = entrants.find(store, name)
        if not is_reserved(name) and name not in unproven and (known is None or _can_take_over(known, entrant)):
            return name
    raise ArenaError(f"every name that can be derived from the path is taken; choose one with {option('name')}")


def given_generation(path: Path, options: RegisterOptions) -> int | None:
    """Return the generation that the user gave, either with `--generation` or as part of `--name`."""
    if options["generation"] is None and options["name"]:
        return naming.generation_in_name(options["name"], path)
    return options["generation"]


def derive_program_name(store: Store, entrant: Entrant, source: Path, run: str | None) -> str:
    """Return a free entrant name for an outside program that plays with the checkpoint `source`.

    If checkpoints in the same folder are also registered with another command, or with the arena's own search, the
    program's name is appended, as in `gen5-bot`. See `derive_name` for the arguments.
    """
    beside = checkpoints.entrants_under(store, naming.absolute(source).parent)
    is_shared = any(each.command != entrant.command for each in beside)
    suffix = naming.settings_suffix(None, None, None, entrant.command or ()) if is_shared else ""
    names = list(naming.names_for(naming.without_other_extension(source), suffix))
    names = [naming.with_run(run, name) for name in names] if run else names
    # Two commands with the same suffix are told apart by a hash of the command, which is the same for the whole run.
    marks = derived_identity(entrant.command)[:6], entrant.identity
    is_second_command = any(each.command not in (None, entrant.command) and each.name == names[0] for each in beside)
    candidates = [*([] if is_second_command else names), *(f"{names[0]}-{mark}" for mark in marks)]
    unproven = names_known_only_from_records(store)
    for name in candidates:
        if not is_reserved(name) and name not in unproven and entrants.find(store, name) is None:
            return name
    raise ArenaError(f"every name that can be derived from the path is taken; choose one with {option('name')}")


def names_known_only_from_records(store: Store) -> set[str]:
    """Return the player names from imported games that do not record which model played.

    A new entrant is never given one of these names automatically, since it would inherit games that another model may
    have played. If such a name is `NAME~2` or `NAME@100`, which mean a copy of `NAME`, then `NAME` is included too.
    """
    imported = entrants.select(store, "WHERE kind = ? AND model IS NULL", EntrantKind.IMPORTED)
    return {name for each in imported for name in (each.name, split_sims(original(each.name))[0])}


def name_of_imported(store: Store, entrant: Entrant) -> str | None:
    """Return the name to use for a new network that already appears in imported games, or None if it does not.

    By default, this is the name that it has in those games. If the user chose a name (`entrant.name`), that name is
    returned instead, and the player in the imported games is renamed to it if it is free.
    """
    imported = entrants.with_identity(store, entrants.network_identity(entrant))
    if imported is None or imported.kind is not EntrantKind.IMPORTED:
        return None
    if not entrant.name:
        return imported.name
    if entrants.find(store, entrant.name) is None:
        rename_entrant(store, imported.name, entrant.name)
    return entrant.name


def claim_name(store: Store, entrant: Entrant, notes: list[str]) -> Entrant:
    """Store a new entrant under its name, and return it as stored.

    The name may already belong to a player that is known only from imported games. If those games record the same model
    and search settings, or no model at all, they become the new entrant's games. A note that says so is then appended
    to `notes`.

    Raises:
        ArenaError: If the name belongs to any other player.
    """
    if known := entrants.find(store, entrant.name):
        if not _can_take_over(known, entrant):
            holder = "other weights" if known.model else "another entrant"
            if known.model and known.model == entrant.model:
                holder = (
                    f"these weights with {known.sims} simulations in {known.precision} {known.tuning or ''}".strip()
                )
            raise ArenaError(f"the name {entrant.name!r} is taken by {holder}; give another {option('name')}")
        notes.append(f"the imported games of {entrant.name!r} now count as this entrant's")
        generation = known.generation if entrant.generation is None else entrant.generation
        entrant = replace(entrant, generation=generation, note=known.note, tags=known.tags)
        entrant = entrant.with_given("generation") if generation == known.generation is not None else entrant
    return entrants.save(store, entrant)


def _can_take_over(known: Entrant, entrant: Entrant) -> bool:
    """Return whether a new entrant may take over the name and games of `known`.

    It may if `known` comes from imported games, and either has the same model and settings or has no recorded model.
    """
    is_same = known.strength == entrant.strength or known.identity == entrants.network_identity(entrant)
    return known.kind is EntrantKind.IMPORTED and (known.model is None or is_same)


def is_named_after_a_copy(store: Store, known: Entrant, source: Path) -> bool:
    """Return whether an entrant was named after a file like `best.pt`, while `source` is numbered, like `gen5.pt`.

    The caller must know that `source` holds the entrant's weights.
    """
    first = Path(weights.source_of(store, known.model or "") or "")
    return naming.suggests(first, known.name) and naming.numbering_of(source) > naming.numbering_of(first)


def rename_after_file(store: Store, entrant: Entrant, source: Path, run: str | None, notes: list[str]) -> Entrant:
    """Rename an entrant after the checkpoint `source`, and return the entrant.

    If renaming fails, for example because the entrant is playing, it keeps its name. Either way, a note for the user is
    appended to `notes`.
    """
    try:
        with store.transaction():
            name = derive_name(store, entrant, source, run)
            rename_entrant(store, entrant.name, name)
    except ArenaError as error:
        notes.append(f"it keeps its name until this file is registered again, because renaming failed: {error}")
        return entrant
    notes.append(f"it was called {entrant.name!r}, after a copy of this file, and is now {name!r}")
    return replace(entrant, name=name)
