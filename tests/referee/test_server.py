"""The referee as a process, on a real socket."""

import msgpack
import zmq

from arena.running.crew import Crew
from arena.running.job import Conditions, Contender
from records.entrants import Entrant, Nature
from referee.wire import LARGEST_FRAME
from tests.support import PATIENCE


def test_nothing_that_is_sent_stops_it():
    contenders = {"guest": Contender(Entrant("guest", Nature.REMOTE, secret="s"))}
    hello = msgpack.packb({"type": "hello", "protocol": 1, "name": "guest", "secret": "s"})
    with Crew(contenders, Conditions()) as crew, zmq.Context() as context:
        context.linger, context.rcvtimeo = 0, PATIENCE * 1000
        with context.socket(zmq.REQ) as socket, context.socket(zmq.DEALER) as rude:
            socket.connect(crew.endpoint)
            for frames, code in (([b"\xc1"], "malformed"), ([hello, b""], "malformed"), ([bytes(2**20)], "too_large")):
                socket.send_multipart(frames)
                assert msgpack.unpackb(socket.recv())["code"] == code
            rude.connect(crew.endpoint)
            rude.send(b"no envelope")
            rude.send_multipart([b"", bytes(LARGEST_FRAME + 1)])
            assert not rude.poll(500)
            socket.send(hello)
            assert msgpack.unpackb(socket.recv())["type"] == "welcome"
