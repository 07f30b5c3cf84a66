"""Letting in players that somebody else starts: where the referee listens, and the keys that it accepts."""

from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import zmq

from arena import defaults
from arena.entrants.kinds import kind_of
from arena.errors import UsageError
from arena.execution.types import ResolvedEntrants, RunOptions
from arena.results import Result
from players.bus.keys import Keys, is_local
from records import entrants
from records.files import atomic_write, file_name
from records.store import Store
from referee.errors import ArenaError
from referee.runtime.wording import command, option


@dataclass(frozen=True)
class KeyFile(Result):
    """The key file that was written for a remote entrant."""

    name: str
    path: str
    revoked_earlier: bool


def prepare_options(store: Store | None, resolved: ResolvedEntrants, options: RunOptions) -> RunOptions:
    """Add where the logs go, where the referee listens, and its CURVE key. Only loopback may do without one."""
    options = replace(options, logs=store.folder / "logs" if store else None)
    external = [name for name, each in resolved.items() if not each.is_hosted]
    if options.cluster and (external or options.listen):
        culprit = external[0] if external else option("listen")
        raise UsageError(f"a cluster plays only built-ins and networks, not {culprit}")
    remote = [each.entrant for each in resolved.values() if each.needs_endpoint]
    listen = options.listen or (defaults.LISTEN if remote else None)
    if listen is None:
        return options
    if not listen.startswith("tcp://"):
        raise UsageError(f"{option('listen')} takes a tcp endpoint, such as {defaults.LISTEN}")
    listen = listen.replace("//localhost:", "//127.0.0.1:")
    if is_local(listen) and not options.curve:
        return replace(options, listen=listen)
    if not remote or store is None:
        raise UsageError(
            f"listening on {listen} needs CURVE keys, and no entrant here is remote; see {command('keys')}"
        )
    if keyless := [entrant.name for entrant in remote if not entrant.public_key]:
        raise UsageError(f"listening on {listen} needs CURVE keys; make them with {command('keys', keyless[0])}")
    return replace(options, listen=listen, secret_key=_server_secret_key(store))


def issue_keys(store: Store, name: str, path: Path | None) -> KeyFile:
    """Write a key file for a remote entrant."""
    entrant = entrants.find(store, name)
    if entrant is None or not kind_of(entrant).needs_endpoint or entrant.secret is None:
        raise UsageError(f"{name!r} is no remote entrant; make one with {command('register', remote=True, name=name)}")
    path = path or Path(f"{file_name(name)}.key")
    if path.exists():
        raise ArenaError(f"{path} exists already; remove it or give another {option('out')}")
    public_key, secret_key = (key.decode() for key in zmq.curve_keypair())
    with store.transaction():
        server_key = zmq.curve_public(_server_secret_key(store).encode()).decode()
        entrants.save(store, msgspec.structs.replace(entrant, public_key=public_key))
        keys = Keys(name, entrant.secret, server_key, public_key, secret_key)
        atomic_write(path, msgspec.json.format(msgspec.json.encode(keys)) + b"\n", private=True)
    return KeyFile(name, str(path), revoked_earlier=entrant.public_key is not None)


def _server_secret_key(store: Store) -> str:
    path = store.folder / "server.key"
    if not path.exists():
        atomic_write(path, zmq.curve_keypair()[1], private=True)
    return path.read_text().strip()
