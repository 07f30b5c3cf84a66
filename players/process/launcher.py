"""The process that runs an outside program, so that the program cannot outlive the scheduler."""

import os
import signal
import subprocess

from players.process.commands import Launch
from referee.control import Failed
from referee.errors import one_line
from referee.runtime.channel import ParentChannel, describe_exit


def main() -> None:
    channel: ParentChannel[Launch] = ParentChannel(Launch)
    # The scheduler made this process the leader of a group, which holds only what it starts here.
    channel.before_exit = lambda: os.killpg(os.getpid(), signal.SIGKILL)
    launch = channel.wait()
    environment = {"ARENA_ENDPOINT": launch.endpoint, "ARENA_NAME": launch.entrant.name, "ARENA_SECRET": launch.secret}
    try:
        finished = subprocess.run(launch.entrant.command or [], cwd=launch.entrant.folder, env=os.environ | environment)
        channel.send(Failed(launch.entrant.name, f"its program {describe_exit(finished.returncode)}"))
    except OSError as error:
        channel.send(Failed(launch.entrant.name, f"its program cannot be started: {one_line(error)}"))
    channel.exit()


if __name__ == "__main__":
    main()
