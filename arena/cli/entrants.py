"""`register`, `players` and `retire`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from arena import columns
from arena.base.events import Event
from arena.base.option_types import StrPath
from arena.base.text import listed
from arena.cli.calling import Call, command
from arena.cli.output import print_line, print_note
from arena.cli.tables import Format, print_results
from arena.entrants.listing import PlayerInfo
from arena.entrants.registration.events import Registered, RunsFound
from arena.entrants.registration.result import Registration
from arena.facade import Arena
from referee.support import suggestions


@command(Arena.register, without=["model"])
def register(call: Call[Registration], *paths: StrPath) -> None:
    """Make entrants of checkpoints, or of other programs.

    PATHS are files or folders. The weights are copied beside the database, and no code in a file is run.

    \b
    Examples:
      arena register model.pt --name gen1 --generation 1
      arena register checkpoints/ --last-step
      arena register sweep/ --pattern '{run}/lr{lr}/step_{step}.pt'
      arena register --doctor gen7 --plague gen5 --name mixed
      arena register weights.pt --class mynet:Net
      arena register --command "python bot.py" --name bot
    """
    options = dict(call.options)
    of_a_program = [options.pop(name) for name in ("command", "remote", "tcp", "ports", "doctor", "plague")]
    if paths and all(value in (None, False) for value in of_a_program):
        call.result = call.arena.register_all(*paths, **options, on_event=print_registration)
    else:
        call.result = [call.run(model=paths[0] if paths else None, on_event=print_registration)]
    print_notes(call.result)


def print_registration(event: Event) -> None:
    if isinstance(event, RunsFound):
        print_line()
        for pattern in event.patterns:
            print_line(f"Read the paths as {pattern}")
        print_results(event.runs, columns.FOUND_RUNS, "table")
    if not isinstance(event, Registered):
        return
    registration, file = event.registration, event.file
    details = [registration.description]
    if registration.generation is not None:
        details.append(f"generation {registration.generation}")
    if registration.sha256:
        details += [f"{registration.sims} simulations", str(registration.precision), registration.sha256[:12]]
    verb = "Registered" if registration.added else "Already registered as"
    source = f" (from {file})" if file and not registration.added else ""
    print_line(f"{verb} {registration.name}: {', '.join(details)}{source}")
    if registration.secret:
        print_line(f"Its secret is {registration.secret}")


def print_notes(registrations: Sequence[Registration]) -> None:
    """Each note once, with the entrants that it is about."""
    about = defaultdict(list)
    for registration in registrations:
        for note in registration.notes:
            about[note].append(registration.name)
    for note, names in about.items():
        print_note(f"Note: {listed(names, 4)}: {note}")


@command(Arena.players)
def players(call: Call[list[PlayerInfo]], *, format: Format = "table") -> None:
    """List the registered entrants.

    The built-ins need no registering: random, query, trial, mcts-N, alphabeta-N, starter and expert.

    \b
    Example:
      arena players
    """
    empty = f"Nobody is registered in {call.arena.path}; {suggestions.command('register')} adds an entrant."
    found = call.run()
    shown, footnotes = _with_footnotes(found) if format == "table" else (found, {})
    print_results(shown, columns.PLAYERS, format, empty)
    if footnotes:
        print_line()
    for details, mark in footnotes.items():
        print_line(f"{mark} {details}")


def _with_footnotes(players: list[PlayerInfo]) -> tuple[list[PlayerInfo], dict[str, str]]:
    """Put a mark in place of each layout's details, which would make the table too wide. Also returns their marks."""
    shortened: list[PlayerInfo] = []
    marks: dict[str, str] = {}
    for player in players:
        architecture, _, details = (player.layout or "").partition(", ")
        mark = details and marks.setdefault(details, f"[{len(marks) + 1}]")
        shortened.append(replace(player, layout=f"{architecture} {mark}") if mark else player)
    return shortened, marks


@command(Arena.retire)
def retire(call: Call[list[PlayerInfo]]) -> None:
    """Leave entrants out of tournaments that name nobody.

    Their games and ratings stay, and they still play when they are named.

    \b
    Example:
      arena retire gen0
    """
    names = ", ".join(player.name for player in call.run())
    print_line(f"{'Brought back' if call.options['undo'] else 'Retired'} {names}.")
