"""`arena join`: connecting over TCP to a tournament that another process or machine runs, and playing in it."""

import logging
import os
import socket
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from arena.base.errors import UsageError
from arena.base.events import Emit, Notice
from arena.entrants import roster
from arena.entrants.keys import renew_missing_secrets, secret_of
from arena.entrants.registration.exported_settings import search_for_file
from arena.execution.compiling import ensure_compiled
from arena.external.options import JoinOptions
from players.agents.base import Agent
from players.agents.builtins import builtin, original
from players.agents.search_agent import build_search_agent
from players.agents.specs import NetworkSpec
from players.bus.hosting import host_alone
from players.bus.keys import Keys, read_keys
from players.inference.loading import load_whole_network
from players.inference.service import CPU_SERVICE
from players.search.settings import network_settings
from records.db import entrants
from records.db.database import open_store
from referee.server import protocol
from referee.support.errors import ArenaError
from referee.support.suggestions import command, option

_QUIET_SECONDS = 3


class Identity(NamedTuple):
    """The credentials with which a remote player connects to the referee.

    Attributes:
        hello: The `hello` message, which holds the entrant's name and secret.
        keys: The CURVE keys from a key file, or None if no key file was given.
    """

    hello: protocol.Hello
    keys: Keys | None


def identify(db: Path, options: JoinOptions, emit: Emit) -> Identity:
    """Collect a remote player's name, secret and keys.

    The secret is taken from the first of these that has one: the `secret` option, `$ARENA_SECRET`, the key file, and
    the local database.

    Args:
        db: The path of the local database, which need not exist.
        options: The options of `join`.
        emit: Receives warnings.

    Raises:
        UsageError: If the name or the secret cannot be found.
    """
    keys = read_keys(Path(options["key"])) if options["key"] else None
    name = options["name"] or (keys.name if keys else None)
    if name is None:
        raise UsageError(f"give the remote entrant's name with {option('name')}, or its key file with {option('key')}")
    given = options["secret"] or os.environ.get("ARENA_SECRET")
    secret = given or (keys.secret if keys else _stored_secret(db, name, emit))
    client = options["client"] or socket.gethostname()
    hello = protocol.Hello(protocol.VERSION, name, secret, client, options["capacity"], setup=True)
    return Identity(hello, keys)


def join_tournament(endpoint: str, identity: Identity, model: str, options: JoinOptions, emit: Emit) -> None:
    """Connect to a referee, and play as a remote entrant until the tournament is over.

    Args:
        endpoint: The referee's ZeroMQ endpoint, such as `tcp://127.0.0.1:6240`.
        identity: The credentials to connect with.
        model: The path of a checkpoint, or the name of a built-in.
        options: The options of `join`.
        emit: Receives notices for the user.

    Raises:
        ArenaError: If the referee does not answer for `options["wait"]` seconds.
    """
    silence, wait = 0.0, options["wait"]

    def on_silence(seconds: float) -> None:
        nonlocal silence
        if seconds > wait:
            raise ArenaError(
                f"no referee has answered at {endpoint} for {wait:g} s; "
                "check the address, and that the tournament is running"
            )
        if silence <= _QUIET_SECONDS < seconds:
            emit(Notice(f"Waiting for a referee at {endpoint}."))
        silence = seconds

    with ExitStack() as stack:
        agent = _build_agent(model, options, stack, emit)
        for warning in agent.warnings:
            emit(Notice(warning, logging.WARNING))
        emit(Notice(f"Playing as {identity.hello.name} at {endpoint}."))
        host_alone(endpoint, identity.hello, agent, on_silence, identity.keys)


def _stored_secret(db: Path, name: str, emit: Emit) -> str:
    """Read a remote entrant's secret from the database's folder, for a player on the same machine as the tournament."""
    if db.exists():
        with open_store(db, warn=lambda text: emit(Notice(text, logging.WARNING))) as store:
            if (entrant := entrants.find(store, name)) and entrant.kind is entrants.EntrantKind.REMOTE:
                renew_missing_secrets(store)
                return secret_of(store, entrant)
    ways = f"{option('secret')}, ARENA_SECRET or {option('key')}"
    raise UsageError(f"give {name!r}'s secret with {ways}; {command('register', remote=True, name=name)} shows it")


def _build_agent(model: str, options: JoinOptions, stack: ExitStack, emit: Emit) -> Agent:
    """Build the agent for a checkpoint path or a built-in's name.

    Torch is limited to one thread until `stack` is closed.
    """
    width, device = options["capacity"], options["device"]
    ensure_compiled(emit)
    if not Path(model).exists() and builtin(original(model)):
        if options["sims"] is not None or options["precision"] is not None:
            text = (
                f"the built-in {model} keeps its own settings, so {option('sims')} and {option('precision')} are "
                "ignored; to change its simulations, use a name like starter@200"
            )
            emit(Notice(text, logging.WARNING))
        entrant = roster.resolve(None, model)
        assert entrant.agent is not None
        stack.enter_context(entrant.one_thread())
        if isinstance(spec := entrant.agent, NetworkSpec):
            return build_search_agent(spec.settings, load_whole_network(spec, device), width)
        return spec.build(width, CPU_SERVICE)
    # Torch is imported only for a network.
    from players.networks.backends.threads import torch_threads
    from players.networks.network import read_network

    stack.enter_context(torch_threads(1))
    search = search_for_file(Path(model), options)
    network = read_network(model, options, search.precision, device)
    for note in network.notes:
        emit(Notice(f"{model}: {note}"))
    return build_search_agent(network_settings(search.sims, search.search, search.tuning), network, width)
