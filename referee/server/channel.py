"""A child process's end of the pipe to its parent, the tournament scheduler.

The scheduler's commands arrive on standard input, and the child's reports, called events, leave on standard output.
"""

import gc
import os
import queue
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, NoReturn, TypeVar

import msgpack

from referee.server.control import Event, Failed, Heartbeat
from referee.server.wire import pack, typed
from referee.support.errors import one_line
from referee.support.memory import tune_memory

C = TypeVar("C")
HEARTBEAT_SECONDS = 0.2


class ParentChannel(Generic[C]):
    """A child process's link to the scheduler. If the scheduler ends in any way, even by SIGKILL, this process exits
    too.

    Create the channel before any slow import. Its listening thread also runs while numba kernels do, as they release
    the GIL.

    Args:
        command_type: The union of the command classes that this process accepts.

    Attributes:
        before_exit: Called just before the process exits.
        working_for: The entrant named in the latest heartbeat.
    """

    def __init__(self, command_type: Any) -> None:
        tune_memory()
        self.before_exit: Callable[[], object] = lambda: None
        self.evaluations = self.steps = self.open_actions = self.lookups = 0
        self._command_type = command_type
        self._commands: queue.SimpleQueue[C] = queue.SimpleQueue()
        self._sending = threading.Lock()
        self._last_heartbeat = 0.0
        self.working_for: str | None = None
        self._input, self._output = os.dup(0), os.fdopen(os.dup(1), "wb")
        # Whatever a library or a trusted model reads or prints must not touch the channel.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        threading.Thread(target=self._listen, daemon=True).start()

    def wait(self, seconds: float | None = None) -> C:
        """Wait for the next command and return it. If none comes within `seconds`, exit the process."""
        try:
            return self._commands.get(timeout=seconds)
        except queue.Empty:
            self.exit()

    def commands(self) -> list[C]:
        """Return the commands that have arrived, without waiting."""
        return [self._commands.get() for _ in range(self._commands.qsize())]

    def send(self, *events: Event) -> None:
        try:
            with self._sending:
                self._output.write(b"".join(pack(event, "backslashreplace") for event in events))
                self._output.flush()
        except OSError:
            self.exit()

    def heartbeat(self, entrant: str | None = None) -> None:
        """Tell the scheduler that this process is alive and working for `entrant`. Repeats are sent at most five times
        a second.
        """
        if entrant != self.working_for or time.monotonic() - self._last_heartbeat > HEARTBEAT_SECONDS:
            self.working_for, self._last_heartbeat = entrant, time.monotonic()
            self.send(self._heartbeat(entrant, loading=False))

    @contextmanager
    def loading(self, entrant: str | None = None) -> Iterator[None]:
        """Send heartbeats from a thread while the block does slow work that cannot report progress, such as
        an import.
        """
        loaded = threading.Event()

        def send_heartbeats() -> None:
            while not loaded.wait(HEARTBEAT_SECONDS):
                self.send(self._heartbeat(entrant, loading=True))

        self.send(self._heartbeat(entrant, loading=True))
        thread = threading.Thread(target=send_heartbeats, daemon=True)
        thread.start()
        try:
            yield
        finally:
            loaded.set()
            gc.freeze()  # The loaded objects are long-lived, so later collections can skip them.
            thread.join()
            self._last_heartbeat = 0.0
            self.heartbeat(entrant)

    def exit(self, status: int = 0) -> NoReturn:
        try:
            self.before_exit()
        finally:
            os._exit(status)

    def _heartbeat(self, entrant: str | None, loading: bool) -> Heartbeat:
        return Heartbeat(entrant, loading, self.evaluations, self.steps, self.open_actions, self.lookups)

    def _listen(self) -> None:
        unpacker = msgpack.Unpacker(unicode_errors="surrogateescape")
        try:
            while chunk := os.read(self._input, 1 << 16):
                unpacker.feed(chunk)
                for fields in unpacker:
                    self._commands.put(typed(fields, self._command_type))
        except Exception as error:
            traceback.print_exc()
            self.send(Failed(None, f"a child process cannot decode its command ({one_line(error)})"))
            self.exit(1)
        self.exit()


def describe_exit(status: int) -> str:
    """Return a phrase for a process's exit status, in which a negative number means a signal."""
    return (
        f"exited with status {status}"
        if status >= 0
        else f"was ended by signal {-status} ({signal.strsignal(-status)})"
    )
