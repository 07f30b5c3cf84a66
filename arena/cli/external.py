"""`check`, `join`, `keys` and `gateway`."""

from pathlib import Path
from typing import Unpack

import click

from arena import defaults, events
from arena.api import Arena
from arena.cli import options
from arena.cli.output import print_line, print_note
from arena.text import plural


@click.command()
@click.argument("name")
@options.amount("--turn-time", "SECONDS", "The clock for each turn.", 10.0)
@options.amount("--wait", "SECONDS", "How long it may take to say hello.", 30.0)
@click.option("--listen", metavar="ENDPOINT", help=f"Where a remote player joins.  [default: {defaults.LISTEN}]")
@options.with_arena()
def check(arena: Arena, name: str, turn_time: float, wait: float, listen: str | None) -> int:
    """Put an entrant through the protocol, and say what it got wrong.

    No game is stored.

    \b
    Example:
      arena check bot
    """

    def print_finding(event: events.Event) -> None:
        if isinstance(event, events.Checked):
            print_line(f"{event.finding.label:5} {event.finding.text}")

    failures = arena.check(name, turn_time=turn_time, wait=wait, listen=listen, on_event=print_finding).failures
    print_line(f"{name} failed {plural(failures, 'check')}." if failures else f"{name} passed.")
    return int(failures > 0)


class _JoinFlags(options.ModelFlags):
    """The options of `join`."""

    name: str | None
    key: Path | None
    secret: str | None
    client: str | None
    capacity: int
    wait: float
    class_: str | None
    class_args: str | None
    device: str


@click.command()
@click.argument("endpoint")
@click.argument("model")
@click.option("--name", metavar="NAME", help="The remote entrant to play as.  [default: the key file's]")
@click.option("--key", type=options.EXISTING_FILE, help="The file from `arena keys`.")
@click.option("--secret", help="The entrant's secret.  [default: $ARENA_SECRET, the key file's, or the database's]")
@click.option(
    "--client", metavar="NAME", help="Tells this host from others of the same entrant.  [default: the host name]"
)
@options.count("--capacity", "Games at once.", 16)
@options.amount("--wait", "SECONDS", "Give up when no referee answers for this long.", 300.0)
@options.model
@options.network_class
@options.device
@options.with_arena()
def join(arena: Arena, endpoint: str, model: str, **flags: Unpack[_JoinFlags]) -> None:
    """Play in a tournament elsewhere, as a remote entrant.

    MODEL is a checkpoint, or a built-in such as mcts-100. If you drop out, the same command goes on.

    \b
    Examples:
      arena join tcp://127.0.0.1:6240 model.pt --name guest
      arena join tcp://arena.example:6240 model.pt --key guest.key
    """
    arena.join(endpoint, model, **flags)
    print_line("The tournament is over.")


@click.command()
@click.argument("name")
@click.option("--out", type=options.FILE, help="The file to write.  [default: NAME.key]")
@options.with_arena()
def keys(arena: Arena, name: str, out: Path | None) -> None:
    """Make the key that admits a remote entrant from another machine.

    Give the file to that player alone. Making another revokes the first.

    \b
    Example:
      arena keys guest
    """
    file = arena.keys(name, out=out)
    if file.revoked_earlier:
        print_note(f"The earlier key of {name} no longer works.")
    print_line(f"Wrote {file.path}. With it, {name} joins by `arena join ENDPOINT MODEL --key {Path(file.path).name}`.")


@click.command()
@click.option("--load-dir", type=options.EXISTING, required=True, metavar="DIR", help="The set-ups, as SGF files.")
@click.option(
    "--save-dir", type=options.FOLDER, required=True, metavar="DIR", help="Gets FILE.0, FILE.1 and so on for each."
)
@options.count("--batch", "Games in all, if the clients then leave; otherwise games on each set-up.", 1)
@options.count("--seed", "For completing set-ups that stop early.", 0)
@click.option(
    "--ports",
    type=(int, int),
    default=defaults.PORTS,
    metavar="DOCTOR PLAGUE",
    help="On loopback.  [default: 6241 3698]",
)
@options.with_arena()
def gateway(arena: Arena, load_dir: Path, save_dir: Path, batch: int, seed: int, ports: tuple[int, int]) -> None:
    """Stand in for the reference engine's server.

    Its two TCP clients play each other, unchanged. Games that are already saved are not played again.

    \b
    Example:
      arena gateway --load-dir setups --save-dir games --batch 10
    """
    result = arena.gateway(load_dir=load_dir, save_dir=save_dir, batch=batch, seed=seed, ports=ports)
    print_line(f"Saved {plural(result.games, 'game')} in {save_dir}.")
