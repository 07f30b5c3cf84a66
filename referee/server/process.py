"""The referee process's main loop, which serves all players on one ZeroMQ REP socket and obeys the scheduler's
commands.
"""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import zmq

from referee.server import control
from referee.server.channel import ParentChannel
from referee.server.wire import MAX_FRAME_BYTES, pack
from referee.support.clock import RunningClock

_IDLE_MS, _LINGER_MS = 10, 1000
_QUIET_SECONDS = 0.3
"""After `Pause`, requests are still answered until none has come for this long, so that no worker is left waiting."""


class _AllowList:
    """A callback that tells ZeroMQ's authenticator whether a client's CURVE public key belongs to an entrant."""

    def __init__(self, settings: control.Open) -> None:
        entrants = settings.admission.entrants.values()
        self._keys = {known.public_key.encode() for known in entrants if known.public_key}

    def callback(self, _domain: str, key: bytes) -> bool:
        return key in self._keys


class _ServerSocket:
    """The REP socket, bound to the private ipc endpoint and optionally to a TCP one."""

    def __init__(self, settings: control.Open) -> None:
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self.socket = socket = self._context.socket(zmq.REP)
        self.listening: str | None = None
        self._authenticator: Any = None
        socket.linger, socket.maxmsgsize, socket.rcvtimeo = _LINGER_MS, MAX_FRAME_BYTES, _IDLE_MS
        socket.bind(settings.endpoint)
        if settings.listen is None:
            return
        if settings.secret_key is not None:
            from zmq.auth.thread import ThreadAuthenticator

            # CURVE alone would accept every client key. Options apply from the next bind on, so ipc stays plain.
            self._authenticator = ThreadAuthenticator(self._context)
            self._authenticator.start()
            self._authenticator.configure_curve_callback(credentials_provider=_AllowList(settings))
            socket.curve_server, socket.curve_secretkey = True, settings.secret_key.encode()
        socket.ipv6 = "[" in settings.listen
        socket.bind(settings.listen)
        self.listening = socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def receive(self) -> tuple[list[bytes], str | None] | None:
        """Wait briefly for a request. Return its frames and its sender's CURVE key, or None if no request came."""
        try:
            if self._authenticator is None:
                return self.socket.recv_multipart(), None
            frames = self.socket.recv_multipart(copy=False)
        except zmq.Again:
            return None
        key: Any = None
        with suppress(zmq.ZMQError):  # A connection over ipc has none.
            key = frames[0].get("User-Id")
        return [frame.bytes for frame in frames], key

    def close(self) -> None:
        """Close the socket, and wait until ZeroMQ's own thread has written the replies that are still queued."""
        self.socket.close()
        if self._authenticator is not None:
            self._authenticator.stop()
        self._context.term()


def main() -> None:
    channel: ParentChannel[control.Command] = ParentChannel(control.Command)
    settings = channel.wait()
    assert isinstance(settings, control.Open)
    # A killed scheduler cannot remove the folder that it made for the socket.
    channel.before_exit = lambda: shutil.rmtree(
        Path(settings.endpoint.removeprefix("ipc://")).parent, ignore_errors=True
    )
    with channel.loading():
        from referee.server.judge import Judge
        from referee.warm_up import warm_up

        warm_up()
    judge = Judge(settings.admission)
    try:
        server = _ServerSocket(settings)
    except zmq.ZMQError as error:
        cause = zmq.strerror(error.errno or 0)
        channel.send(control.Failed(None, f"cannot listen on {settings.listen or settings.endpoint}: {cause}"))
        channel.exit(1)
    channel.send(control.Ready(server.listening))
    clock, pause, asked_at = RunningClock(), None, 0.0
    while True:
        request, now = server.receive(), clock.now()
        asked_at = now if request else asked_at
        judge.advance_clock(now)
        is_asleep = pause and now - asked_at > _QUIET_SECONDS
        for command in [channel.wait(pause.seconds)] if pause and is_asleep else channel.commands():
            pause = command if isinstance(command, control.Pause) else None
            if isinstance(command, control.Close):
                server.close()
                channel.before_exit = lambda: None  # The pool goes on using its folder.
                channel.exit()
            if not pause:
                judge.execute(command)
        if request is not None:
            server.socket.send(pack(judge.answer(*request)))
        if judge.events:
            channel.send(*judge.events)
            judge.events.clear()
        channel.steps, channel.open_actions = judge.moves, judge.open_actions
        channel.heartbeat()


if __name__ == "__main__":
    main()
