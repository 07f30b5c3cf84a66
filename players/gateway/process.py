"""The gateway process, which lets players written for PathogenEngine, the game's reference implementation, play here.

It accepts their TCP connections on loopback, and presents them to the referee as one named player.
"""

import os
import socket

from players.process.commands import Launch
from referee.server import protocol
from referee.server.channel import ParentChannel
from referee.server.control import Failed
from referee.support.errors import ArenaError
from referee.types import SIDES, Side


def _listen(ports: list[int]) -> dict[Side, socket.socket]:
    """Open a listening socket for each side. `ports` holds Doctor's port, then Plague's; 0 means no socket for that
    side.
    """
    listeners = {}
    for side, port in zip(SIDES, ports, strict=True):
        try:
            if port:
                listeners[side] = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise ArenaError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from None
    return listeners


def main() -> None:
    channel: ParentChannel[Launch] = ParentChannel(Launch)
    launch = channel.wait()
    name, culprit = launch.entrant.name, None
    try:
        listeners = _listen(launch.entrant.ports or [])
        from players.bus.client import Bus, Ticket
        from players.gateway.relay import Relay
        from referee.warm_up import warm_up

        game = warm_up()
        game.closing_observation(game.legal_actions()[0])
        clients = {side: listener.accept()[0] for side, listener in listeners.items()}
        for client in clients.values():
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        culprit = name
        hello = protocol.Hello(protocol.VERSION, name, launch.secret, f"gateway-{os.getpid()}", observations=True)
        Relay(clients, Ticket(Bus(launch.endpoint, lambda _seconds: None), hello)).run()
    except ArenaError as error:
        channel.send(Failed(culprit, str(error)))
    channel.exit()


if __name__ == "__main__":
    main()
