"""Credentials of remote entrants, which are players that the arena does not start and that connect over TCP.

Each has a secret, which it sends like a password. To join from another machine it also needs a key file for CURVE,
ZeroMQ's public-key encryption.
"""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import zmq

from arena.base.errors import UsageError
from arena.base.results import Result
from arena.base.text import listed
from arena.entrants.kinds import kind_of
from players.bus.keys import Keys
from records.db import entrants, remote_secrets
from records.db.database import Store
from records.db.entrants import Entrant, EntrantKind
from records.files.database_files import read_input
from records.files.writing import atomic_write
from referee.support.errors import ArenaError
from referee.support.suggestions import command


@dataclass(frozen=True)
class KeyFile(Result):
    """The result of writing a key file for a remote entrant.

    Attributes:
        name: The remote entrant's name.
        path: The path of the key file.
        revoked_earlier: Whether the entrant had an earlier key file, which the new one has revoked.
    """

    name: str
    path: str
    revoked_earlier: bool


def issue_keys(store: Store, name: str, path: Path) -> KeyFile:
    """Generate a CURVE key pair for a remote entrant and write its key file, revoking any earlier one.

    Args:
        store: The database.
        name: The remote entrant's name.
        path: The file to write. Only its owner can read it.

    Returns:
        A description of the file.

    Raises:
        UsageError: If no remote entrant has this name.
    """
    entrant = entrants.find(store, name)
    if entrant is None or not kind_of(entrant).needs_endpoint:
        raise UsageError(
            f"{name!r} is not a remote entrant; make one with {command('register', remote=True, name=name)}"
        )
    public_key, secret_key = (key.decode() for key in zmq.curve_keypair())
    with store.transaction():
        _make_server_key(store)
        server_key = zmq.curve_public(server_secret_key(store).encode()).decode()
        entrants.save(store, msgspec.structs.replace(entrant, public_key=public_key))
        keys = Keys(name, secret_of(store, entrant), server_key, public_key, secret_key)
        atomic_write(path, msgspec.json.format(msgspec.json.encode(keys)) + b"\n", private=True)
    return KeyFile(name, str(path), revoked_earlier=entrant.public_key is not None)


def secret_of(store: Store, entrant: Entrant) -> str:
    """Return the secret that a remote entrant must send in its `hello` message, generating one if there is none."""
    if secret := remote_secrets.read(store.folder, entrant.identity):
        return secret
    with store.transaction():
        return remote_secrets.read_or_draw(store.folder, entrant.identity)


def renew_missing_secrets(store: Store) -> None:
    """Generate a secret for each remote entrant that lacks one, and warn the user.

    Secrets go missing after a restore or a merge. The key files of those entrants hold the old secrets, so their keys
    are revoked. If that leaves no valid key file and the referee's key is missing too, a new referee key is generated.
    """
    if not _without_secrets(store):
        return
    with store.transaction():
        renewed = _without_secrets(store)
        keyed = [entrant for entrant in renewed if entrant.public_key]
        for entrant in renewed:
            entrants.save(store, msgspec.structs.replace(entrant, public_key=None))
            remote_secrets.read_or_draw(store.folder, entrant.identity)
        if keyed and not any(entrant.public_key for entrant in entrants.everyone(store)):
            _make_server_key(store)
    if renewed:
        store.warn(_what_remote_players_need(renewed))


def _without_secrets(store: Store) -> list[Entrant]:
    remote = entrants.select(store, "WHERE kind = ? ORDER BY id", EntrantKind.REMOTE)
    return [entrant for entrant in remote if not remote_secrets.exists(store.folder, entrant.identity)]


def _what_remote_players_need(renewed: list[Entrant]) -> str:
    """Return a warning that names the entrants with new secrets, and says how each can get its new credentials."""
    needs = [
        f"{entrant.name!r} needs a new key file, from {command('keys', entrant.name)}"
        if entrant.public_key
        else f"{entrant.name!r} needs the secret that {command('register', remote=True, name=entrant.name)} shows,"
        f" or a key file from {command('keys', entrant.name)}"
        for entrant in renewed
    ]
    names = listed([repr(entrant.name) for entrant in renewed], len(renewed))
    return f"the database came without the secrets of {names}, so new ones were made: {'; '.join(needs)}"


def server_secret_key(store: Store) -> str:
    """Return the referee's private key for CURVE, ZeroMQ's public-key encryption.

    A missing key is not regenerated here, because every key file holds the matching public key and would stop working.

    Raises:
        ArenaError: If the key is missing.
    """
    if not (path := remote_secrets.server_key_path(store.folder)).exists():
        raise ArenaError(f"{path} is missing; restore it, or make new key files with {command('keys', 'NAME')}")
    return read_input(path).decode().strip()


def _make_server_key(store: Store) -> None:
    """Generate the referee's encryption (CURVE) key if there is none.

    Call this in a transaction, so that concurrent processes do not each generate a key.
    """
    if not (path := remote_secrets.server_key_path(store.folder)).exists():
        atomic_write(path, zmq.curve_keypair()[1], private=True)
