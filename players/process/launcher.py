"""The launcher: a process that runs an outside program, logs its output, and kills it when the scheduler ends."""

import ctypes
import os
import signal
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from players.process.commands import Launch
from records.db.program_files import PATH_FIELD
from records.files.logs import CappedLog
from referee.server.channel import ParentChannel, describe_exit
from referee.server.control import Failed
from referee.support.errors import one_line

_PR_SET_CHILD_SUBREAPER = 36
_DRAIN_SECONDS = 0.5


def _adopt_orphans() -> None:
    """Become a subreaper on Linux, so that descendants that detach themselves can still be found and killed."""
    if prctl := getattr(ctypes.CDLL(None), "prctl", None):
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _end_descendants() -> None:
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            process.kill()
    # The scheduler made this process the leader of a group, which holds only what it starts here.
    os.killpg(os.getpid(), signal.SIGKILL)


def _copy(output: IO[bytes], log: CappedLog) -> None:
    while chunk := os.read(output.fileno(), 1 << 16):
        log.write(chunk)


def _run(launch: Launch) -> int:
    """Run the program until it exits, and return its exit status.

    The launcher reads the program's output itself. If the scheduler did, and was suspended, the program would block in
    `print` while its clock kept running.
    """
    environment = {"ARENA_ENDPOINT": launch.endpoint, "ARENA_NAME": launch.entrant.name, "ARENA_SECRET": launch.secret}
    words = launch.entrant.command or []
    if launch.checkpoint is not None:  # The command is already split, so any path stays within its argument.
        words = [word.replace(PATH_FIELD, launch.checkpoint) for word in words]
    program = subprocess.Popen(
        words,
        cwd=launch.entrant.folder,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    copier = threading.Thread(target=_copy, args=(program.stdout, CappedLog(Path(launch.log))), daemon=True)
    copier.start()
    while (exited := os.wait())[0] != program.pid:  # Adopted orphans are reaped too.
        pass
    copier.join(_DRAIN_SECONDS)
    return os.waitstatus_to_exitcode(exited[1])


def main() -> None:
    channel: ParentChannel[Launch] = ParentChannel(Launch)
    channel.before_exit = _end_descendants
    launch = channel.wait()
    _adopt_orphans()
    try:
        channel.send(Failed(launch.entrant.name, f"its program {describe_exit(_run(launch))}"))
    except OSError as error:
        channel.send(Failed(launch.entrant.name, f"its program cannot be started: {one_line(error)}"))
    channel.exit()


if __name__ == "__main__":
    main()
