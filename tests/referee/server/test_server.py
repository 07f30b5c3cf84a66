"""The referee as a process, on a real socket."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import msgpack
import pytest
import zmq

from arena.base.execution_options import execution_settings
from arena.entrants.kinds import RemoteEntrant
from arena.execution.pool import ProcessPool
from arena.execution.processes import Exited, ProcessGroup
from players.bus.client import Bus
from records.db.entrants import Entrant, EntrantKind
from referee.server import control
from referee.server.protocol import Hello, Welcome
from referee.server.wire import MAX_FRAME_BYTES
from tests.support import PATIENCE, free_ports, wait_for

GUEST = {"guest": RemoteEntrant(Entrant("guest", EntrantKind.REMOTE))}


@contextmanager
def pool_for(entrants, settings):
    with ProcessPool() as pool:
        pool.admit(entrants, settings, print)
        yield pool


def test_nothing_that_is_sent_stops_it():
    hello = msgpack.packb({"type": "hello", "protocol": 1, "name": "guest", "secret": "s"})
    with pool_for(GUEST, execution_settings(secrets={"guest": "s"})) as pool, zmq.Context() as context:
        context.linger, context.rcvtimeo = 0, PATIENCE * 1000
        with context.socket(zmq.REQ) as socket, context.socket(zmq.DEALER) as rude:
            socket.connect(pool.endpoint)
            for frames, code in (([b"\xc1"], "malformed"), ([hello, b""], "malformed"), ([bytes(2**20)], "too_large")):
                socket.send_multipart(frames)
                assert msgpack.unpackb(socket.recv())["code"] == code
            rude.connect(pool.endpoint)
            rude.send_multipart([b"", bytes(MAX_FRAME_BYTES + 1)])
            assert not rude.poll(500)
            socket.send(hello)
            assert msgpack.unpackb(socket.recv())["type"] == "welcome"


def test_a_player_outlasts_a_dropped_reply():
    """libzmq's REP socket can lose a reply after a stranger's frame with no envelope.

    A relay here loses one for sure.
    """

    is_answered = threading.Event()

    def relay(front, back):
        """It goes on until the player has its answer, since a slow referee makes the player ask more than twice."""
        requests = []
        while not is_answered.is_set():
            if front.poll(50):
                *envelope, request = front.recv_multipart()
                back.send(request)
                reply = back.recv()
                if requests:
                    front.send_multipart([*envelope, reply])
                requests.append(request)
        return requests

    def on_silence(seconds):
        assert seconds < PATIENCE

    with (
        pool_for(GUEST, execution_settings(secrets={"guest": "s"})) as pool,
        zmq.Context() as context,
        ThreadPoolExecutor(1) as threads,
    ):
        context.linger, context.rcvtimeo = 0, PATIENCE * 1000
        with context.socket(zmq.ROUTER) as front, context.socket(zmq.REQ) as back:
            front.bind(endpoint := f"{pool.endpoint}-relay")
            back.connect(pool.endpoint)
            relayed = threads.submit(relay, front, back)
            try:
                with Bus(endpoint, on_silence) as bus:
                    assert bus.ask(Hello(protocol=1, name="guest", secret="s"), Welcome).ticket
            finally:
                is_answered.set()
            requests = relayed.result()
    assert len(requests) > 1 and len(set(requests)) == 1


@pytest.mark.parametrize("module", ["referee.server.process", "players.process.worker", "players.process.launcher"])
def test_a_child_that_cannot_decode_a_command_says_so_and_fails(module):
    events = []
    with ProcessGroup() as group:
        child = group.start(module, control.Ready(None))
        while group.children:
            events += [event for _, event in group.poll(1)]
    failed, exited = events
    assert "cannot decode its command" in failed.message and "ValidationError" in child.stderr_tail()
    assert isinstance(exited, Exited) and exited.how != "exited with status 0"


def test_the_last_reply_leaves_before_it_exits():
    server_key, secret_key = zmq.curve_keypair()
    public_key, own_key = zmq.curve_keypair()
    contenders = {"guest": RemoteEntrant(Entrant("guest", EntrantKind.REMOTE, public_key=public_key.decode()))}
    endpoint = f"tcp://127.0.0.1:{free_ports(1)[0]}"
    with zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.linger, socket.rcvtimeo = 0, PATIENCE * 1000
        socket.curve_serverkey, socket.curve_publickey, socket.curve_secretkey = server_key, public_key, own_key
        socket.connect(endpoint)
        with pool_for(
            contenders, execution_settings(secrets={"guest": "s"}, listen=endpoint, secret_key=secret_key.decode())
        ) as pool:
            socket.send(msgpack.packb({"type": "hello", "protocol": 1, "name": "guest", "secret": "s"}))
            wait_for(lambda: any(isinstance(event, control.Joined) for _, event in pool.poll(1)))
            pool.referee.send(control.Close())
            pool.referee.flush()
            assert pool.end(pool.referee, grace=PATIENCE) == "exited with status 0"
        assert msgpack.unpackb(socket.recv())["type"] == "welcome"
