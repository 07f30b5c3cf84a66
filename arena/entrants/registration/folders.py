"""Registration of many checkpoint files at once. Unchanged files are skipped, and training runs are then inferred."""

import dataclasses
import logging
import os
import sqlite3
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from arena.base.context import Context
from arena.base.errors import UsageError, wrong_usage
from arena.base.events import Emit, Notice
from arena.base.text import plural
from arena.entrants import naming
from arena.entrants.in_use import EntrantInUse
from arena.entrants.lineage.forecast import Forecast, last_steps
from arena.entrants.lineage.history import update_history
from arena.entrants.lineage.patterns import PathPattern, written_as_patterns
from arena.entrants.options import RegisterOptions
from arena.entrants.registration.any_format import any_checkpoints_under
from arena.entrants.registration.checkpoint_programs import register_with_command
from arena.entrants.registration.discovery import checkpoints_under
from arena.entrants.registration.events import FoundRun, Registered, RunsFound
from arena.entrants.registration.file_state import reading_digest, stamp_of
from arena.entrants.registration.names import is_named_after_a_copy
from arena.entrants.registration.networks import CheckpointSource, register_file, register_model, register_unchanged
from arena.entrants.registration.programs import command_words
from arena.entrants.registration.refusals import Refusals
from arena.entrants.registration.result import Registration
from arena.entrants.registration.run_conventions import RunConventions, run_of_module
from players.networks.options import check_options_for_module
from records.db import entrants, lineage
from records.db.checkpoints import Checkpoint
from records.db.database import Store
from referee.support.errors import ArenaError
from referee.support.suggestions import command, option

_MAX_PATTERNS_SHOWN = 3


def find_checkpoints(paths: list[Path], options: RegisterOptions, emit: Emit) -> list[Path]:
    """Return the checkpoints to register from the given files and folders.

    Args:
        paths: Checkpoint files, and folders to search.
        options: The registration options, of which `pattern` and `last_step` filter the files.
        emit: Receives notices about files that do not match the pattern, and about folders with no checkpoint.

    Raises:
        UsageError: If no checkpoint matches the pattern, or if one `name` is given for several checkpoints.
    """
    found = _checkpoints_at(paths, options)
    if not found and options["command"] is not None:  # Find one to show, if it is the pattern that matches nothing.
        found = _checkpoints_at(paths, {**options, "pattern": None})
    files = matching(found, options["pattern"])
    if found and not files:
        raise UsageError(
            f"no checkpoint matches {option('pattern', options['pattern'])}; the first one found is {found[0]}"
        )
    if len(files) < len(found):
        emit(Notice(f"Left out {plural(len(found) - len(files), 'file')} that the pattern does not match."))
    if options["last_step"]:
        files = last_steps(files, options["pattern"])
    if options["name"] is not None and len(files) > 1:
        raise UsageError(
            f"{option('name')} is for one checkpoint, not {len(files)}; "
            "leave it out to name each entrant after its path"
        )
    for folder in paths:
        if folder.is_dir() and not any(file.is_relative_to(folder) for file in found):
            if _checkpoints_at([folder], options):
                continue
            problem = "no file here is named like a checkpoint (.pt, .pth, .pt2, .ckpt, .safetensors, .onnx)"
            if options["command"] is not None:
                problem = (
                    f"nothing here is named like a checkpoint; select the files or folders with {option('pattern')}"
                )
            emit(Notice(f"{folder}: {problem}", logging.ERROR))
    return files


def _checkpoints_at(paths: list[Path], options: RegisterOptions) -> list[Path]:
    """Return the checkpoints in these files and folders.

    With the option `command`, they may be in any format. Otherwise only formats that the arena can load are included.
    """
    if options["command"] is None:
        return list(checkpoints_under(paths))
    return any_checkpoints_under(paths, options["pattern"], command_words(options["command"]))


def matching(files: list[Path], pattern: str | None) -> list[Path]:
    """Return the files that match the user's `--pattern`, or all of them if there is none."""
    if pattern is None:
        return files
    compiled = PathPattern(pattern)
    return [file for file in files if compiled.fields_of(naming.absolute(file)) is not None]


def register_each(
    context: Context, files: list[Path], options: RegisterOptions, to_retry: set[Path] | None = None
) -> list[Registration]:
    """Register several checkpoints. A file that cannot be registered is reported, and does not stop the others.

    Args:
        context: The call's context.
        files: The checkpoints.
        options: The registration options, which apply to every file.
        to_retry: If given, each file that is worth trying again later is added to this set. That is a file that failed
            for a transient reason such as a full disk, or one whose entrant could not be renamed while it was playing.

    Returns:
        A registration for each file that was accepted, in the order of `files`.
    """
    if not files:  # Common under `watch`. Building a `Forecast` would parse every stored checkpoint's path.
        return []
    store, batch, refusals = context.store, _Batch(context.store, files, options), Refusals(context.emit)
    registrations: dict[Path, Registration] = {}
    # Register numbered files first, so that an entrant is named after `gen5.pt` and not after its copy `best.pt`.
    for file in sorted(files, key=naming.numbering_of, reverse=True):
        try:
            registrations[file] = registration = batch.register(file)
        except ArenaError as error:
            refusals.report(file, error)
            if to_retry is not None and _is_transient(error):
                to_retry.add(file)
        else:
            refusals.stop_grouping()
            context.emit(Registered(registration, str(file)))
            if to_retry is not None and not registration.added and _awaits_renaming(store, registration, file):
                to_retry.add(file)
    refusals.finish()
    registered = [
        file for file in files if file in registrations and not batch.conventions.is_withdrawn(registrations[file])
    ]
    finished = batch.finish({file: registrations[file] for file in registered})
    if len(files) > 1 and (found := _runs_among(store, {each.name for each in finished})):
        context.emit(RunsFound(found, batch.forecast.patterns(registered)[:_MAX_PATTERNS_SHOWN]))
    without_a_run = [file for file, each in zip(registered, finished, strict=True) if each.run is None]
    if uncertain := batch.forecast.uncertain(without_a_run):
        context.emit(Notice(_advice_on_order(len(uncertain), written_as_patterns(uncertain)[0]), logging.WARNING))
    return finished


def register_one(store: Store, model: object, options: RegisterOptions) -> Registration:
    """Register one network as an entrant.

    The network plays with the arena's search, or through an outside program if the option `command` is given.

    Args:
        store: The database.
        model: The path of a checkpoint, or a `torch.nn.Module`. A module is copied, and is not modified.
        options: The registration options.

    Returns:
        The entrant, which may have been registered already.

    Raises:
        ArenaError: If the model cannot be read or cannot play, or if its name is taken.
    """
    if not hasattr(model, "state_dict"):
        file = only_checkpoint(model, options)
        if not matching([file], options["pattern"]):
            raise UsageError(f"{file} does not match {option('pattern', options['pattern'])}")
        batch = _Batch(store, [file], options)
        (registration,) = batch.finish({file: batch.register(file)})
        if registration.run is None and (uncertain := batch.forecast.uncertain([file])):
            registration.notes.append(_advice_on_order(1, written_as_patterns(uncertain)[0]))
        return registration
    if options["command"] is not None:
        raise UsageError(f"{option('command')} needs a checkpoint on disk; save the module, and pass its path")
    from torch import nn  # Torch is imported only once there is a model to read.

    from players.networks.model import Model

    if not isinstance(model, nn.Module):
        raise UsageError(f"a {type(model).__name__} is not a torch.nn.Module; pass the torch.nn.Module that it wraps")
    with wrong_usage():
        check_options_for_module(options, options["key"])
    path, now = naming.path_of_module(model), time.time_ns()
    naming_path = path if options["generation"] is None else path.with_name(f"{path.name}-{options['generation']}")
    conventions = RunConventions(store, options, {path: run_of_module(store, path, options)})
    checkpoint = Checkpoint("", path, (), written_at=now, registered_at=now)
    source = CheckpointSource(checkpoint, checked=partial(conventions.checked, path))
    conventions.record(path, registration := register_model(store, Model.of(model), naming_path, options, source))
    return _up_to_date(store, [registration], update_history(store, [path]))[0]


def only_checkpoint(model: object, options: RegisterOptions) -> Path:
    """Return the single checkpoint at a path, which may be a folder. Raise `UsageError` unless there is exactly one."""
    if not isinstance(model, str | os.PathLike):
        raise UsageError(f"a model must be the path of a checkpoint or a torch.nn.Module, not a {type(model).__name__}")
    files = _checkpoints_at([Path(model)], options)
    if len(files) != 1:
        raise UsageError(
            f"{model} holds {'several checkpoints' if files else 'no checkpoint'}; "
            f"give one checkpoint, or use {command('register_all')} for a folder of them"
        )
    return files[0]


def with_latest_names(registrations: list[Registration]) -> list[Registration]:
    """Update each registration result to the latest name and generation of its entrant.

    A later file can rename an entrant. For example, the entrant `best` becomes `gen5` when `gen5.pt` turns out to hold
    the same weights as `best.pt`. All the registrations must have been made with the same options.
    """
    last = {each.sha256: each for each in registrations}
    return [
        dataclasses.replace(each, name=last[each.sha256].name, generation=last[each.sha256].generation)
        for each in registrations
    ]


class _Batch:
    """The checkpoint files that one call registers.

    `register` stores each file, and `finish` then assigns the files to training runs.
    """

    def __init__(self, store: Store, files: Sequence[Path], options: RegisterOptions) -> None:
        self._store, self._options = store, options
        self._began, self._digest = time.time_ns(), reading_digest(options) if options["command"] is None else None
        self.forecast = Forecast(store, files, options["pattern"], options["run"])
        in_order = sorted(
            files, key=lambda file: lineage.order_of((at := self.forecast.reading(file)).generation, at.step)
        )
        self.conventions = RunConventions(store, options, {file: self.forecast.run_of(file) for file in in_order})

    def register(self, file: Path) -> Registration:
        """Register one file. The run and step in the result are provisional until `finish` is called."""
        stamp, options, reading = stamp_of(file), self._options, self.forecast.reading(file)
        written_at = max((modified for _, modified, _ in stamp), default=0)
        checkpoint = Checkpoint(
            "", naming.absolute(file), stamp, self._digest, options["pattern"], {}, written_at, self._began
        )
        if (target := naming.absolute(Path(os.path.realpath(reading.origin.folder)))) != reading.origin.folder:
            checkpoint = dataclasses.replace(checkpoint, linked_folder=str(target))
        source = CheckpointSource(
            checkpoint, self.forecast.run_in_name(file), reading.generation, partial(self.conventions.checked, file)
        )
        arguments = self._store, file, options, source
        if options["command"] is None:
            registration = register_unchanged(*arguments) or register_file(*arguments)
        else:
            registration = register_with_command(*arguments)
        self.conventions.record(file, registration)
        step = reading.step if registration.step is None else registration.step
        return dataclasses.replace(registration, run=registration.run or self.forecast.run_of(file), step=step)

    def finish(self, registrations: dict[Path, Registration]) -> list[Registration]:
        """Recompute the training runs, and return the registrations with their final runs, generations and steps."""
        notes = update_history(self._store, [naming.absolute(file) for file in registrations])
        return _up_to_date(self._store, list(registrations.values()), notes)


def _up_to_date(store: Store, registrations: list[Registration], notes: dict[str, str]) -> list[Registration]:
    """Return the registrations refreshed from the database, adding each entrant's note from `notes`, if it has one."""
    stored, updated = {entrant.name: entrant for entrant in entrants.everyone(store)}, []
    for each in registrations:
        if entrant := stored.get(each.name):
            all_notes = [*each.notes, notes[each.name]] if each.name in notes else each.notes
            each = Registration.of(entrant, each.added, each.description, all_notes)
        updated.append(each)
    return updated


def _runs_among(store: Store, names: set[str]) -> list[FoundRun]:
    """Return a summary of each whole training run that contains one of the named entrants."""
    return [
        FoundRun(
            run,
            len(own),
            sorted({each.entrant.generation for each in own if each.entrant.generation is not None}),
            sorted({each.entrant.step for each in own if each.entrant.step is not None}),
            own[0].parent,
            own[0].entrant.parent_is_guess,
        )
        for run, own in lineage.by_run(lineage.lineages(store)).items()
        if run and any(each.entrant.name in names for each in own)
    ]


def _advice_on_order(count: int, pattern: str) -> str:
    """Return a warning that the order of `count` checkpoints could not be inferred, which suggests `pattern`."""
    if "{step}" not in pattern and "{generation}" not in pattern:
        remedy = (
            f"register them again with {option('pattern', pattern)}, writing {{step}} for the field that orders them"
        )
    else:
        remedy = f"register them again with {option('pattern', pattern)} if that pattern is right"
    return f"the training run and order of {plural(count, 'checkpoint')} cannot be inferred from the paths; {remedy}"


def _is_transient(error: BaseException | None) -> bool:
    """Return whether an error is due to the state of the machine or the database, and not to the file's contents."""
    while error is not None:
        if isinstance(error, MemoryError | sqlite3.Error | EntrantInUse) or getattr(error, "errno", None):
            return True
        error = error.__cause__ or error.__context__
    return False


def _awaits_renaming(store: Store, registration: Registration, file: Path) -> bool:
    """Return whether the entrant is still named after a duplicate of `file`, such as `best.pt`, and not after `file`.

    That happens when the entrant could not be renamed because it was playing.
    """
    entrant = entrants.find(store, registration.name)
    return entrant is not None and is_named_after_a_copy(store, entrant, file)
