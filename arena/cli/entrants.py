"""The commands `register`, `players` and `retire`."""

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


@command(Arena.register, main="name class class-args inputs sims pattern last-step trust", without=["model"])
def register(call: Call[Registration], *paths: StrPath) -> None:
    """Add checkpoints or programs as entrants (rated players).

    PATHS are checkpoint files, or folders of them. The weights are copied to a folder beside the database, and no code
    in a checkpoint is run unless you give --trust. Instead of PATHS, you can give one of --command, --remote, --tcp, or
    --doctor with --plague. With both PATHS and --command, your program plays each checkpoint, which may then be a file
    or folder of any framework.

    \b
    Examples:
      arena register model.pt --name gen1 --generation 1
      arena register checkpoints/ --last-step
      arena register sweep/ --pattern '{run}/lr{lr}/step_{step}.pt'
      arena register --doctor gen7 --plague gen5 --name mixed
      arena register weights.pt --class mynet:Net
      arena register --command "python bot.py" --name bot
      arena register checkpoints/ --command 'python bot.py {path}'
    """
    options = dict(call.options)
    non_checkpoint = [options.pop(name) for name in ("remote", "tcp", "ports", "doctor", "plague")]
    if paths and all(value in (None, False) for value in non_checkpoint):
        call.result = call.arena.register_all(*paths, **options, on_event=print_registration)
    else:
        call.result = [call.run(model=paths[0] if paths else None, on_event=print_registration)]
    print_notes(call.result)


def print_registration(event: Event) -> None:
    """Print a `Registered` or `RunsFound` event, and ignore any other event."""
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
    if registration.sims is not None:
        details += [f"{registration.sims} simulations", str(registration.precision)]
    if registration.sha256:
        details.append(registration.sha256[:12])
    verb = "Registered" if registration.added else "Already registered as"
    source = f" (from {file})" if file and not registration.added else ""
    print_line(f"{verb} {registration.name}: {', '.join(details)}{source}")
    if registration.secret:
        print_line(f"Its secret is {registration.secret}")


def print_notes(registrations: Sequence[Registration]) -> None:
    """Print each distinct registration note once, with the names of the entrants that it applies to."""
    about = defaultdict(list)
    for registration in registrations:
        for note in registration.notes:
            about[note].append(registration.name)
    for note, names in about.items():
        print_note(f"Note: {listed(names, 4)}: {note}")


@command(Arena.players)
def players(call: Call[list[PlayerInfo]], *, format: Format = "table") -> None:
    """List the registered entrants.

    NAMES may be glob patterns; with none, all entrants are listed. These built-in players can be used without
    registering them: random, query, trial, mcts-N, alphabeta-N, starter and expert.

    \b
    Example:
      arena players
    """
    empty = f"No entrant is registered in {call.arena.path}; {suggestions.command('register')} adds an entrant."
    found = call.run()
    shown, footnotes = _with_footnotes(found) if format == "table" else (found, {})
    print_results(shown, columns.PLAYERS, format, empty)
    if footnotes:
        print_line()
    for details, mark in footnotes.items():
        print_line(f"{mark} {details}")


def _with_footnotes(players: list[PlayerInfo]) -> tuple[list[PlayerInfo], dict[str, str]]:
    """Replace the details of each network's layout (its architecture) with a footnote mark, to keep the table narrow.

    Returns:
        The shortened rows, and the mark of each footnote, keyed by the footnote's text.
    """
    shortened: list[PlayerInfo] = []
    marks: dict[str, str] = {}
    for player in players:
        architecture, _, details = (player.layout or "").partition(", ")
        mark = details and marks.setdefault(details, f"[{len(marks) + 1}]")
        shortened.append(replace(player, layout=f"{architecture} {mark}") if mark else player)
    return shortened, marks


@command(Arena.retire)
def retire(call: Call[list[PlayerInfo]]) -> None:
    """Stop choosing entrants automatically for new games.

    A retired entrant keeps its games and its rating, and plays again only if you name it. NAMES may be glob patterns.

    \b
    Example:
      arena retire gen0
    """
    names = ", ".join(player.name for player in call.run())
    print_line(f"{'Reactivated' if call.options['undo'] else 'Retired'} {names}.")
