"""The referee process: one REP socket for all players, and a private channel to the scheduler."""

import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import zmq

from referee import control
from referee.lifeline import Lifeline
from referee.wire import LARGEST_FRAME, pack

_IDLE_MS = 10
_LONGEST_TICK = 0.25


class _AllowList:
    def __init__(self, settings: control.Open) -> None:
        self._keys = {known.public_key.encode() for known in settings.entrants.values() if known.public_key}

    def callback(self, _domain: str, key: bytes) -> bool:
        return key in self._keys


def _bind(settings: control.Open) -> tuple["zmq.Socket[bytes]", str | None]:
    context: zmq.Context[zmq.Socket[bytes]] = zmq.Context.instance()
    socket = context.socket(zmq.REP)
    socket.linger, socket.maxmsgsize = 0, LARGEST_FRAME
    socket.bind(settings.endpoint)
    if settings.listen is None:
        return socket, None
    if settings.secret_key is not None:
        from zmq.auth.thread import ThreadAuthenticator

        # CURVE alone would accept every client key. Options apply from the next bind on, so ipc stays plain.
        authenticator = ThreadAuthenticator(context)
        authenticator.start()
        authenticator.configure_curve_callback(credentials_provider=_AllowList(settings))
        socket.curve_server, socket.curve_secretkey = True, settings.secret_key.encode()
    socket.ipv6 = "[" in settings.listen
    socket.bind(settings.listen)
    return socket, socket.getsockopt_string(zmq.LAST_ENDPOINT)


def _receive(socket: "zmq.Socket[bytes]", with_key: bool) -> tuple[list[bytes], str | None]:
    if not with_key:
        return socket.recv_multipart(), None
    frames = socket.recv_multipart(copy=False)
    key: Any = None
    with suppress(zmq.ZMQError):  # A connection over ipc has none.
        key = frames[0].get("User-Id")
    return [frame.bytes for frame in frames], key


def main() -> None:
    line: Lifeline[control.Command] = Lifeline(control.Command)
    settings = line.wait()
    assert isinstance(settings, control.Open)
    # A killed scheduler cannot remove the folder that it made for the socket.
    line.before_exit = lambda: shutil.rmtree(Path(settings.endpoint.removeprefix("ipc://")).parent, ignore_errors=True)
    with line.loading():
        from referee.judge import Judge
        from referee.warm import warm_up

        warm_up()
    judge = Judge(settings)
    try:
        socket, listening = _bind(settings)
    except zmq.ZMQError as error:
        line.send(
            control.Failed(
                None, f"cannot listen on {settings.listen or settings.endpoint}: {zmq.strerror(error.errno or 0)}"
            )
        )
        return
    line.send(control.Ready(listening))
    socket.rcvtimeo = _IDLE_MS
    clock, looked_at = 0.0, time.monotonic()
    while True:
        try:
            request = _receive(socket, settings.secret_key is not None)
        except zmq.Again:
            request = None
        # While this process was held up, no move could reach it, so that time is on no player's clock.
        now = time.monotonic()
        clock, looked_at = clock + min(now - looked_at, _LONGEST_TICK), now
        judge.advance_clock(clock)
        for command in line.commands():
            assert not isinstance(command, control.Open)
            judge.obey(command)
        if request is not None:
            socket.send(pack(judge.answer(*request)))
        if judge.events:
            line.send(*judge.events)
            judge.events.clear()
        line.beat()


if __name__ == "__main__":
    main()
