"""The one way to start a process, to talk to it, and to end it."""

import os
import selectors
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Self

import msgpack

from referee import control
from referee.runtime.channel import describe_exit
from referee.wire import pack, typed

LOADING_SECONDS = 600.0
"""Loading is on no game's clock, but it must end some time."""
LOADING_SILENCE = 10.0
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_TAIL_BYTES = 4000


class ChildProcess:
    """A module of ours running with a `ParentChannel`, in a process group of its own so that Ctrl-C is ours alone."""

    def __init__(self, module: str, log: Path | None, one_thread: bool) -> None:
        self.beat = control.Heartbeat(loading=True)
        self.heard_at = self.loading_since = time.monotonic()
        self.outbox = bytearray()
        self._log, self._tail, self._unpacker = log, b"", msgpack.Unpacker()
        # -P keeps the user's folder off the path: it may have a `records/` or `players.py` of its own.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            process_group=0,
            env=os.environ | _ONE_THREAD if one_thread else None,
        )
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self.stdin, self.stdout, self.stderr = self._process.stdin, self._process.stdout, self._process.stderr
        for pipe in (self.stdin, self.stdout, self.stderr):
            os.set_blocking(pipe.fileno(), False)

    @property
    def pid(self) -> int:
        return self._process.pid

    def send(self, message: control.ControlMessage) -> None:
        """Never blocks, so a frozen child cannot hang us. It goes out on the next poll."""
        self.outbox += pack(message)

    def stall(self, timeout: float) -> str | None:
        """What is wrong, if it has stopped making progress."""
        now = time.monotonic()
        if self.beat.loading and now - self.loading_since > LOADING_SECONDS:
            return f"was still loading after {LOADING_SECONDS:.0f} s"
        limit = max(timeout, LOADING_SILENCE) if self.beat.loading else timeout
        return f"made no progress for {limit:g} s" if now - self.heard_at > limit else None

    def stderr_tail(self) -> str:
        """The last line of its standard error, ready to append to a message."""
        lines = self._tail.decode(errors="replace").strip().splitlines()
        if not lines:
            return ""
        return f"; it last said: {lines[-1].strip():.300}" + (f" (all of it is in {self._log})" if self._log else "")

    def flush(self) -> None:
        try:
            del self.outbox[: os.write(self.stdin.fileno(), self.outbox)]
        except BlockingIOError:
            pass
        except OSError:  # It has died, which its closed output will show.
            self.outbox.clear()

    def read_events(self) -> list[control.Event] | None:
        """None once it has closed its output."""
        chunk = os.read(self.stdout.fileno(), 1 << 20)
        if not chunk:
            return None
        self._unpacker.feed(chunk)
        events: list[control.Event] = typed(list(self._unpacker), list[control.Event])
        self.heard_at = time.monotonic()
        for event in events:
            if isinstance(event, control.Heartbeat):
                if not (self.beat.loading and event.entrant == self.beat.entrant):
                    self.loading_since = self.heard_at
                self.beat = event
        return events

    def read_errors(self) -> bool:
        """Returns whether there were any."""
        chunk = self.stderr.read(1 << 20) or b""
        self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
        if self._log and chunk:
            with suppress(OSError):  # A log that cannot be written must not stop the games.
                self._log.parent.mkdir(parents=True, exist_ok=True)
                with self._log.open("ab") as log:
                    log.write(chunk)
        return bool(chunk)

    def end(self, grace: float) -> str:
        """Kill its whole group, and say how it ended."""
        deadline = time.monotonic() + grace
        while time.monotonic() < deadline and not self._has_exited():
            time.sleep(0.005)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        status = self._process.wait()
        self.read_errors()
        for pipe in (self.stdin, self.stdout, self.stderr):
            pipe.close()
        return describe_exit(status)

    def _has_exited(self) -> bool:
        if not hasattr(os, "waitid"):
            return self._process.poll() is not None
        # Until it is reaped, no other process can be given its id, and so be killed in its place.
        return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


class Exited(control.ControlMessage):
    how: str


class ProcessGroup:
    """The children of one job. Leaving the block ends them all."""

    def __init__(self) -> None:
        self.children: list[ChildProcess] = []
        self._selector = selectors.DefaultSelector()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        for child in list(self.children):
            self.end(child)
        self._selector.close()

    def start(
        self, module: str, first: control.ControlMessage, *, log: Path | None = None, one_thread: bool = True
    ) -> ChildProcess:
        child = ChildProcess(module, log, one_thread)
        self.children.append(child)
        for pipe in (child.stdout, child.stderr):
            self._selector.register(pipe, selectors.EVENT_READ, child)
        child.send(first)
        child.flush()
        return child

    def end(self, child: ChildProcess, grace: float = 0.0) -> str:
        self.children.remove(child)
        for pipe in (child.stdout, child.stderr):
            self._forget(pipe)
        return child.end(grace)

    def poll(self, timeout: float) -> list[tuple[ChildProcess, control.Event | Exited]]:
        """Send what is queued, and return what has arrived. A child that has exited is no longer in the family."""
        for child in self.children:
            if child.outbox:
                child.flush()
        arrived: list[tuple[ChildProcess, control.Event | Exited]] = []
        for key, _ in self._selector.select(timeout):
            child = key.data
            if child not in self.children:
                continue
            if key.fd == child.stderr.fileno():
                if not child.read_errors():
                    self._forget(child.stderr)
            elif (events := child.read_events()) is None:
                arrived.append((child, Exited(self.end(child, grace=0.5))))
            else:
                arrived += [(child, event) for event in events if not isinstance(event, control.Heartbeat)]
        return arrived

    def _forget(self, pipe: IO[bytes]) -> None:
        with suppress(KeyError):
            self._selector.unregister(pipe)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
