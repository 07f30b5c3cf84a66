"""Correction of a stored network whose outputs were misinterpreted, such as a value taken for the wrong side.

The rules for interpreting the policy and value outputs are the network's *output conventions*. With the wrong ones the
network played differently, so the games that it has played stay with a separate, retired entrant.
"""

import dataclasses

from msgspec.structs import replace

from arena.entrants.in_use import check_entrants_idle
from arena.entrants.kinds import kind_of
from arena.entrants.renaming import rename_entrant
from arena.entrants.roster import registered_with, variants_of
from players.networks.options import ReadOptions
from records.db import editing, entrants, weights
from records.db.database import Store
from records.db.editing import supersede_entrant
from records.db.entrants import Entrant, free_name
from records.transfer.identities import split_variant
from records.trust import StoredCode


def correct_model(store: Store, sha256: str, declared: ReadOptions) -> dict[str, str | None]:
    """Store a model again with corrected output conventions, and switch each of its entrants to the corrected model.

    Output conventions say how to interpret the policy and value, for example which side the value is for.

    Args:
        store: The database.
        sha256: The hash of the misread model.
        declared: The output conventions that the user has declared.

    Returns:
        A dict keyed by the name of each corrected entrant. The value is the name of the retired entrant that keeps the
        earlier games, or None if there were none.

    Raises:
        ArenaError: If the model's outputs contradict the conventions, the model is not trusted, or one of its entrants
            is playing.
    """
    from arena.entrants.registration import stored_models
    from players.networks.validation.checks import checked

    if (file := weights.find(store, sha256)) is None:
        return {}
    model = checked(dataclasses.replace(stored_models.trusted_model(store, sha256, file), is_settled=True), declared)
    if model.layout.to_json() == file.layout:
        return {}
    corrected, data, source = (
        stored_models.stored_hash(store, model, set()),
        model.to_bytes(),
        weights.source_of(store, sha256),
    )
    if model.layout.can_run_code:
        store.consent.remember(StoredCode.of_file(data, file.path))
    with store.transaction():
        layout, parameters = model.layout.to_json(), model.parameters
        weights.save(store, corrected, data, suffix=model.suffix, layout=layout, parameters=parameters, source=source)
        misread = [each for each in registered_with(store, sha256) if kind_of(each).is_playable and not each.is_trained]
        return {each.name: _supersede(store, each, corrected) for each in misread}


def remove_if_unplayed(store: Store, name: str) -> bool:
    """Delete an entrant and its variants (`NAME~2`, `NAME@SIMS`), unless any of them is needed.

    An entrant is needed if it has played games, or if it plays Doctor or Plague for a combined entrant.

    Returns:
        Whether the entrant was deleted.
    """
    variants = variants_of(store, name)
    names, identities = [each.name for each in variants], {each.identity for each in variants}
    sides = (side for each in entrants.select(store, "WHERE sides IS NOT NULL") for side in each.sides or ())
    if editing.games_by_tournament(store, names) or any(split_variant(side)[0] in identities for side in sides):
        return False
    check_entrants_idle(store, names)
    editing.delete_entrants(store, names)
    return True


def _supersede(store: Store, old: Entrant, sha256: str) -> str | None:
    """Replace `old` with an entrant that has the same name, training run and parent, but the model `sha256`.

    Returns:
        The name under which `old` is kept as a retired entrant, or None if it was unused and has been deleted.
    """
    aside = free_name(f"{old.name} (misread)", set(entrants.names_by_id(store).values()))
    rename_entrant(store, old.name, aside)
    new = replace(old, model=sha256, identity="", aliases=None)
    # If the corrected network is already an entrant, that entrant keeps its identity and its games.
    if twin := next((each for each in registered_with(store, sha256) if each.strength == new.strength), None):
        rename_entrant(store, twin.name, old.name)
        new = replace(new, identity=twin.identity, aliases=twin.aliases, retired=old.retired and twin.retired)
    entrants.save(store, new)
    supersede_entrant(store, aside, old.name)
    return None if remove_if_unplayed(store, aside) else aside
