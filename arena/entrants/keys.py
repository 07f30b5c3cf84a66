"""What admits a remote entrant: its secret, and the CURVE keys that it needs from another machine."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import zmq

from arena.base.errors import UsageError
from arena.base.results import Result
from arena.entrants.kinds import kind_of
from players.bus.keys import Keys
from records import entrants, remote_secrets
from records.entrants import Entrant
from records.files import atomic_write
from records.store import Store
from referee.errors import ArenaError
from referee.runtime.wording import command


@dataclass(frozen=True)
class KeyFile(Result):
    """The key file that was written for a remote entrant."""

    name: str
    path: str
    revoked_earlier: bool


def issue_keys(store: Store, name: str, path: Path) -> KeyFile:
    """Write a key file for a remote entrant."""
    entrant = entrants.find(store, name)
    if entrant is None or not kind_of(entrant).needs_endpoint:
        raise UsageError(
            f"{name!r} is not a remote entrant; make one with {command('register', remote=True, name=name)}"
        )
    public_key, secret_key = (key.decode() for key in zmq.curve_keypair())
    with store.transaction():
        if not _server_key_path(store).exists():
            atomic_write(_server_key_path(store), zmq.curve_keypair()[1], private=True)
        server_key = zmq.curve_public(server_secret_key(store).encode()).decode()
        entrants.save(store, msgspec.structs.replace(entrant, public_key=public_key))
        keys = Keys(name, secret_of(store, entrant), server_key, public_key, secret_key)
        atomic_write(path, msgspec.json.format(msgspec.json.encode(keys)) + b"\n", private=True)
    return KeyFile(name, str(path), revoked_earlier=entrant.public_key is not None)


def secret_of(store: Store, entrant: Entrant) -> str:
    """What a remote entrant must say in its `hello`. One that has no secret yet, as after a merge, gets one."""
    if secret := remote_secrets.read(store.folder, entrant.identity):
        return secret
    with store.transaction():
        return remote_secrets.read_or_draw(store.folder, entrant.identity)


def server_secret_key(store: Store) -> str:
    """The referee's key, which every key file names. A new one would shut them all out, so none is made here."""
    if not (path := _server_key_path(store)).exists():
        raise ArenaError(f"{path} is missing; restore it, or make new key files with {command('keys', 'NAME')}")
    return path.read_text().strip()


def _server_key_path(store: Store) -> Path:
    return store.folder / "server.key"
