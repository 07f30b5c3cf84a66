"""The process that runs an outside program, so that the program cannot outlive the scheduler."""

import os
import signal
import subprocess

from players.orders import Launch
from referee.control import Failed
from referee.errors import one_line
from referee.lifeline import Lifeline, describe_exit


def main() -> None:
    line: Lifeline[Launch] = Lifeline(Launch)
    # The scheduler made this process the leader of a group, which holds only what it starts here.
    line.before_exit = lambda: os.killpg(os.getpid(), signal.SIGKILL)
    launch = line.wait()
    environment = {"ARENA_ENDPOINT": launch.endpoint, "ARENA_NAME": launch.entrant.name, "ARENA_SECRET": launch.secret}
    try:
        finished = subprocess.run(launch.entrant.command or [], cwd=launch.entrant.folder, env=os.environ | environment)
        line.send(Failed(launch.entrant.name, f"its program {describe_exit(finished.returncode)}"))
    except OSError as error:
        line.send(Failed(launch.entrant.name, f"its program cannot be started: {one_line(error)}"))
    line.exit()


if __name__ == "__main__":
    main()
