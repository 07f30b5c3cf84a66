"""A child process's end of its private channel: commands on standard input, events on standard output."""

import gc
import os
import queue
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, NoReturn, TypeVar

import msgpack

from referee.control import Event, Heartbeat
from referee.runtime.memory import tune_memory
from referee.wire import pack, typed

C = TypeVar("C")
BEAT_SECONDS = 0.2


class ParentChannel(Generic[C]):
    """Ends this process as soon as its parent does, however that happens.

    Make it before any slow import. Its thread can act during compiled code, which runs without the GIL.
    """

    def __init__(self, commands: Any) -> None:
        tune_memory()
        self.before_exit: Callable[[], object] = lambda: None
        self.evaluations = 0
        self._kind = commands
        self._commands: queue.SimpleQueue[C] = queue.SimpleQueue()
        self._sending = threading.Lock()
        self._last_beat = 0.0
        self.working_for: str | None = None
        self._input, self._output = os.dup(0), os.fdopen(os.dup(1), "wb")
        # Whatever a library or a trusted model reads or prints must not touch the channel.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        threading.Thread(target=self._listen, daemon=True).start()

    def wait(self) -> C:
        return self._commands.get()

    def commands(self) -> list[C]:
        """Those that have arrived."""
        return [self._commands.get() for _ in range(self._commands.qsize())]

    def send(self, *events: Event) -> None:
        try:
            with self._sending:
                self._output.write(b"".join(map(pack, events)))
                self._output.flush()
        except OSError:
            self.exit()

    def beat(self, entrant: str | None = None) -> None:
        """Send a sign of progress, unless one has just gone for the same entrant."""
        if entrant != self.working_for or time.monotonic() - self._last_beat > BEAT_SECONDS:
            self.working_for, self._last_beat = entrant, time.monotonic()
            self.send(Heartbeat(entrant, evaluations=self.evaluations))

    @contextmanager
    def loading(self, entrant: str | None = None) -> Iterator[None]:
        """Show signs of life through slow work that has no steps to report."""
        loaded = threading.Event()

        def keep_beating() -> None:
            while not loaded.wait(BEAT_SECONDS):
                self.send(Heartbeat(entrant, True, self.evaluations))

        self.send(Heartbeat(entrant, True, self.evaluations))
        thread = threading.Thread(target=keep_beating, daemon=True)
        thread.start()
        try:
            yield
        finally:
            loaded.set()
            gc.freeze()  # What was loaded stays, so no later collection need walk it.
            thread.join()
            self._last_beat = 0.0
            self.beat(entrant)

    def exit(self, status: int = 0) -> NoReturn:
        try:
            self.before_exit()
        finally:
            os._exit(status)

    def _listen(self) -> None:
        unpacker = msgpack.Unpacker()
        try:
            while chunk := os.read(self._input, 1 << 16):
                unpacker.feed(chunk)
                for fields in unpacker:
                    self._commands.put(typed(fields, self._kind))
        finally:
            self.exit()


def describe_exit(status: int) -> str:
    return (
        f"exited with status {status}"
        if status >= 0
        else f"was ended by signal {-status} ({signal.strsignal(-status)})"
    )
