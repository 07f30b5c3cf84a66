"""Registration of one network as an entrant (a named player that gets a rating).

An entrant's name always refers to the same weights and search settings.
"""

import dataclasses
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from arena.base.errors import wrong_usage
from arena.entrants import naming
from arena.entrants.kinds import kind_of
from arena.entrants.lineage.patterns import PathPattern
from arena.entrants.options import RegisterOptions
from arena.entrants.registration import partial_files
from arena.entrants.registration.exported_settings import SearchChoice, search_for
from arena.entrants.registration.known import notes_if_retired, update_known_entrant, with_lineage
from arena.entrants.registration.names import (
    check_free_name,
    claim_name,
    derive_name,
    given_generation,
    is_named_after_a_copy,
    name_of_imported,
    rename_after_file,
)
from arena.entrants.registration.partial_entrants import set_partial_version_aside
from arena.entrants.registration.programs import check_command_options
from arena.entrants.registration.result import Registration
from arena.entrants.roster import registered_with
from players.networks.layout import Layout, layout_in
from players.networks.options import check_read_options
from records.db import checkpoints, entrants, models, weights
from records.db.checkpoints import Checkpoint
from records.db.database import Store
from records.db.entrants import Entrant, EntrantKind
from records.trust import StoredCode
from referee.support.errors import ArenaError, one_line
from referee.support.suggestions import command

if TYPE_CHECKING:
    from players.networks.model import Model
    from players.networks.network import Network

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class CheckpointSource:
    """The origin of a checkpoint that is being registered, and what was inferred from its path.

    Attributes:
        checkpoint: The database row to store for the path. Its `entrant` field is not yet set.
        run_in_name: The name of a training run to use as a prefix of a new entrant's name, if any.
        generation: The generation that was read from the path, if any.
        checked: A function that validates the model against its run's output conventions, and returns the model to
            store.
    """

    checkpoint: Checkpoint
    run_in_name: str | None = None
    generation: int | None = None
    checked: "Callable[[Model], Model] | None" = None


def check_options(options: RegisterOptions, has_checkpoints: bool = True) -> None:
    """Validate the registration options that do not depend on a checkpoint.

    This reports mistakes before any checkpoint is read. `has_checkpoints` is False for an entrant that has no
    checkpoint, such as a remote player.

    Raises:
        UsageError: If the loading options or the command are invalid, the name is invalid or reserved, or the pattern
            is malformed.
    """
    if has_checkpoints and options["command"] is not None:
        check_command_options(options)
    with wrong_usage():
        check_read_options(options)
    if options["name"] is not None:
        check_free_name(options["name"])
    if options["pattern"] is not None:
        PathPattern(options["pattern"])


def register_unchanged(
    store: Store, path: Path, options: RegisterOptions, source: CheckpointSource
) -> Registration | None:
    """Register a file again without reading it, if neither the file nor the loading options have changed since last
    time.

    Returns:
        The registration, or None if the file has to be read with `register_file`.
    """
    now = source.checkpoint
    same = [
        each for each in checkpoints.at_path(store, now.path) if (each.stamp, each.reading) == (now.stamp, now.reading)
    ]
    if not (same and now.reading and path.is_file()) or (options["name"], options["generation"]) != (None, None):
        return None
    known = entrants.find(store, same[-1].entrant)
    if (
        known is None
        or is_named_after_a_copy(store, known, path)
        or not (file := weights.find(store, known.model or ""))
    ):
        return None
    layout, data = layout_in(file.layout), models.read_intact(store, known.model or "")
    if data is None or (layout.can_run_code and not StoredCode.of_file(data, path).is_trusted):
        return None
    entrant = with_lineage(store, known, options, None)
    if entrant != known or now.pattern not in (None, same[-1].pattern):
        with store.transaction():
            entrants.save(store, entrant)
            checkpoints.save(store, dataclasses.replace(same[-1], pattern=now.pattern))
    return Registration.of(entrant, False, _description(layout, file.parameters), notes_if_retired(entrant))


def register_file(store: Store, path: Path, options: RegisterOptions, source: CheckpointSource) -> Registration:
    """Read a checkpoint file and register its network. On failure, raise an `ArenaError` that names the file."""
    from players.networks.checkpoints.opening import values_beside_weights
    from players.networks.reading import read_model  # Torch is imported only once there is a model to read.

    try:
        model = read_model(path, options, options["key"])
        saved, written_part = values_beside_weights(path), partial_files.written_part(path)
    except ArenaError:
        raise
    except Exception as error:  # A damaged file can make torch raise nearly anything.
        logger.debug("reading %s failed", path, exc_info=True)
        raise ArenaError(f"{path}: it cannot be read ({one_line(error)})") from None
    try:
        checkpoint = dataclasses.replace(source.checkpoint, saved=saved, written_part=written_part)
        return register_model(store, model, path, options, dataclasses.replace(source, checkpoint=checkpoint))
    except (ArenaError, RuntimeError, MemoryError) as error:
        raise ArenaError(f"{path}: {one_line(error)}") from None


def register_model(
    store: Store, model: "Model", path: Path, options: RegisterOptions, source: CheckpointSource | None = None
) -> Registration:
    """Validate a model, and store it with its entrant. An entrant with the same model and search settings is reused.

    Args:
        store: The database.
        model: The model.
        path: The path that the model came from, which is used to name a new entrant.
        options: The registration options.
        source: If given, its checkpoint row is stored too, so that `update_history` can assign the entrant to a run.

    Returns:
        The entrant, whether it is new, and notes for the user.

    Raises:
        ArenaError: If the model cannot play, or if the name is taken by a different player.
    """
    from arena.entrants.registration import stored_models
    from arena.entrants.registration.precision_notes import precision_notes
    from players.networks.validation.checks import checked

    model, search = search_for(model, path, options)
    model = source.checked(model) if source and source.checked else checked(model, options)
    network = _try_out(model, search.precision)
    notes = [*network.notes, *network.warnings, *precision_notes(model, network, search.precision)]
    data = model.to_bytes()
    if model.layout.can_run_code:
        store.consent.remember(StoredCode.of_file(data, path))
    sha256 = stored_models.stored_hash(store, model, _names_it_may_have(store, path, options))
    is_unplayable = stored_models.is_unplayable(store, sha256, model)
    entrant = _draft_entrant(sha256, search, network, path, options, source)
    with store.transaction():
        if known := _find_same(store, entrant):
            entrant = update_known_entrant(store, known, options, notes)
        else:
            entrant = _add_new_entrant(store, entrant, model, path, options, source, notes)
        if source:
            checkpoints.save(store, dataclasses.replace(source.checkpoint, entrant=entrant.name))
        notes += _save_weights(store, sha256, model, data, naming.source_text(path, options["name"]), is_unplayable)
    if known and options["name"] is None and is_named_after_a_copy(store, known, path):
        entrant = rename_after_file(store, entrant, path, source.run_in_name if source else None, notes)
    notes += notes_if_retired(entrant)
    return Registration.of(entrant, known is None, _description(model.layout, model.parameters), notes)


def _draft_entrant(
    sha256: str,
    search: SearchChoice,
    network: "Network",
    path: Path,
    options: RegisterOptions,
    source: CheckpointSource | None,
) -> Entrant:
    """Build the entrant for a model, without storing it. The name is empty unless the user gave one."""
    generation = given_generation(path, options)
    return Entrant(
        name=options["name"] or "",
        kind=EntrantKind.NETWORK,
        generation=source.generation if source and generation is None else generation,
        model=sha256,
        sims=search.sims,
        precision=search.precision,
        search=search.search,
        calibration=tuple(network.calibration or ()) or None,
        tuning=search.tuning,
    )


def _add_new_entrant(
    store: Store,
    draft: Entrant,
    model: "Model",
    path: Path,
    options: RegisterOptions,
    source: CheckpointSource | None,
    notes: list[str],
) -> Entrant:
    """Name a new network entrant (`draft`), apply the user's run, generation, step, parent and tags, and store it."""
    from arena.entrants.registration import stored_models

    freed_name = set_partial_version_aside(store, path, source.checkpoint, draft, notes) if source else None
    notes += _notes_on_other_readings(store, stored_models.hashes_of_other_readings(model))
    name = (
        name_of_imported(store, draft)
        or options["name"]
        or freed_name
        or derive_name(store, draft, path, source.run_in_name if source else None)
    )
    entrant = claim_name(store, replace(draft, name=name), notes)
    entrant = entrant.with_given("name") if options["name"] else entrant
    return entrants.save(store, with_lineage(store, entrant, options, given_generation(path, options)))


def _save_weights(
    store: Store, sha256: str, model: "Model", data: bytes, source_text: str, is_unplayable: bool
) -> list[str]:
    """Store a model's file, and return a note for the user if an existing file had to be replaced.

    Args:
        store: The database.
        sha256: The hash to store the model under.
        model: The model.
        data: The serialized model.
        source_text: A description of where the model came from, which is stored with it.
        is_unplayable: Whether the stored file is intact but fails to run, and so must be overwritten.
    """
    was_replaced = weights.save(
        store,
        sha256,
        data,
        suffix=model.suffix,
        layout=model.layout.to_json(),
        parameters=model.parameters,
        source=source_text,
        overwrite=is_unplayable,
    )
    if is_unplayable:
        return ["its stored model no longer ran, and has been replaced; the entrant keeps its games"]
    return ["its stored weights were missing or altered, and have been restored"] if was_replaced else []


def _description(layout: Layout, parameters: int) -> str:
    return str(layout) if layout.is_exported else f"{layout}, {parameters:,} parameters"


def _names_it_may_have(store: Store, path: Path, options: RegisterOptions) -> set[str]:
    """Return the names under which a checkpoint may already be registered.

    They are the user's `--name`, the names derived from the path, and the entrants registered from that path earlier.
    """
    earlier = [each.entrant for each in checkpoints.at_path(store, naming.absolute(path))]
    return {options["name"] or "", *naming.names_for(path), *earlier}


def _notes_on_other_readings(store: Store, hashes: set[str]) -> list[str]:
    """Return a note about each active entrant that has the same weights, but interprets their outputs differently.

    `hashes` are the model hashes that those other interpretations would have.
    """
    return [
        f"{known.name!r} is the same network, read another way (its policy or value output is interpreted "
        "differently); "
        f"if that entrant was registered by mistake, use {command('retire', known.name)}"
        for sha256 in sorted(hashes)
        for known in registered_with(store, sha256)
        if not known.retired
    ]


def _try_out(model: "Model", precision: str) -> "Network":
    """Load a model and evaluate one position, so that a model that cannot play fails now and not in a tournament."""
    from players.networks.network import Network
    from referee.warm_up import warm_up

    if model.layout.rates_setups_for:
        raise ArenaError(
            "this is a set-up predictor, not a player: it only rates starting positions; "
            f"use it with {command('setups predict')}"
        )
    network = Network(model, precision)
    network.evaluate([warm_up()])
    return network


def _find_same(store: Store, entrant: Entrant) -> Entrant | None:
    """Return the registered entrant with the same model and search settings, ignoring the search version, or None."""
    same = [
        known
        for known in registered_with(store, entrant.model)
        if kind_of(known).is_playable and replace(known, search=entrant.search).strength == entrant.strength
    ]
    return next((known for known in same if known.name == entrant.name), same[0] if same else None)
