"""Registration of outside programs as entrants (rated players).

There are three kinds: a command that the arena starts, a remote player that connects by itself, and a pair of TCP
clients written for PathogenEngine.
"""

import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from arena.base import defaults
from arena.base.errors import UsageError
from arena.base.parameters import defaults_of
from arena.base.text import listed
from arena.entrants.keys import secret_of
from arena.entrants.kinds import kind_of
from arena.entrants.lineage.given import check_positions_are_free, with_given_lineage
from arena.entrants.options import CheckpointOptions, PatternOption, RegisterOptions
from arena.entrants.registration.names import claim_name
from arena.entrants.registration.result import Registration
from records.db import entrants
from records.db.database import Store
from records.db.entrants import Entrant, EntrantKind
from records.db.program_files import PATH_FIELD
from records.trust import StoredCode
from referee.support.errors import ArenaError
from referee.support.suggestions import option


def describe_program(options: RegisterOptions, tcp: bool, ports: tuple[int, int] | None) -> tuple[Entrant, str]:
    """Build the entrant for an outside program, without storing it.

    Args:
        options: The registration options, which must include a `name`.
        tcp: Whether the entrant is a pair of PathogenEngine TCP clients. With neither this nor the option `command`,
            the entrant is a remote player.
        ports: The ports of the Doctor and Plague clients, or None for the defaults. Used only with `tcp`.

    Returns:
        The entrant, and a one-line description of it.

    Raises:
        UsageError: If the name is missing, an option applies only to checkpoints, or the command is not executable.
    """
    name, generation, command = options["name"], options["generation"], options["command"]
    if command is not None and _has_path_field(command_words(command)):
        raise UsageError(
            f"the command has {PATH_FIELD}, which stands for a checkpoint's path, but no checkpoint was given; "
            "give a checkpoint or a folder of them"
        )
    if name is None:
        raise UsageError(f"a program or remote player needs a {option('name')}")
    check_no_checkpoint_options(options)
    if command is not None:
        words, folder = command_words(command), str(Path.cwd())
        entrant = Entrant(name, EntrantKind.COMMAND, generation, command=words, folder=folder)
        return entrant, StoredCode.of_command(words, folder).description
    if tcp:
        doctor, plague = ports or defaults.PORTS
        entrant = Entrant(name, EntrantKind.TCP, generation, ports=[doctor, plague])
        return entrant, f"Doctor's client connects to port {doctor} and Plague's to {plague}"
    return Entrant(name, EntrantKind.REMOTE, generation), "a remote player"


def check_no_checkpoint_options(options: RegisterOptions) -> None:
    """Raise `UsageError` if any option is set that applies only to checkpoints."""
    usual = defaults_of(CheckpointOptions) | defaults_of(PatternOption) | {"last_step": False}
    _refuse_given(options, usual, "only for checkpoints")


def check_command_options(options: RegisterOptions) -> None:
    """Raise `UsageError` unless the options are valid for registering checkpoints with `--command`."""
    if not _has_path_field(command_words(options["command"] or "")):
        raise UsageError(
            f"with checkpoints, the command needs {PATH_FIELD} where each one's path goes, "
            f"as in {option('command', f'python bot.py {PATH_FIELD}')}"
        )
    usual = {key: default for key, default in defaults_of(CheckpointOptions).items() if key != "trust"}
    _refuse_given(options, usual, "only for the arena's own search; put a program's settings in its command")


def _refuse_given(options: Mapping[str, object], usual: Mapping[str, object], reason: str) -> None:
    """Raise `UsageError` if an option differs from its default in `usual`, even if it was set to 0 or False."""
    if given := [option(key) for key, default in usual.items() if options.get(key) not in (None, default)]:
        raise UsageError(f"{listed(given)} {'is' if len(given) == 1 else 'are'} {reason}")


def _has_path_field(words: Sequence[str]) -> bool:
    return any(PATH_FIELD in word for word in words)


def register_program(store: Store, entrant: Entrant, description: str, options: RegisterOptions) -> Registration:
    """Store the entrant for an outside program, and record its command, if it has one, as trusted.

    Args:
        store: The database.
        entrant: The entrant from `describe_program`.
        description: The description from `describe_program`.
        options: The registration options, of which the lineage options are applied.

    Returns:
        The registration. For a remote player, it includes the secret.

    Raises:
        ArenaError: If the name is taken by a different player.
    """
    notes: list[str] = []
    with store.transaction():
        known = entrants.find(store, entrant.name)
        is_new = not known or (known.kind, known.command, known.ports) != (entrant.kind, entrant.command, entrant.ports)
        if is_new:
            claim_name(store, entrant, notes)
        elif known and known.folder != entrant.folder:
            raise ArenaError(
                f"the name {entrant.name!r} is taken by the same command run in {known.folder}; "
                f"give another {option('name')}"
            )
        stored = entrants.find(store, entrant.name)
        assert stored is not None
        stored = entrants.save(store, with_given_lineage(store, stored, options, options["generation"]))
        check_positions_are_free(store, [stored.name])
        if entrant.command:
            store.consent.remember(StoredCode.of_command(entrant.command, entrant.folder))
        secret = secret_of(store, stored) if kind_of(stored).needs_endpoint else None
    return replace(Registration.of(stored, is_new, description, notes), secret=secret)


def command_words(command: str | Sequence[str]) -> list[str]:
    """Split a command into arguments. Raise `UsageError` if it is malformed or its executable is not found."""
    try:
        words = shlex.split(command) if isinstance(command, str) else list(map(str, command))
    except ValueError as error:
        raise UsageError(
            f"the command cannot be split into words: {str(error).lower()}; check its quotes and backslashes"
        ) from None
    if not words or (PATH_FIELD not in words[0] and shutil.which(words[0]) is None):
        raise UsageError(
            f"the command begins with {''.join(words[:1])!r}, which was not found, or is not executable; "
            "check its path and permissions"
        )
    return words
