"""The bus client's retries, against a scripted referee. Its clock counts polls, so no test depends on real time."""

from types import SimpleNamespace

import pytest
import zmq

from players.bus import client
from referee.server import protocol
from referee.server.wire import pack

HELLO = protocol.Hello(protocol.VERSION, "bot", "secret")
TICK = 0.1


class SlowLink:
    """A referee whose replies arrive `round_trip` seconds after each request. It ignores the first `lost` requests."""

    def __init__(self, socket, round_trip, lost):
        self.now, self.requests = 0.0, 0
        self._socket, self._round_trip, self._lost, self._under_way = socket, round_trip, lost, []

    def tick(self, _silence):
        assert self.now < 600, "no reply got through"
        while self._socket.poll(0 if self._under_way else 20):
            *envelope, _ = self._socket.recv_multipart()
            self.requests += 1
            if self.requests > self._lost:
                self._under_way.append((self.now + self._round_trip, envelope))
        while self._under_way and self._under_way[0][0] <= self.now:
            reply = protocol.Welcome(protocol.VERSION, "ticket")
            self._socket.send_multipart([*self._under_way.pop(0)[1], pack(reply)])
        self.now += TICK


@pytest.fixture
def connect(monkeypatch):
    with zmq.Context.instance().socket(zmq.ROUTER) as socket:
        socket.linger = 0
        socket.bind("tcp://127.0.0.1:*")

        def connect(round_trip, lost=0):
            link = SlowLink(socket, round_trip, lost)
            monkeypatch.setattr(client, "time", SimpleNamespace(monotonic=lambda: link.now))
            monkeypatch.setattr(client, "_POLL_MS", 2)
            return link, client.Bus(socket.last_endpoint.decode(), link.tick)

        yield connect


@pytest.mark.parametrize("round_trip", [2.5, 9.0])
def test_a_slow_link_gets_its_answers_and_soon_needs_no_repeats(connect, round_trip):
    link, bus = connect(round_trip)
    with bus:
        assert bus.ask(HELLO, protocol.Welcome).ticket == "ticket"
        before = link.requests
        for _ in range(3):
            bus.ask(HELLO, protocol.Welcome)
    assert link.requests == before + 3


def test_a_lost_request_is_sent_again(connect):
    link, bus = connect(0.0, lost=2)
    with bus:
        assert bus.ask(HELLO, protocol.Welcome).ticket == "ticket"
    assert link.requests >= 3
