"""Child processes: starting them, exchanging control messages with them, and ending them."""

import logging
import os
import select
import selectors
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Self

import msgpack

from records.files.logs import CappedLog
from referee.server import control
from referee.server.channel import describe_exit
from referee.server.wire import pack, typed
from referee.support.clock import RunningClock
from referee.support.suggestions import child_environment

MAX_LOADING_SECONDS = 600.0
"""The time limit for loading a network or starting a program. Loading never counts against a game's clock."""
MIN_LOADING_SILENCE = 10.0
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_TAIL_BYTES = 4000

logger = logging.getLogger(__name__)


class ChildProcess:
    """One of the arena's modules, running as a child process that uses a `ParentChannel`.

    The child has its own process group, so that Ctrl-C does not reach it. This also ends a child that is suspended when
    the scheduler dies, since the kernel sends SIGHUP and SIGCONT to an orphaned process group with a stopped member.

    Attributes:
        heartbeat: The latest heartbeat received.
        log: Where the child's standard error is written. It also goes to `logging` at the debug level.
    """

    def __init__(self, module: str, clock: RunningClock, log: CappedLog | None, one_thread: bool) -> None:
        self.heartbeat = control.Heartbeat(loading=True)
        self.outbox = bytearray()
        self._module, self._clock, self.log = module, clock, log
        self._heard_at = self._loading_since = clock.now()
        self._tail, self._unpacker = b"", msgpack.Unpacker()
        # -P keeps the user's folder off the path: it may have a `records/` or `players.py` of its own.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            process_group=0,
            env={**os.environ, **child_environment(), **(_ONE_THREAD if one_thread else {})},
        )
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self.stdin, self.stdout, self.stderr = self._process.stdin, self._process.stdout, self._process.stderr
        for pipe in (self.stdin, self.stdout, self.stderr):
            os.set_blocking(pipe.fileno(), False)

    @property
    def pid(self) -> int:
        return self._process.pid

    def send(self, message: control.ControlMessage) -> None:
        """Queue a message until the next poll. Sending never blocks, so a frozen child cannot hang the scheduler."""
        self.outbox += pack(message)

    def restart_watchdog(self) -> None:
        """Count the process as heard from just now, since it sends no heartbeats while it is paused."""
        self._heard_at = self._clock.now()

    def stall(self, timeout: float) -> str | None:
        """Return a phrase that describes the stall if the child's heartbeats have stopped, and otherwise None."""
        now = self._clock.now()
        if self.heartbeat.loading and now - self._loading_since > MAX_LOADING_SECONDS:
            return f"was still loading after {MAX_LOADING_SECONDS:.0f} s"
        limit = max(timeout, MIN_LOADING_SILENCE) if self.heartbeat.loading else timeout
        return f"made no progress for {limit:g} s" if now - self._heard_at > limit else None

    def stderr_tail(self) -> str:
        """Return the last line of the child's standard error, as a suffix for an error message."""
        return last_line(self._tail, self.log)

    def flush(self) -> None:
        """Write as many of the queued messages as the pipe takes without blocking."""
        try:
            del self.outbox[: os.write(self.stdin.fileno(), self.outbox)]
        except BlockingIOError:
            pass
        except OSError:  # It has died, which its closed output will show.
            self.outbox.clear()

    def read_events(self) -> list[control.Event] | None:
        """Return the events that have arrived, or None if the child has closed its output."""
        chunk = os.read(self.stdout.fileno(), 1 << 20)
        if not chunk:
            return None
        self._unpacker.feed(chunk)
        events: list[control.Event] = typed(list(self._unpacker), list[control.Event])
        self._heard_at = self._clock.now()
        for event in events:
            if isinstance(event, control.Heartbeat):
                if not (self.heartbeat.loading and event.entrant == self.heartbeat.entrant):
                    self._loading_since = self._heard_at
                self.heartbeat = event
        return events

    def wait_for_events(self, timeout: float) -> list[control.Event]:
        """Wait up to `timeout` seconds for this one process, and return the events that it has sent."""
        waiter = select.poll()
        waiter.register(self.stdout, select.POLLIN)
        return (self.read_events() or []) if waiter.poll(1000 * timeout) else []

    def read_stderr(self) -> bool:
        """Copy the child's pending standard error to the logs, and return whether there was any."""
        chunk = self.stderr.read(1 << 20)
        if not chunk:
            return False
        if self.log:
            if not self._tail:
                self.log.begin_section()
            self.log.write(chunk)
        self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
        logger.debug("%s (process %d) wrote:\n%s", self._module, self.pid, chunk.decode(errors="replace").rstrip())
        return True

    def end(self, grace: float) -> str:
        """Wait up to `grace` seconds for the child to exit, then kill its process group. Return a phrase for how it
        ended.
        """
        deadline = time.monotonic() + grace
        while time.monotonic() < deadline and not self._has_exited():
            time.sleep(0.005)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        status = self._process.wait()
        self.read_stderr()
        for pipe in (self.stdin, self.stdout, self.stderr):
            pipe.close()
        return describe_exit(status)

    def _has_exited(self) -> bool:
        if not hasattr(os, "waitid"):
            return self._process.poll() is not None
        # Until it is reaped, no other process can be given its id, and so be killed in its place.
        return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def last_line(output: bytes, log: CappedLog | None) -> str:
    """Return the last line of a process's output and the path of its log, as a suffix for an error message."""
    lines = output.decode(errors="replace").strip().splitlines()
    if not lines:
        return ""
    return f"; it last said: {lines[-1].strip():.300}" + (f" (the rest is in {log.path})" if log else "")


@dataclass(frozen=True, slots=True)
class Exited:
    """The event by which `ProcessGroup.poll` reports that a child has ended. `how` is a phrase such as "exited with
    status 1".
    """

    how: str


class ProcessGroup:
    """A set of child processes that are polled together. Leaving its `with` block kills them all."""

    def __init__(self) -> None:
        self.children: list[ChildProcess] = []
        self.clock = RunningClock()
        self._selector = selectors.DefaultSelector()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        """Kill every process of the group."""
        for child in list(self.children):
            self.end(child)
        self._selector.close()

    def start(
        self, module: str, first: control.ControlMessage, *, log: CappedLog | None = None, one_thread: bool = True
    ) -> ChildProcess:
        """Start a module as a child process.

        Args:
            module: The module to run with `python -m`.
            first: The first command to send it.
            log: Where to write its standard error.
            one_thread: Whether to limit its numerical libraries to one thread.
        """
        child = ChildProcess(module, self.clock, log, one_thread)
        self.children.append(child)
        for pipe in (child.stdout, child.stderr):
            self._selector.register(pipe, selectors.EVENT_READ, child)
        child.send(first)
        child.flush()
        return child

    def end(self, child: ChildProcess, grace: float = 0.0) -> str:
        """Remove a child from the group and end it, as `ChildProcess.end` does."""
        self.children.remove(child)
        for pipe in (child.stdout, child.stderr):
            self._forget(pipe)
        return child.end(grace)

    def stop(self, child: ChildProcess) -> None:
        """Kill a process, unless it has already left the group."""
        if child in self.children:
            self.end(child)

    def poll(self, timeout: float) -> list[tuple[ChildProcess, control.Event | Exited]]:
        """Send the queued messages, wait up to `timeout` seconds, and return each event with the child that sent it.

        A child that has exited is reported as `Exited`, and leaves the group. Heartbeats are not returned.
        """
        for child in self.children:
            if child.outbox:
                child.flush()
        arrived: list[tuple[ChildProcess, control.Event | Exited]] = []
        for key, _ in self._selector.select(timeout):
            child = key.data
            if child not in self.children:
                continue
            if key.fd == child.stderr.fileno():
                if not child.read_stderr():
                    self._forget(child.stderr)
            elif (events := child.read_events()) is None:
                arrived.append((child, Exited(self.end(child, grace=0.5))))
            else:
                arrived += [(child, event) for event in events if not isinstance(event, control.Heartbeat)]
        return arrived

    def _forget(self, pipe: IO[bytes]) -> None:
        with suppress(KeyError):
            self._selector.unregister(pipe)
