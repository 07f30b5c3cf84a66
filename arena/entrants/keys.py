"""Letting in players that somebody else starts: where the referee listens, and the keys that it accepts."""

from dataclasses import replace
from pathlib import Path

import msgspec
import zmq

from arena import defaults
from arena.errors import UsageError
from arena.execution.types import ResolvedEntrants, RunOptions
from players.bus.keys import Keys, is_local
from records import entrants
from records.entrants import EntrantKind
from records.files import atomic_write
from records.store import Store
from referee.errors import ArenaError


def listening_conditions(store: Store, contenders: ResolvedEntrants, options: RunOptions, curve: bool) -> RunOptions:
    """Only loopback may do without CURVE."""
    outside = [name for name, contender in contenders.items() if not contender.entrant.is_ours]
    if options.cluster and (outside or options.listen):
        raise UsageError(f"--cluster plays only built-ins and networks, not {outside[0] if outside else '--listen'}")
    remote = [contender.entrant for contender in contenders.values() if contender.entrant.kind is EntrantKind.REMOTE]
    listen = options.listen or (defaults.LISTEN if remote else None)
    if listen is None:
        return options
    if not listen.startswith("tcp://"):
        raise UsageError(f"--listen takes a tcp endpoint, such as {defaults.LISTEN}")
    listen = listen.replace("//localhost:", "//127.0.0.1:")
    if is_local(listen) and not curve:
        return replace(options, listen=listen)
    if not remote:
        raise UsageError(
            f"listening on {listen} needs CURVE keys, and no entrant here is remote; see `arena keys --help`"
        )
    if keyless := [entrant.name for entrant in remote if not entrant.public_key]:
        raise UsageError(f"listening on {listen} needs CURVE keys; make them with `arena keys {keyless[0]}`")
    return replace(options, listen=listen, secret_key=_server_secret_key(store))


def issue_keys(store: Store, name: str, path: Path) -> bool:
    """Write a key file for a remote entrant. Returns whether that revoked an earlier one."""
    entrant = entrants.find(store, name)
    if entrant is None or entrant.kind is not EntrantKind.REMOTE or entrant.secret is None:
        raise UsageError(f"{name!r} is no remote entrant; make one with `arena register --remote --name NAME`")
    if path.exists():
        raise ArenaError(f"{path} exists already; remove it or give another --out")
    public_key, secret_key = (key.decode() for key in zmq.curve_keypair())
    with store.transaction():
        server_key = zmq.curve_public(_server_secret_key(store).encode()).decode()
        entrants.save(store, msgspec.structs.replace(entrant, public_key=public_key))
        keys = Keys(name, entrant.secret, server_key, public_key, secret_key)
        atomic_write(path, msgspec.json.format(msgspec.json.encode(keys)) + b"\n", private=True)
    return entrant.public_key is not None


def _server_secret_key(store: Store) -> str:
    path = store.folder / "server.key"
    if not path.exists():
        atomic_write(path, zmq.curve_keypair()[1], private=True)
    return path.read_text().strip()
