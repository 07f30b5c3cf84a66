"""`register`, `players` and `retire`."""

from pathlib import Path
from typing import Unpack

import click

from arena import events
from arena.api import Arena
from arena.cli import options
from arena.cli.output import print_json, print_line, print_note
from arena.cli.tables import Cell, print_results
from arena.entrants.registering import Registration
from arena.entrants.roster import PlayerInfo
from arena.text import milliseconds


@click.command()
@click.argument("paths", nargs=-1, type=options.PATH)
@click.option("--name", metavar="NAME", help="The entrant's name.  [default: from the path]")
@options.count("--generation", "Its generation.  [default: from the name or the path]")
@options.model
@options.network_key
@options.network_class
@click.option("--command", help="Instead of a checkpoint: a program that the arena starts, without a shell.")
@click.option("--remote", is_flag=True, help="Instead of a checkpoint: a player that joins by itself.")
@click.option("--tcp", is_flag=True, help="Instead of a checkpoint: two clients of the reference's TCP protocol.")
@click.option("--ports", type=(int, int), metavar="DOCTOR PLAGUE", help="For --tcp.  [default: 6241 3698]")
@options.as_json
@options.with_arena()
def register(
    arena: Arena,
    paths: tuple[Path, ...],
    name: str | None,
    generation: int | None,
    key: str | None,
    class_: str | None,
    class_args: str | None,
    command: str | None,
    remote: bool,
    tcp: bool,
    ports: tuple[int, int] | None,
    as_json: bool,
    **model: Unpack[options.ModelFlags],
) -> None:
    """Make entrants of checkpoints, or of other programs.

    PATHS are files or folders. The weights are copied beside the database, and no code in a file is run.

    \b
    Examples:
      arena register model.pt --name gen1 --generation 1
      arena register checkpoints/ --sims 100
      arena register weights.pt --class mynet:Net
      arena register --command "python bot.py" --name bot
    """

    def on_event(event: events.Event) -> None:
        if isinstance(event, events.Registered):
            print_registration(event.registration, as_json, event.file)

    if paths and command is None and not (remote or tcp or ports):
        registrations = arena.register_all(
            *paths,
            name=name,
            generation=generation,
            key=key,
            class_=class_,
            class_args=class_args,
            **model,
            on_event=on_event,
        )
    else:
        first = paths[0] if paths else None
        registrations = [
            arena.register(
                first,
                name=name,
                generation=generation,
                key=key,
                class_=class_,
                class_args=class_args,
                command=command,
                remote=remote,
                tcp=tcp,
                ports=ports,
                **model,
            )
        ]
        print_registration(registrations[0], as_json)
    if as_json:
        print_json(registrations)


def print_registration(registration: Registration, only_notes: bool = False, file: str | None = None) -> None:
    details = [registration.description]
    if registration.generation is not None:
        details.append(f"generation {registration.generation}")
    if registration.sha256:
        details += [f"{registration.sims} simulations", str(registration.precision), registration.sha256[:12]]
    if not only_notes:
        verb = "Registered" if registration.added else "Already registered as"
        source = f" (from {file})" if file and not registration.added else ""
        print_line(f"{verb} {registration.name}: {', '.join(details)}{source}")
        if registration.secret:
            print_line(f"Its secret is {registration.secret}")
    for note in registration.notes:
        print_note(f"Note: {registration.name if registration.added or not file else file}: {note}")


@click.command()
@click.option("--builtins", is_flag=True, help="Also list the built-ins and copies that have played, with their cost.")
@options.tag
@options.style
@options.with_arena()
def players(arena: Arena, builtins: bool, tag: tuple[str, ...], style: str, as_json: bool) -> None:
    """List the registered entrants.

    The built-ins need no registering: random, query, trial, mcts-N, alphabeta-N, starter and expert.

    \b
    Example:
      arena players
    """
    empty = f"Nobody is registered in {arena.path}; `arena register` adds an entrant."
    print_results(arena.players(builtins=builtins, tag=tag), _player_columns, "json" if as_json else style, empty)


def _player_columns(player: PlayerInfo) -> dict[str, Cell]:
    return {
        "Name": player.name,
        "Gen": player.generation,
        "Kind": player.kind,
        "Layout": player.layout,
        "Sims": player.sims,
        "Precision": player.precision,
        "Model": player.sha256 and player.sha256[:12],
        "Games": player.games,
        "CPU a turn": None if player.cpu_ms_per_turn is None else milliseconds(player.cpu_ms_per_turn),
        "Puzzles": None if player.puzzles is None else f"{player.puzzles:.0%}",
        "Retired": "yes" if player.retired else None,
        "Tags": ", ".join(player.tags),
        "Note": player.note,
    }


@click.command()
@click.argument("names", nargs=-1, required=True)
@click.option("--undo", is_flag=True, help="Bring them back.")
@options.with_arena()
def retire(arena: Arena, names: tuple[str, ...], undo: bool) -> None:
    """Leave entrants out of tournaments that name nobody.

    Their games and ratings stay, and they still play when they are named.

    \b
    Example:
      arena retire gen0
    """
    arena.retire(*names, undo=undo)
    print_line(f"{'Brought back' if undo else 'Retired'} {', '.join(names)}.")
