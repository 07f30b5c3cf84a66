"""Making entrants of networks. A name, once given, always stands for the same play."""

import dataclasses
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from arena.base.errors import wrong_usage
from arena.entrants.kinds import kind_of
from arena.entrants.lineage.given import with_given_lineage
from arena.entrants.lineage.patterns import PathPattern
from arena.entrants.options import RegisterOptions
from arena.entrants.registration import partial_files
from arena.entrants.registration.exported_settings import search_for
from arena.entrants.registration.names import (
    check_free_name,
    claim_name,
    derive_name,
    is_named_after_a_copy,
    name_of_imported,
    rename_after_file,
)
from arena.entrants.registration.partial_entrants import set_partial_version_aside
from arena.entrants.registration.result import Registration
from arena.entrants.roster import registered_with, set_generation
from players.networks.layout import Layout, layout_in
from players.networks.options import check_read_options
from records import naming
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
class NetworkSource:
    """Where a network that is being registered comes from.

    Attributes:
        checkpoint: The row to store for its path, still without its entrant.
        run_in_name: The run that a new entrant's name begins with, if any.
        generation: The generation that its path gives.
        checked: Checks its model with the conventions of its run.
    """

    checkpoint: Checkpoint
    run_in_name: str | None = None
    generation: int | None = None
    checked: "Callable[[Model], Model] | None" = None


def check_options(options: RegisterOptions) -> None:
    """Raise now for options that no checkpoint could be registered with."""
    with wrong_usage():
        check_read_options(options)
    if options["name"] is not None:
        check_free_name(options["name"])
    if options["pattern"] is not None:
        PathPattern(options["pattern"])


def register_unchanged(
    store: Store, path: Path, options: RegisterOptions, arrival: NetworkSource
) -> Registration | None:
    """Register a file without reading it, if it was last registered in the same state and way. Otherwise give None."""
    now = arrival.checkpoint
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
    entrant = _with_lineage(store, known, options, None)
    if entrant != known or now.pattern not in (None, same[-1].pattern):
        with store.transaction():
            entrants.save(store, entrant)
            checkpoints.save(store, dataclasses.replace(same[-1], pattern=now.pattern))
    return Registration.of(entrant, False, _description(layout, file.parameters), _notes_if_retired(entrant))


def register_file(store: Store, path: Path, options: RegisterOptions, arrival: NetworkSource) -> Registration:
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
        checkpoint = dataclasses.replace(arrival.checkpoint, saved=saved, written_part=written_part)
        return register_model(store, model, path, options, dataclasses.replace(arrival, checkpoint=checkpoint))
    except (ArenaError, RuntimeError, MemoryError) as error:
        raise ArenaError(f"{path}: {one_line(error)}") from None


def register_model(
    store: Store, model: "Model", source: Path, options: RegisterOptions, arrival: NetworkSource | None = None
) -> Registration:
    """Store a model and its entrant. With an `arrival`, `update_history` will give it a run."""
    from arena.entrants.registration import stored_models
    from players.networks.validation.checks import checked

    model, search = search_for(model, source, options)
    model = arrival.checked(model) if arrival and arrival.checked else checked(model, options)
    network = _try_out(model, search.precision)
    notes, calibration = [*network.notes, *network.warnings], tuple(network.calibration or ()) or None
    generation = options["generation"]
    if generation is None and options["name"]:
        generation = naming.generation_in_name(options["name"], source)
    data = model.to_bytes()
    if model.layout.can_run_code:
        store.consent.remember(StoredCode.of_file(data, source))
    sha256 = stored_models.stored_hash(store, model, _names_it_may_have(store, source, options))
    is_unplayable = stored_models.is_unplayable(store, sha256, model)
    strength = (sha256, search.sims, search.precision, search.search)
    entrant = Entrant(
        options["name"] or "",
        EntrantKind.NETWORK,
        arrival.generation if arrival and generation is None else generation,
        *strength,
        calibration=calibration,
        tuning=search.tuning,
    )
    run = arrival.run_in_name if arrival else None
    with store.transaction():
        if known := _find_same(store, entrant):
            is_unchanged_parent = options["parent"] == known.name  # Training left the candidate equal to the champion.
            if is_unchanged_parent:
                notes.append("it has the same weights as the parent that was given, so it is that entrant")
            if is_unchanged_parent or options["name"] not in (None, known.name):
                # These options describe a new entrant, which is not created.
                options = {**options, "run": None, "generation": None, "step": None, "parent": None}
            entrant, generation = _update(store, known, options, notes), options["generation"]
        else:
            freed_name = (
                set_partial_version_aside(store, source, arrival.checkpoint, entrant, notes) if arrival else None
            )
            notes += _notes_on_other_readings(store, stored_models.hashes_of_other_readings(model))
            name = (
                name_of_imported(store, entrant)
                or options["name"]
                or freed_name
                or derive_name(store, entrant, source, run)
            )
            entrant = claim_name(store, replace(entrant, name=name), notes)
            entrant = entrant.with_given("name") if options["name"] else entrant
        entrant = entrants.save(store, _with_lineage(store, entrant, options, generation))
        if arrival:
            checkpoints.save(store, dataclasses.replace(arrival.checkpoint, entrant=entrant.name))
        was_replaced = weights.save(
            store,
            sha256,
            data,
            suffix=model.suffix,
            layout=model.layout.to_json(),
            parameters=model.parameters,
            source=naming.source_text(source, options["name"]),
            overwrite=is_unplayable,
        )
    if is_unplayable:
        notes.append("its stored program no longer ran, and has been replaced; it keeps its games")
    elif was_replaced:
        notes.append("its stored weights were missing or altered, and have been restored")
    if known and options["name"] is None and is_named_after_a_copy(store, known, source):
        entrant = rename_after_file(store, entrant, source, run, notes)
    notes += _notes_if_retired(entrant)
    return Registration.of(entrant, known is None, _description(model.layout, model.parameters), notes)


def _with_lineage(store: Store, entrant: Entrant, options: RegisterOptions, generation: int | None) -> Entrant:
    """Apply the user's options. A checkpoint that a restart put into `RUN (2)` stays there if `RUN` is given again."""
    if (
        entrant.run_name
        and "run" in (entrant.given or ())
        and naming.without_copy_number(entrant.run_name) == options["run"]
    ):
        options = {**options, "run": None}
    return with_given_lineage(store, entrant, options, generation)


def _description(layout: Layout, parameters: int) -> str:
    return str(layout) if layout.is_program else f"{layout}, {parameters:,} parameters"


def _notes_if_retired(entrant: Entrant) -> list[str]:
    return [f"it is retired; {command('retire', entrant.name, undo=True)} brings it back"] if entrant.retired else []


def _names_it_may_have(store: Store, source: Path, options: RegisterOptions) -> set[str]:
    """The given name, those that the path suggests, and those of the entrants that came from this path."""
    earlier = [each.entrant for each in checkpoints.at_path(store, naming.absolute(source))]
    return {options["name"] or "", *naming.names_for(source), *earlier}


def _notes_on_other_readings(store: Store, hashes: set[str]) -> list[str]:
    return [
        f"{known.name!r} is the same network, read another way; if that is wrong, use {command('retire', known.name)}"
        for sha256 in sorted(hashes)
        for known in registered_with(store, sha256)
        if not known.retired
    ]


def _try_out(model: "Model", precision: str) -> "Network":
    """Evaluate one position, so that a model that cannot play is refused now and not in a tournament."""
    from players.networks.network import Network
    from referee.warm_up import warm_up

    if model.layout.rates_setups_for:
        raise ArenaError(f"this is a set-up predictor, not a player; use it with {command('setups predict')}")
    network = Network(model, precision)
    network.evaluate([warm_up()])
    return network


def _find_same(store: Store, entrant: Entrant) -> Entrant | None:
    """The entrant with this model and settings, under whichever search version it was registered."""
    same = [
        known
        for known in registered_with(store, entrant.model)
        if kind_of(known).is_playable and replace(known, search=entrant.search).strength == entrant.strength
    ]
    return next((known for known in same if known.name == entrant.name), same[0] if same else None)


def _update(store: Store, known: Entrant, options: RegisterOptions, notes: list[str]) -> Entrant:
    """An entrant that is registered again takes a generation that is given."""
    if options["name"] not in (None, known.name):
        rename = command("rename", known.name, options["name"] or "")
        notes.append(f"no entrant {options['name']!r} was created; {rename} gives these weights that name")
        return known
    generation = options["generation"]
    if generation in (None, known.generation):
        return known
    set_generation(store, known.name, generation)
    notes.append(f"its generation is now {generation}")
    return replace(known, generation=generation)
