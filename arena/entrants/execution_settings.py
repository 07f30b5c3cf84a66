"""Completion of the execution options (how games are played: `--listen`, `--turn-time` and so on) before play.

The settings that are added depend on the entrants and on the database, such as the secrets of remote players.
"""

from arena.base import defaults
from arena.base.context import Context
from arena.base.errors import UsageError
from arena.entrants.keys import renew_missing_secrets, secret_of, server_secret_key
from arena.execution.types import ResolvedEntrants
from players.bus.keys import is_local
from referee.support.suggestions import command, option


def prepared_for(entrants: ResolvedEntrants, context: Context) -> Context:
    """Return a copy of the context with the settings that these entrants' games need.

    Those are the time limit per turn, the log folder and, for remote entrants, their secrets, the endpoint to listen on
    and the referee's CURVE (ZeroMQ encryption) key.

    Raises:
        UsageError: If the options do not suit the entrants. A cluster can play only built-in players and networks, and
            listening on a non-loopback address requires a key file for every remote entrant.
    """
    store, settings = context.store, context.settings
    external = [name for name, each in entrants.items() if not each.is_hosted]
    if settings["cluster"] and (external or settings["listen"]):
        raise UsageError(
            f"a cluster plays only built-ins and networks, not {external[0] if external else option('listen')}; "
            f"leave out {option('cluster')} to play on this machine"
        )
    if remote := [each.entrant for each in entrants.values() if each.needs_endpoint]:
        renew_missing_secrets(store)
    context = context.with_settings(
        turn_time=settings["turn_time"] or defaults.TURN_TIME,
        logs=store.folder / "logs",
        secrets={entrant.name: secret_of(store, entrant) for entrant in remote},
    )
    listen = settings["listen"] or (defaults.LISTEN if remote else None)
    if listen is None:
        return context
    if not listen.startswith("tcp://"):
        raise UsageError(f"{option('listen')} takes a tcp endpoint, such as {defaults.LISTEN}")
    listen = listen.replace("//localhost:", "//127.0.0.1:")
    if is_local(listen) and not settings["curve"]:
        return context.with_settings(listen=listen)
    if not remote:
        raise UsageError(
            f"listening on {listen} needs CURVE keys for encryption, which only remote entrants have, and no entrant "
            "here is remote; "
            f"leave out {option('listen')}, or see {command('keys')}"
        )
    if keyless := [entrant.name for entrant in remote if not entrant.public_key]:
        raise UsageError(
            f"listening on {listen} needs CURVE keys to encrypt the connection; "
            f"make them with {command('keys', keyless[0])}"
        )
    return context.with_settings(listen=listen, secret_key=server_secret_key(store))
