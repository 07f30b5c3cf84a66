"""A player's connection to the referee, the process that holds the games and checks every move.

`Bus` is a ZeroMQ REQ socket that resends unanswered requests. Several entrants (named players) can share one, and each
has its own `Ticket`, which keeps it logged in.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self

import zmq
from zmq.utils.monitor import recv_monitor_message

from players.bus.keys import Keys, is_local
from referee.server import protocol
from referee.server.protocol import Choices, Code, Hello, Message, Move, MoveVerdict, Refusal, Turn
from referee.server.wire import MAX_REQUEST_BYTES, M, pack, unpack_reply
from referee.support.clock import RunningClock
from referee.support.errors import ArenaError

RETRY_SECONDS = 2.0
"""The shortest time after which an unanswered request is sent again."""
_ROUND_TRIPS_BEFORE_RETRY = 3
_POLL_MS = 200


class Bus:
    """One connection to the referee.

    Resending a request makes a REQ socket discard the reply to the earlier one. So, as in TCP, the time-out follows the
    measured round trip and doubles with each retry, and a reply gets through however slow the link is.

    Args:
        endpoint: The referee's ipc or TCP endpoint.
        on_silence: Called repeatedly, with the seconds waited so far, while a request is unanswered. It may raise to
            give up, since silence is the only sign of a dead referee.
        keys: The CURVE keys, which are required for an endpoint on another machine.
    """

    def __init__(self, endpoint: str, on_silence: Callable[[float], None], keys: Keys | None = None) -> None:
        if not is_local(endpoint) and keys is None:
            raise ArenaError(f"{endpoint} is on another machine, so it needs a key file from `arena keys`")
        self._on_silence, self._has_keys = on_silence, keys is not None
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.REQ)
        self._socket = socket
        socket.linger, socket.req_relaxed, socket.req_correlate = 0, True, True
        socket.rcvtimeo = socket.sndtimeo = _POLL_MS
        socket.ipv6 = "[" in endpoint
        if keys is not None:
            socket.curve_serverkey = keys.server_key.encode()
            socket.curve_publickey, socket.curve_secretkey = (keys.public_key.encode(), keys.secret_key.encode())
        failures = zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
        self._monitor = socket.get_monitor_socket(
            failures | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL | zmq.EVENT_DISCONNECTED
        )
        self._failed_handshakes, self._timeout = 0, RETRY_SECONDS
        try:
            socket.connect(endpoint)
        except zmq.ZMQError as error:
            self.close()
            raise ArenaError(f"cannot connect to {endpoint}: {error}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        self._socket.disable_monitor()
        self._monitor.close(0)
        self._socket.close()

    def ask(self, request: Message, reply: type[M]) -> M:
        """Send a request, resending it if necessary, and return the reply.

        Raises:
            Refusal: If the reply is an `error`.
        """
        return unpack_reply(self._round_trip(pack(request)), reply)

    def ask_all(self, requests: Sequence[Message]) -> list[bytes]:
        """Send requests in as few round trips as the protocol allows, and return their replies as msgpack frames."""
        replies: list[bytes] = []
        for frames in _in_batches(map(pack, requests)):
            if len(frames) == 1:
                replies.append(self._round_trip(frames[0]))
            else:
                replies += self.ask(protocol.BatchRequest(frames), protocol.Replies).replies
        return replies

    def _round_trip(self, frame: bytes) -> bytes:
        silence = RunningClock()
        sent_at: float | None = None
        while True:
            try:
                if sent_at is None or time.monotonic() >= sent_at + self._timeout:
                    self._socket.send(frame)
                    self._timeout *= 1 if sent_at is None else 2
                    sent_at = time.monotonic()
                answer = self._socket.recv()
            except zmq.Again:
                self._check_connection()
                self._on_silence(silence.now())
            else:
                assert sent_at is not None
                self._timeout = max(RETRY_SECONDS, _ROUND_TRIPS_BEFORE_RETRY * (time.monotonic() - sent_at))
                self._failed_handshakes = 0
                return answer

    def _check_connection(self) -> None:
        while self._monitor.poll(0):
            event = recv_monitor_message(self._monitor)["event"]
            if event == zmq.EVENT_DISCONNECTED:  # No reply is on its way any more, so there is none to wait for.
                self._timeout = RETRY_SECONDS
                continue
            if event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
                raise ArenaError(
                    "the referee rejected this key: it is not on the tournament's allow-list; get a new key file"
                )
            # A referee that dies during a handshake fails one too, so only several in a row mean a mismatch.
            self._failed_handshakes += 1
            if event == zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL or self._failed_handshakes >= 10:
                raise ArenaError(
                    "the handshake failed: the key file is for another database, or the tournament uses no keys"
                    if self._has_keys
                    else "the handshake failed: this tournament needs a key file from `arena keys`"
                )


def _in_batches(frames: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Split request frames into consecutive groups that each fit in one `batch` request."""
    batch, size = list[bytes](), 0
    for frame in frames:
        if batch and (len(batch) == protocol.MAX_BATCH or size + len(frame) > MAX_REQUEST_BYTES // 2):
            yield batch
            batch, size = [], 0
        batch.append(frame)
        size += len(frame)
    if batch:
        yield batch


class Ticket:
    """One entrant's login with the referee. It logs in whenever it has no valid token, as after a restart of the
    referee.

    Attributes:
        retry_ms: How long the referee suggested waiting before the next `status`.
        done: Whether the referee has said that there will be no more games.
    """

    def __init__(self, bus: Bus, hello: Hello) -> None:
        self.retry_ms, self.done = 1, False
        self.results: list[protocol.GameResult] = []
        """The games that the latest `status` reply reported as ended."""
        self._bus, self._hello = bus, hello
        self._ticket: str | None = None
        self._results_seen = 0
        self._delivered: set[tuple[int, int]] = set()

    def new_turns(self) -> list[Turn]:
        """Poll the referee, and return the games in which it has become this entrant's turn since the previous call."""
        return self.read_status(*self._bus.ask_all([self.status_request()]))

    def status_request(self) -> protocol.AskStatus:
        """Return the request that `new_turns` sends, logging in first if necessary."""
        if self._ticket is None:
            self._ticket = self._bus.ask(self._hello, protocol.Welcome).ticket
            self._results_seen, self._delivered = 0, set()
        return protocol.AskStatus(self._ticket, self._results_seen)

    def read_status(self, frame: bytes) -> list[Turn]:
        """Process the reply to `status_request`, and return the new turns."""
        status = self._read(frame, protocol.Status)
        if status is None:
            return []
        self.retry_ms, self.done, self.results = status.retry_ms, status.done, status.results
        self._results_seen += len(status.results)
        known, self._delivered = self._delivered, {(turn.game, turn.ply) for turn in status.games}
        return [turn for turn in status.games if (turn.game, turn.ply) not in known]

    def legal_moves(self, games: list[int]) -> list[Choices]:
        reply = self._ask(protocol.AskLegalMoves(self._ticket or "", games), protocol.LegalMoves)
        return reply.games if reply else []

    def move(self, moves: list[Move]) -> list[MoveVerdict]:
        """Send moves, and return the referee's verdict on each."""
        return self.read_verdicts(self._bus.ask_all(self.move_requests(moves)))

    def move_requests(self, moves: list[Move]) -> list[protocol.SendMoves]:
        """Return the requests that `move` sends. There are none if `moves` is empty."""
        size = protocol.MAX_GAMES
        return [protocol.SendMoves(self._ticket or "", moves[at : at + size]) for at in range(0, len(moves), size)]

    def read_verdicts(self, frames: Iterable[bytes]) -> list[MoveVerdict]:
        """Process the replies to `move_requests`, and return the verdicts."""
        return [verdict for frame in frames if (reply := self._read(frame, protocol.Moved)) for verdict in reply.games]

    def resign(self, turn: Turn) -> None:
        self._ask(protocol.Resign(self._ticket or "", turn.game, turn.ply), protocol.Resigned)

    def _ask(self, request: Message, reply: type[M]) -> M | None:
        return self._read(self._bus.ask_all([request])[0], reply)

    def _read(self, frame: bytes, reply: type[M]) -> M | None:
        """Decode a reply. If it says that the login has expired, forget the login and return None."""
        try:
            return unpack_reply(frame, reply)
        except Refusal as refusal:
            if refusal.code is not Code.UNKNOWN_TICKET:
                raise
            self._ticket, self.retry_ms, self.results = None, 1, []
            return None
