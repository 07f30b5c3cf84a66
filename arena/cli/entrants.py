"""`register`, `players` and `retire`."""

import secrets
import shlex
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arena import defaults
from arena.cli import options
from arena.cli.output import complain, say, show
from arena.errors import UsageError
from referee.errors import ArenaError

if TYPE_CHECKING:
    from arena.entrants.registering import Registration
    from records.store import Store


@click.command()
@click.argument("paths", nargs=-1, type=options.PATH)
@click.option("--name", type=options.Name(), help="The entrant's name.  [default: from the path]")
@click.option("--generation", type=options.Whole(), help="Its generation.  [default: from the path]")
@options.model
@click.option("--command", help="Instead of a checkpoint: a program that the arena starts, without a shell.")
@click.option("--remote", is_flag=True, help="Instead of a checkpoint: a player that joins by itself.")
@click.option("--tcp", is_flag=True, help="Instead of a checkpoint: two clients of the reference's TCP protocol.")
@click.option(
    "--ports", type=(options.PORT, options.PORT), metavar="DOCTOR PLAGUE", help="For --tcp.  [default: 6241 3698]"
)
@options.db
def register(
    paths: tuple[Path, ...],
    command: str | None,
    remote: bool,
    tcp: bool,
    ports: tuple[int, int] | None,
    db: Path,
    **wanted: Any,
) -> int:
    """Make entrants of checkpoints, or of other programs.

    PATHS are files or folders. The weights are copied beside the database, and no code in a file is run.

    \b
    Examples:
      arena register model.pt --name gen1 --generation 1
      arena register checkpoints/ --sims 100
      arena register --command "python bot.py" --name bot
    """
    from arena.entrants.registering import RegisterOptions, check_free_name, checkpoints_under

    wishes = RegisterOptions(**wanted)
    if [bool(paths), command is not None, remote, tcp].count(True) != 1:
        raise UsageError("give checkpoint paths, or one of --command, --remote and --tcp")
    if ports and (not tcp or ports[0] == ports[1]):
        raise UsageError("--ports goes with --tcp, and takes two different ports")
    if wishes.name is not None:
        check_free_name(wishes.name)
    if not paths:
        _register_outsider(db, wishes, command, list(ports or defaults.PORTS) if tcp else None)
        return 0
    files = list(checkpoints_under(paths))
    if wishes.name is not None and len(files) > 1:
        raise UsageError(
            f"--name is for one checkpoint, but there are {len(files)}; leave it out, and they are named by path"
        )
    empty = [path for path in paths if path.is_dir() and not any(checkpoints_under([path]))]
    for folder in empty:
        complain(f"{folder}: no file here is named like a checkpoint (.pt, .pth, .pth.N, .pt2, .ckpt, .safetensors)")
    with options.store(db, "create") as store:
        registered = [register_or_complain(store, file, wishes) for file in files]
    return int(bool(empty) or None in registered)


def register_or_complain(store: "Store", path: Path, wishes: "RegisterOptions") -> "Registration | None":
    from arena.entrants.registering import register_file

    try:
        registration = register_file(store, path, wishes)
    except ArenaError as error:
        complain(error)
        return None
    _announce(registration)
    return registration


def _announce(registration: "Registration") -> None:
    show(registration)
    for note in registration.notes:
        say(f"Note: {registration.entrant.name}: {note}")


def _register_outsider(db: Path, wishes: "RegisterOptions", command: str | None, ports: list[int] | None) -> None:
    from arena.entrants.registering import RegisterOptions, register_outsider
    from records.entrants import Entrant, EntrantKind

    if wishes.name is None:
        raise UsageError("--command, --remote and --tcp need a --name")
    if wishes != RegisterOptions(wishes.name, wishes.generation):
        raise UsageError("--sims, --precision, --gated and --trust are for checkpoints")
    named = (wishes.name,)
    if command is not None:
        entrant = Entrant(
            *named, EntrantKind.COMMAND, wishes.generation, command=_words(command), folder=str(Path.cwd())
        )
        description = f"runs `{command}` in {entrant.folder}"
    elif ports:
        entrant = Entrant(*named, EntrantKind.TCP, wishes.generation, ports=ports)
        description = f"Doctor's client connects to port {ports[0]} and Plague's to {ports[1]}"
    else:
        entrant = Entrant(*named, EntrantKind.REMOTE, wishes.generation, secret=secrets.token_hex(16))
        description = "a remote player"
    with options.store(db, "create") as store:
        registration = register_outsider(store, entrant, description)
    _announce(registration)
    if registration.entrant.secret:
        show(f"Its secret is {registration.entrant.secret}")


def _words(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UsageError(f"--command cannot be split into words: {str(error).lower()}") from None
    if not words or shutil.which(words[0]) is None:
        raise UsageError(f"--command begins with {''.join(words[:1])!r}, which is no program that can be run here")
    return words


@click.command()
@options.style
@options.as_json
@options.db
def players(style: str, as_json: bool, db: Path) -> None:
    """List the registered entrants.

    The built-ins need no registering: random, query, trial, mcts-N and starter.

    \b
    Example:
      arena players
    """
    from arena.entrants.roster import listing

    style = "json" if as_json else style
    rows = []
    if db.exists():
        with options.store(db) as store:
            rows = listing(store)
    if style in ("table", "md"):
        rows = [
            row | {"sha256": row["sha256"] and row["sha256"][:12], "retired": "yes" if row["retired"] else None}
            for row in rows
        ]
    columns = {
        "name": "Name",
        "generation": "Gen",
        "kind": "Kind",
        "layout": "Layout",
        "sims": "Sims",
        "precision": "Precision",
    }
    columns |= {"sha256": "Model", "games": "Games", "retired": "Retired"}
    options.show_listing(rows, columns, style, f"Nobody is registered in {db}; `arena register` adds an entrant.")


@click.command()
@click.argument("names", nargs=-1, required=True)
@click.option("--undo", is_flag=True, help="Bring them back.")
@options.db
def retire(names: tuple[str, ...], undo: bool, db: Path) -> None:
    """Leave entrants out of tournaments that name nobody.

    Their games and ratings stay, and they still play when they are named.

    \b
    Example:
      arena retire gen0
    """
    from arena.entrants.roster import set_retired

    with options.store(db, "write") as store:
        set_retired(store, names, not undo)
    show(f"{'Brought back' if undo else 'Retired'} {', '.join(names)}.")
