"""Registration of a checkpoint with `--command`, so that an outside program plays with it.

The arena stores a copy of the checkpoint, and passes the copy's path to the program in place of `{path}`.
"""

import dataclasses
import filecmp
import os
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from arena.base.text import plural, size
from arena.entrants import checkpoint_copies, naming
from arena.entrants.kinds import kind_of
from arena.entrants.options import RegisterOptions
from arena.entrants.registration.discovery import files_of
from arena.entrants.registration.known import notes_if_retired, update_known_entrant, with_lineage
from arena.entrants.registration.names import claim_name, derive_program_name, given_generation
from arena.entrants.registration.networks import CheckpointSource
from arena.entrants.registration.partial_entrants import set_partial_version_aside
from arena.entrants.registration.programs import command_words
from arena.entrants.registration.result import Registration
from arena.entrants.renaming import rename_entrant
from records.db import checkpoints, entrants, program_files
from records.db.attributes import Attributes
from records.db.database import Store
from records.db.entrants import Entrant, EntrantKind
from records.transfer.identities import derived_identity
from records.trust import StoredCode
from referee.support.errors import ArenaError, one_line


def register_with_command(store: Store, path: Path, options: RegisterOptions, source: CheckpointSource) -> Registration:
    """Register an entrant that is an outside program playing with a checkpoint, and store a copy of the checkpoint.

    Registering the same command and checkpoint contents again returns the same entrant.

    Args:
        store: The database.
        path: The checkpoint: a file or a folder, in any format.
        options: The registration options, with a `command`.
        source: What was inferred from the path.

    Raises:
        ArenaError: If the checkpoint is empty or cannot be copied, or the name is taken. The message names the path.
    """
    try:
        return _register(store, path, options, source)
    except OSError as error:
        raise ArenaError(f"{path}: it cannot be copied ({error.strerror or one_line(error)})") from None
    except ArenaError as error:
        raise ArenaError(f"{path}: {one_line(error)}") from None


def _register(store: Store, path: Path, options: RegisterOptions, source: CheckpointSource) -> Registration:
    files, notes = files_of(path), list[str]()
    if not (total_bytes := sum(file.stat().st_size for file in files)):
        raise ArenaError("the checkpoint is empty; register it again once it has been written")
    draft = _draft_entrant(store, path, options, source)
    assert draft.command and draft.checkpoint
    row = dataclasses.replace(source.checkpoint, saved=_saved_values(path))
    with ExitStack() as stack:
        is_stored = checkpoint_copies.is_intact(store, draft.checkpoint)
        keep = None if is_stored else stack.enter_context(checkpoint_copies.staged_copy(store, path, draft.checkpoint))
        with store.transaction():
            known = _with_identity(store, draft.identity)
            if is_new := known is None or not kind_of(known).is_playable:
                entrant = _add_new_entrant(store, draft, known, path, options, source, notes)
            else:
                assert known is not None
                known = replace(known, command=draft.command, checkpoint=draft.checkpoint)
                known = replace(known, folder=_working_folder(known, notes))
                entrant = update_known_entrant(store, known, options, notes)
                notes += ["its stored checkpoint was missing or altered, and has been restored"] if keep else []
            checkpoints.save(store, dataclasses.replace(row, entrant=entrant.name))
            if keep:
                keep()
            elif not program_files.path_of(store, draft.checkpoint).exists():
                raise ArenaError(
                    "the stored copy of the checkpoint has just been deleted by a clean-up; "
                    "register the checkpoint again"
                )
    # Trust only the folder that the user is in: a stored one may come from someone else's database.
    if entrant.folder == draft.folder:
        store.consent.remember(StoredCode.of_command(draft.command, draft.folder, draft.checkpoint))
    what = f"a folder of {plural(len(files), 'file')}" if path.is_dir() else plural(len(files), "file")
    description = f"{StoredCode.of_command(draft.command, entrant.folder).description} with {what}, {size(total_bytes)}"
    return Registration.of(entrant, is_new, description, [*notes, *notes_if_retired(entrant)])


def _draft_entrant(store: Store, path: Path, options: RegisterOptions, source: CheckpointSource) -> Entrant:
    """Build the entrant for a checkpoint, without storing it. The name is empty unless the user gave one."""
    words, sha256 = command_words(options["command"] or ""), checkpoint_copies.content_hash(path)
    identity, generation = derived_identity("program", words, sha256), given_generation(path, options)
    known = _with_identity(store, identity)
    key = known.checkpoint if known and known.sha256 == sha256 else None  # A copy under another name is not stored.
    return Entrant(
        name=options["name"] or "",
        kind=EntrantKind.COMMAND,
        generation=source.generation if generation is None else generation,
        command=words,
        folder=str(Path.cwd()),
        checkpoint=key or program_files.key_for(sha256, naming.absolute(path).name),
        identity=identity,
    )


def _with_identity(store: Store, identity: str) -> Entrant | None:
    clause = "WHERE identity = ?1 OR instr(aliases, '\"' || ?1 || '\"') ORDER BY identity != ?1"
    return next(iter(entrants.select(store, clause, identity)), None)


def _add_new_entrant(
    store: Store,
    draft: Entrant,
    imported: Entrant | None,
    path: Path,
    options: RegisterOptions,
    source: CheckpointSource,
    notes: list[str],
) -> Entrant:
    """Choose a name for a new outside program, and store it as an entrant.

    If the same player is already known from imported games (`imported`), the new entrant takes over those games.
    """
    freed_name = set_partial_version_aside(store, path, source.checkpoint, draft, notes)
    if imported and draft.name not in ("", imported.name):
        rename_entrant(store, imported.name, draft.name)
    name = draft.name or (imported.name if imported else freed_name)
    entrant = claim_name(
        store, replace(draft, name=name or derive_program_name(store, draft, path, source.run_in_name)), notes
    )
    entrant = entrant.with_given("name") if draft.name else entrant
    return entrants.save(store, with_lineage(store, entrant, options, given_generation(path, options)))


def _working_folder(known: Entrant, notes: list[str]) -> str:
    """Return the working directory for an outside program that is being registered again.

    The program keeps its stored working directory, unless that directory, or a file in it that the command names, is
    gone. The current directory is then used.

    Raises:
        ArenaError: If the command names a file, such as `bot.py`, that differs between the two folders. The entrant's
            games were then played by another program.
    """
    old, new = Path(known.folder or ""), Path.cwd()
    if old == new:
        return str(new)
    named = [word for word in known.command or () if os.path.isfile(new / word)]  # noqa: PTH113 - it never raises
    if not (os.path.isdir(old) and all(os.path.isfile(old / word) for word in named)):  # noqa: PTH112, PTH113
        notes.append(f"its command now runs in {new}, and not in {old}")
        return str(new)
    if differing := [word for word in named if not filecmp.cmp(old / word, new / word, shallow=False)]:
        raise ArenaError(
            f"this checkpoint is registered as {known.name!r} with the same command, but that command runs the "
            f"different {differing[0]} in {old}; "
            f"to rate the version in the current folder too, write {new / differing[0]} in the command"
        )
    notes.append(f"its command still runs in {old}")
    return str(old)


def _saved_values(path: Path) -> Attributes:
    """Return the metadata in a checkpoint, such as its learning rate, or an empty dict if the arena cannot read it."""
    if not (path.is_file() and naming.is_checkpoint_name(path)):
        return {}
    from players.networks.checkpoints.opening import values_beside_weights  # This imports torch.

    try:
        return values_beside_weights(path)
    except Exception:  # Only the program has to understand the file, and a foreign one can make torch raise anything.
        return {}
