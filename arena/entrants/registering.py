"""Making entrants of networks. A name, once given, always stands for the same play."""

import dataclasses
import logging
import os
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from arena.base.context import Context
from arena.base.errors import UsageError, wrong_usage
from arena.base.events import Emit, Notice
from arena.entrants.discovery import checkpoints_under
from arena.entrants.events import Registered, RunsFound
from arena.entrants.forks import guess_parents
from arena.entrants.kinds import kind_of
from arena.entrants.names import (
    check_free_name,
    claim_name,
    derive_name,
    is_named_after_a_copy,
    name_of_imported,
    rename_after_file,
)
from arena.entrants.options import RegisterOptions
from arena.entrants.placing import Placer, last_steps, runs_among, with_given_lineage
from arena.entrants.refusals import Refusals
from arena.entrants.registration import Registration
from arena.entrants.roster import registered, set_generation
from players.networks.options import check_options_for_module, check_read_options
from players.search.settings import newest_search_version, tuning_of
from records import entrants, naming, weights
from records.entrants import Entrant, EntrantKind
from records.store import Store
from records.trust import Code
from referee.errors import ArenaError, one_line
from referee.runtime.wording import command, option

if TYPE_CHECKING:
    from players.networks.model import Model
    from players.networks.network import Network

logger = logging.getLogger(__name__)


def check_options(options: RegisterOptions) -> None:
    """Raise now for options that no checkpoint could be registered with."""
    with wrong_usage():
        check_read_options(options)
    if options["name"] is not None:
        check_free_name(options["name"])


def only_checkpoint(model: object) -> Path:
    """The checkpoint that a path stands for, where exactly one is wanted."""
    if not isinstance(model, str | os.PathLike):
        raise UsageError(f"a model is the path of a checkpoint or a torch.nn.Module, not a {type(model).__name__}")
    files = list(islice(checkpoints_under([Path(model)]), 2))
    if len(files) != 1:
        raise UsageError(
            f"{model} holds {'several checkpoints' if files else 'no checkpoint'}; see {command('register_all')}"
        )
    return files[0]


def find_checkpoints(paths: list[Path], options: RegisterOptions, emit: Emit) -> list[Path]:
    """The checkpoints to register. A folder that has none is reported."""
    files = list(checkpoints_under(paths))
    if options["last_step"]:
        files = last_steps(files)
    if options["name"] is not None and len(files) > 1:
        raise UsageError(
            f"{option('name')} is for one checkpoint, not {len(files)}; leave it out, and they are named by path"
        )
    for folder in paths:
        if folder.is_dir() and not any(checkpoints_under([folder])):
            problem = "no file here is named like a checkpoint (.pt, .pth, .pt2, .ckpt, .safetensors, .onnx)"
            emit(Notice(f"{folder}: {problem}", logging.ERROR))
    return files


def register_each(context: Context, files: list[Path], options: RegisterOptions) -> list[Registration]:
    """Register those that can be. Each of the others is reported, and does not stop the rest."""
    if not files:  # This is usual under `watch`, and a `Placer` would read the path of every stored checkpoint.
        return []
    registrations: dict[int, Registration] = {}
    refusals = Refusals(context.emit)
    placer = Placer(context.store, files, options["run"])
    # Numbered files go first, so that a copy such as `best.pt` does not name their entrant.
    for place, file in sorted(enumerate(files), key=lambda each: naming.numbering_of(each[1]), reverse=True):
        try:
            registrations[place] = register_file(context.store, file, options, placer)
        except ArenaError as error:
            refusals.report(file, error)
        else:
            refusals.stop_folding()
            context.emit(Registered(registrations[place], str(file)))
    refusals.finish()
    in_order = [registrations[place] for place in sorted(registrations)]
    guess_parents(context.store, [each.name for each in in_order if each.added])
    if len(files) > 1 and (found := runs_among(context.store, {each.name for each in in_order})):
        context.emit(RunsFound(found))
    return in_order


def with_latest_names(registrations: list[Registration]) -> list[Registration]:
    """Give each registration the name and generation from the last registration of the same model.

    A later file can rename an entrant. All the registrations must have been made with the same options.
    """
    last = {each.sha256: each for each in registrations}
    return [
        dataclasses.replace(each, name=last[each.sha256].name, generation=last[each.sha256].generation)
        for each in registrations
    ]


def register_file(store: Store, path: Path, options: RegisterOptions, placer: Placer) -> Registration:
    from players.networks.reading import read_model  # Torch is imported only once there is a model to read.

    try:
        model = read_model(path, options, options["key"])
    except ArenaError:
        raise
    except Exception as error:  # A damaged file can make torch raise nearly anything.
        logger.debug("reading %s failed", path, exc_info=True)
        raise ArenaError(f"{path}: it cannot be read ({one_line(error)})") from None
    try:
        return register_model(store, model, path, options, placer)
    except (ArenaError, RuntimeError, MemoryError) as error:
        raise ArenaError(f"{path}: {one_line(error)}") from None


def register_one(store: Store, model: object, options: RegisterOptions) -> Registration:
    """Register one network. `model` is a checkpoint's path, or a live module, which is copied and left as it is."""
    if not hasattr(model, "state_dict"):
        file = only_checkpoint(model)
        registration = register_file(store, file, options, Placer(store, [file], options["run"]))
        guess_parents(store, [registration.name] if registration.added else [])
        return registration
    from torch import nn

    from players.networks.model import Model

    if not isinstance(model, nn.Module):
        raise UsageError(f"a {type(model).__name__} is not a torch.nn.Module; give the network that it holds")
    with wrong_usage():
        check_options_for_module(options, options["key"])
    generation = "" if options["generation"] is None else f"-{options['generation']}"
    source = Path("/", type(model).__name__ + generation)
    return register_model(store, Model.of(model), source, options, Placer(store, [source], options["run"]))


def register_model(
    store: Store, model: "Model", source: Path, options: RegisterOptions, placer: Placer | None = None
) -> Registration:
    """Store a model and its entrant. Without a `placer`, its `source` does not give it a run."""
    from arena.entrants import stored_models
    from players.networks.checks import checked

    model = checked(model, options)
    network = _try_out(model, options["precision"])
    notes, calibration = [*network.notes, *network.warnings], tuple(network.calibration or ()) or None
    generation = (
        naming.generation_of(source, options["name"]) if options["generation"] is None else options["generation"]
    )
    data = model.to_bytes()
    if model.layout.can_run_code:
        store.consent.remember(Code.of_file(data, source))
    sha256 = stored_models.stored_hash(store, model, _names_it_may_have(store, source, options))
    is_unplayable = stored_models.is_unplayable(store, sha256, model)
    strength = (sha256, options["sims"], options["precision"], newest_search_version())
    entrant = Entrant(
        options["name"] or "",
        EntrantKind.NETWORK,
        generation,
        *strength,
        calibration=calibration,
        tuning=tuning_of(options),
    )
    run = placer.run_in_name(source) if placer else None
    with store.transaction():
        if known := _find_same(store, entrant):
            entrant = _update(store, known, source, options, notes)
        else:
            notes += _notes_on_other_readings(store, stored_models.hashes_of_other_readings(model))
            name = name_of_imported(store, entrant) or options["name"] or derive_name(store, entrant, source, run)
            entrant = claim_name(store, replace(entrant, name=name), notes)
        entrant = with_given_lineage(store, entrant, options)
        entrant = entrants.save(store, placer.placed(entrant, source) if placer else entrant)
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
    if known and entrant.retired:
        notes.append(f"it is retired; {command('retire', entrant.name, undo=True)} brings it back")
    size = "" if model.layout.is_program else f", {model.parameters:,} parameters"
    return Registration.of(entrant, known is None, f"{model.layout}{size}", notes)


def _names_it_may_have(store: Store, source: Path, options: RegisterOptions) -> set[str]:
    """The given name, those that the path suggests, and those of the entrants that came from this path."""
    hashes = weights.registered_from(store, source.absolute())
    earlier = [known.name for known in registered(store) if known.model in hashes]
    return {options["name"] or "", *naming.names_for(source), *earlier}


def _notes_on_other_readings(store: Store, hashes: set[str]) -> list[str]:
    return [
        f"{known.name!r} is the same network, read another way; if that is wrong, use {command('retire', known.name)}"
        for known in registered(store)
        if known.model in hashes and not known.retired
    ]


def _try_out(model: "Model", precision: str) -> "Network":
    """Evaluate one position, so that a model that cannot play is refused now and not in a tournament."""
    from players.networks.network import Network
    from referee.runtime.warm_up import warm_up

    if model.layout.rates_setups_for:
        raise ArenaError(f"this is a set-up predictor, not a player; use it with {command('setups predict')}")
    network = Network(model, precision)
    network.evaluate([warm_up()])
    return network


def _find_same(store: Store, entrant: Entrant) -> Entrant | None:
    """The entrant with this model and settings, under whichever search version it was registered."""
    same = [
        known
        for known in registered(store)
        if kind_of(known).is_playable and replace(known, search=entrant.search).strength == entrant.strength
    ]
    return next((known for known in same if known.name == entrant.name), same[0] if same else None)


def _update(store: Store, known: Entrant, source: Path, options: RegisterOptions, notes: list[str]) -> Entrant:
    """An entrant that is registered again takes a generation that is given, or its path's if it has none."""
    if options["name"] not in (None, known.name):
        rename = command("rename", known.name, options["name"] or "")
        notes.append(f"no entrant {options['name']!r} was created; {rename} gives these weights that name")
        return known
    generation = options["generation"]
    if generation is None and known.generation is None:
        generation = naming.generation_of(source)
    if generation in (None, known.generation):
        return known
    set_generation(store, known.name, generation)
    notes.append(f"its generation is now {generation}")
    return replace(known, generation=generation)
