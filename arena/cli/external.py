"""The commands `check`, `join`, `keys` and `gateway`."""

from pathlib import Path

from arena import entrants, external
from arena.base.events import Event
from arena.base.text import plural
from arena.cli.calling import Call, command
from arena.cli.output import print_line, print_note
from arena.facade import Arena
from referee.support import suggestions


@command(Arena.check)
def check(call: "Call[external.CheckResult]") -> int:
    """Test whether an entrant follows the referee's protocol.

    The entrant NAME, usually an outside program, plays a few games, and each mistake is reported. No game is stored.

    \b
    Example:
      arena check bot
    """
    result = call.run(on_event=_print_finding)
    outcome = f"failed {plural(result.failures, 'check')}" if result.failures else "passed"
    print_line(f"{result.name} {outcome}.")
    return int(result.failures > 0)


def _print_finding(event: Event) -> None:
    if isinstance(event, external.Checked):
        print_line(f"{event.finding.label:5} {event.finding.text}")


@command(Arena.join, main="name key secret sims device", has_json=False)
def join(call: Call[None]) -> None:
    """Play as a remote entrant in a tournament that is hosted elsewhere.

    ENDPOINT is the address on which the tournament listens. MODEL is a checkpoint, or a built-in player such as
    mcts-100. If you are disconnected, run the same command to rejoin.

    \b
    Examples:
      arena join tcp://127.0.0.1:6240 model.pt --name guest
      arena join tcp://arena.example:6240 model.pt --key guest.key
    """
    call.run()
    print_line("The tournament is over.")


@command(Arena.keys)
def keys(call: "Call[entrants.KeyFile]") -> None:
    """Write the key file with which a remote entrant connects from another machine.

    NAME is the remote entrant. Give the file only to that player. Writing a new key file revokes the previous one.

    \b
    Example:
      arena keys guest
    """
    file = call.run()
    if file.revoked_earlier:
        print_note(f"The earlier key of {file.name} no longer works.")
    how = suggestions.command("join", "ENDPOINT", "MODEL", key=Path(file.path).name, db=None)
    print_line(f"Wrote {file.path}. To join with this key, {file.name} runs {how}.")


@command(Arena.gateway)
def gateway(call: "Call[external.GatewayResult]") -> None:
    """Act as the server for the two TCP clients of the reference engine, PathogenEngine.

    The unmodified clients play each other, and their games are saved as SGF files. Games that are already saved are not
    played again.

    \b
    Example:
      arena gateway --load-dir setups --save-dir games --batch 10
    """
    print_line(f"Saved {plural(call.run().games, 'game')} in {call.options['save_dir']}.")
