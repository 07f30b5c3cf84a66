"""Completing the options of a run from its entrants and its database."""

from dataclasses import replace

from arena import defaults
from arena.entrants.keys import secret_of, server_secret_key
from arena.errors import UsageError
from arena.execution.types import ResolvedEntrants, RunOptions
from players.bus.keys import is_local
from records.store import Store
from referee.runtime.wording import command, option


def complete_run_options(store: Store | None, resolved: ResolvedEntrants, options: RunOptions) -> RunOptions:
    """Add where the logs go, where the referee listens, and its CURVE key. Only loopback may do without one."""
    options = replace(options, logs=store.folder / "logs" if store else None)
    external = [name for name, each in resolved.items() if not each.is_hosted]
    if options.cluster and (external or options.listen):
        culprit = external[0] if external else option("listen")
        raise UsageError(f"a cluster plays only built-ins and networks, not {culprit}")
    remote = [each.entrant for each in resolved.values() if each.needs_endpoint]
    if store:
        options = replace(options, secrets={entrant.name: secret_of(store, entrant) for entrant in remote})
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
    return replace(options, listen=listen, secret_key=server_secret_key(store))
