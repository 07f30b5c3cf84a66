"""The referee as a process, on a real socket."""

import os
import signal

import msgpack
import zmq

from arena.execution.supervisor import Supervisor
from arena.execution.types import ResolvedEntrant, RunOptions
from players.bus.client import Bus
from records.entrants import Entrant, EntrantKind
from referee import control
from referee.protocol import AskStatus, Hello, Status, Welcome
from referee.wire import MAX_FRAME_BYTES
from tests.support import PATIENCE, free_ports, wait_for

GUEST = {"guest": ResolvedEntrant(Entrant("guest", EntrantKind.REMOTE, secret="s"))}


def test_nothing_that_is_sent_stops_it():
    hello = msgpack.packb({"type": "hello", "protocol": 1, "name": "guest", "secret": "s"})
    with Supervisor(GUEST, RunOptions()) as supervisor, zmq.Context() as context:
        context.linger, context.rcvtimeo = 0, PATIENCE * 1000
        with context.socket(zmq.REQ) as socket, context.socket(zmq.DEALER) as rude:
            socket.connect(supervisor.endpoint)
            for frames, code in (([b"\xc1"], "malformed"), ([hello, b""], "malformed"), ([bytes(2**20)], "too_large")):
                socket.send_multipart(frames)
                assert msgpack.unpackb(socket.recv())["code"] == code
            rude.connect(supervisor.endpoint)
            rude.send_multipart([b"", bytes(MAX_FRAME_BYTES + 1)])
            assert not rude.poll(500)
            socket.send(hello)
            assert msgpack.unpackb(socket.recv())["type"] == "welcome"


def test_a_player_outlasts_the_reply_that_zeromq_drops():
    """After a frame with no envelope from a peer that has gone, libzmq's REP socket loses the next reply."""

    def on_silence(seconds):
        assert seconds < PATIENCE

    hello = Hello(protocol=1, name="guest", secret="s")
    with Supervisor(GUEST, RunOptions()) as supervisor, Bus(supervisor.endpoint, on_silence) as bus:
        ticket = bus.ask(hello, Welcome).ticket
        with zmq.Context() as context, context.socket(zmq.DEALER) as rude:
            rude.connect(supervisor.endpoint)
            rude.send_multipart([b"", b"garbage"])
            assert rude.poll(PATIENCE * 1000)
            # Held still, the referee finds the frame and its sender's leaving together.
            os.kill(supervisor.referee.pid, signal.SIGSTOP)
            rude.send(b"no envelope")
        os.kill(supervisor.referee.pid, signal.SIGCONT)
        for _ in range(3):
            assert bus.ask(AskStatus(ticket, 0), Status).games == []


def test_the_last_reply_leaves_before_it_exits():
    server_key, secret_key = zmq.curve_keypair()
    public_key, own_key = zmq.curve_keypair()
    contenders = {
        "guest": ResolvedEntrant(Entrant("guest", EntrantKind.REMOTE, secret="s", public_key=public_key.decode()))
    }
    endpoint = f"tcp://127.0.0.1:{free_ports(1)[0]}"
    with zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.linger, socket.rcvtimeo = 0, PATIENCE * 1000
        socket.curve_serverkey, socket.curve_publickey, socket.curve_secretkey = server_key, public_key, own_key
        socket.connect(endpoint)
        with Supervisor(contenders, RunOptions(listen=endpoint, secret_key=secret_key.decode())) as supervisor:
            socket.send(msgpack.packb({"type": "hello", "protocol": 1, "name": "guest", "secret": "s"}))
            wait_for(lambda: any(isinstance(event, control.Joined) for _, event in supervisor.poll(1)))
            supervisor.referee.send(control.Close())
            supervisor.referee.flush()
            assert supervisor.end(supervisor.referee, grace=PATIENCE) == "exited with status 0"
        assert msgpack.unpackb(socket.recv())["type"] == "welcome"
