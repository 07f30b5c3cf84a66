"""`check`, `join`, `keys` and `gateway`."""

from pathlib import Path
from typing import Any

import click

from arena import defaults
from arena.cli import options
from arena.cli.output import plural, say, show
from arena.errors import UsageError


@click.command()
@click.argument("name")
@click.option(
    "--turn-time",
    type=options.POSITIVE,
    default=10.0,
    show_default=True,
    metavar="SECONDS",
    help="The clock for each turn.",
)
@click.option(
    "--wait",
    type=options.POSITIVE,
    default=30.0,
    show_default=True,
    metavar="SECONDS",
    help="How long it may take to say hello.",
)
@click.option("--listen", metavar="ENDPOINT", help=f"Where a remote player joins.  [default: {defaults.LISTEN}]")
@options.db
def check(name: str, wait: float, db: Path, **given: Any) -> int:
    """Put an entrant through the protocol, and say what it got wrong.

    No game is stored.

    \b
    Example:
      arena check bot
    """
    from arena.external.check import check_entrant

    with options.store(db, "create") as store:
        findings = []
        for finding in check_entrant(store, name, options.conditions_from(given), wait):
            show(finding)
            findings.append(finding)
    failures = sum(finding.has_failed for finding in findings)
    show(f"{name} failed {plural(failures, 'check')}." if failures else f"{name} passed.")
    return int(failures > 0)


@click.command()
@click.argument("endpoint")
@click.argument("model")
@click.option("--name", type=options.Name(), help="The remote entrant to play as.  [default: the key file's]")
@click.option("--key", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="The file from `arena keys`.")
@click.option(
    "--secret",
    envvar="ARENA_SECRET",
    help="The entrant's secret.  [default: $ARENA_SECRET, the key file's, or the database's]",
)
@click.option(
    "--client", type=options.Name(), help="Tells this host from others of the same entrant.  [default: the host name]"
)
@click.option("--capacity", type=options.Whole(1, 1024), default=16, help="Games at once.  [default: 16]")
@click.option(
    "--wait",
    type=options.POSITIVE,
    default=300.0,
    show_default=True,
    metavar="SECONDS",
    help="Give up when no referee answers for this long.",
)
@options.model
@options.device
@options.db
def join(
    endpoint: str,
    model: str,
    name: str | None,
    key: Path | None,
    secret: str | None,
    client: str | None,
    capacity: int,
    wait: float,
    device: str,
    db: Path,
    **wanted: Any,
) -> None:
    """Play in a tournament elsewhere, as a remote entrant.

    MODEL is a checkpoint, or a built-in such as mcts-100. If you drop out, the same command goes on.

    \b
    Examples:
      arena join tcp://127.0.0.1:6240 model.pt --name guest
      arena join tcp://arena.example:6240 model.pt --key guest.key
    """
    import socket

    from arena.entrants.registering import RegisterOptions
    from arena.external.join import agent_of, play_remotely, secret_of
    from players.bus.keys import read_keys
    from referee import protocol

    keys = read_keys(key) if key else None
    name = name or (keys.name if keys else None)
    if name is None:
        raise UsageError("give --name, or a --key file that holds it")
    secret = secret or (keys.secret if keys else secret_of(db, name))
    hello = protocol.Hello(protocol.VERSION, name, secret, client or socket.gethostname(), capacity, setup=True)
    play_remotely(endpoint, hello, agent_of(model, RegisterOptions(**wanted), capacity, device), keys, wait)
    show("The tournament is over.")


@click.command()
@click.argument("name")
@click.option("--out", type=options.FILE, help="The file to write.  [default: NAME.key]")
@options.db
def keys(name: str, out: Path | None, db: Path) -> None:
    """Make the key that admits a remote entrant from another machine.

    Give the file to that player alone. Making another revokes the first.

    \b
    Example:
      arena keys guest
    """
    from arena.entrants.keys import issue_keys
    from records.files import file_name

    out = out or Path(f"{file_name(name)}.key")
    with options.store(db, "write") as store:
        if issue_keys(store, name, out):
            say(f"The earlier key of {name} no longer works.")
    show(f"Wrote {out}. With it, {name} joins by `arena join ENDPOINT MODEL --key {out.name}`.")


@click.command()
@click.option("--load-dir", type=options.EXISTING, required=True, metavar="DIR", help="The set-ups, as SGF files.")
@click.option(
    "--save-dir", type=options.FOLDER, required=True, metavar="DIR", help="Gets FILE.0, FILE.1 and so on for each."
)
@click.option("--batch", type=options.Whole(1), default=1, help="Games on each set-up.  [default: 1]")
@click.option("--seed", type=options.SEED, default=0, help="For completing set-ups that stop early.  [default: 0]")
@click.option(
    "--ports",
    type=(options.PORT, options.PORT),
    default=defaults.PORTS,
    metavar="DOCTOR PLAGUE",
    help="On loopback.  [default: 6241 3698]",
)
@options.db
def gateway(load_dir: Path, save_dir: Path, batch: int, seed: int, ports: tuple[int, int], db: Path) -> None:
    """Stand in for the reference engine's server.

    Its two TCP clients play each other, unchanged. Games that are already saved are not played again.

    \b
    Example:
      arena gateway --load-dir setups --save-dir games --batch 10
    """
    from arena.external.gateway import run_gateway

    if ports[0] == ports[1]:
        raise UsageError("--ports takes two different ports")
    show(f"Saved {plural(run_gateway(load_dir, save_dir, batch, seed, ports), 'game')} in {save_dir}.")
