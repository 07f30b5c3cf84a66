"""The referee's logic: logging players in, checking their moves, and enforcing time limits.

This module has no socket, process or clock of its own, so it can be tested alone.
"""

import secrets
from collections import OrderedDict

from msgspec import UNSET

from referee.game import Game
from referee.server import control, protocol
from referee.server.protocol import Choices, Code, Move, MoveState, MoveVerdict, Refusal
from referee.server.seating import Client, LiveSeat, RefereedGame
from referee.server.wire import pack, unpack_request
from referee.support.errors import IllegalAction
from referee.types import ACTIONS, SIDES, Outcome, Reason

ENDED_GAMES_KEPT = 4096
"""How many ended games are remembered, so that a last move whose reply was lost can be sent again."""
MAX_CLIENTS = 4096
MAX_RETRY_MS = 200
# Python 3.11 is slow to look up an enum's members, and these are needed for every move.
_OVER, _CONTINUE, _WAITING = MoveState.OVER, MoveState.CONTINUE, MoveState.WAITING


class Judge:
    """Answers the players' requests and executes the scheduler's commands.

    Attributes:
        events: The events for the scheduler. The caller sends them and clears the list.
        moves: The number of moves accepted so far.
        open_actions: The total number of actions played so far in the unfinished games.
    """

    def __init__(self, admission: control.Admit) -> None:
        self.events: list[control.Event] = []
        self.now = 0.0
        self.moves = 0
        self.open_actions = 0
        self._admission = admission
        self._clients: dict[str, dict[str, Client]] = {name: {} for name in admission.entrants}
        self._tickets: dict[str, Client] = {}
        self._games: dict[int, RefereedGame] = {}
        self._clocked: dict[int, RefereedGame] = {}
        self._ended: OrderedDict[int, RefereedGame] = OrderedDict()
        self._finished: set[str] = set()

    def execute(self, command: control.Command) -> None:
        if isinstance(command, control.Start):
            self._start(command)
        elif isinstance(command, control.Cancel):
            for game in command.games:
                if game in self._games:
                    self._end(self._games[game], Outcome(Reason.VOID))
        elif isinstance(command, control.Adjourn):
            for game in self._games.keys() & command.games:
                self._games[game].should_adjourn = True
        elif isinstance(command, control.Finish):
            self._finished.update(command.entrants)
        elif isinstance(command, control.Admit):
            self._admit(command)
        else:
            raise TypeError(f"the referee has no handler for the command {type(command).__name__}")

    def answer(self, frames: list[bytes], key: str | None = None, *, is_in_batch: bool = False) -> protocol.Reply:
        """Return the reply to a request. A malformed or forbidden request gets an `error` reply, and never raises.

        Args:
            frames: The request's ZeroMQ frames.
            key: The sender's CURVE public key, or None if the connection is not encrypted.
            is_in_batch: Whether the request came inside a `batch`.
        """
        client = None
        try:
            request = unpack_request(frames)
            if isinstance(request, protocol.Hello):
                return self._hello(request, key)
            if isinstance(request, protocol.BatchRequest):
                if is_in_batch:
                    raise Refusal(Code.MALFORMED, "a batch cannot contain another batch")
                return protocol.Replies([pack(self.answer([each], key, is_in_batch=True)) for each in request.requests])
            client = self._ticket_holder(request.ticket, key)
            if isinstance(request, protocol.AskStatus):
                return self._status(client, request.results_seen)
            if isinstance(request, protocol.SendMoves):
                return protocol.Moved([self._move(client, move) for move in request.moves])
            if isinstance(request, protocol.AskLegalMoves):
                return protocol.LegalMoves([self._choices(client, game) for game in request.games])
            if isinstance(request, protocol.Resign):
                return self._resign(client, request)
            raise Refusal(Code.UNKNOWN_TYPE, "the referee has no handler for this request")
        except Refusal as refusal:
            return protocol.Error(*self._report(client, refusal))

    def advance_clock(self, now: float) -> None:
        """Set the current time, forfeit the games whose turn clock has run out, and report silent clients.

        Call this before each request, and several times a second in between.
        """
        self.now = now
        for live in list(self._clocked.values()):
            if live.deadline is None:
                self._watch_uncollected(live)
            elif now > live.deadline:
                self._end(live, Outcome(Reason.TIME, live.acting.side.other))

    # Clients

    def _admit(self, admission: control.Admit) -> None:
        before, self._admission, self._finished = self._admission.entrants, admission, set()
        self._clients = {
            name: self._clients[name] if before.get(name) == credentials else {}
            for name, credentials in admission.entrants.items()
        }
        self._tickets = {client.ticket: client for clients in self._clients.values() for client in clients.values()}
        for client in self._tickets.values():
            client.last_activity = self.now  # Games are about to start, so clients should poll often.
        self.events.append(control.Admitted())

    def _client(self, name: str, client_id: str) -> Client:
        if client_id not in self._clients[name]:
            client = Client(name, client_id, secrets.token_hex(12), last_activity=self.now)
            self._clients[name][client_id] = self._tickets[client.ticket] = client
        return self._clients[name][client_id]

    def _hello(self, hello: protocol.Hello, key: str | None) -> protocol.Welcome:
        known = self._admission.entrants.get(hello.name)
        if known is None:
            raise Refusal(Code.FORBIDDEN, "no entrant of that name plays in this tournament")
        self._check_key(hello.name, key)
        if not secrets.compare_digest(hello.secret.encode(), known.secret.encode()):
            raise Refusal(
                Code.FORBIDDEN,
                "the secret sent is not this entrant's secret; use the one that `arena register` printed",
            )
        if hello.client not in self._clients[hello.name] and len(self._clients[hello.name]) >= MAX_CLIENTS:
            raise Refusal(Code.TOO_LARGE, f"an entrant may log in with at most {MAX_CLIENTS} different client ids")
        client = self._client(hello.name, hello.client)
        client.hello = hello
        self._announce(client)
        return protocol.Welcome(protocol.VERSION, client.ticket)

    def _check_key(self, name: str, key: str | None) -> None:
        if key is not None and key != self._admission.entrants[name].public_key:
            raise Refusal(Code.FORBIDDEN, "this connection's key belongs to another entrant; use your own key file")

    def _announce(self, client: Client) -> None:
        assert client.hello is not None
        client.reported_silent = False
        capacity = min(client.hello.capacity, protocol.MAX_GAMES)
        self.events.append(control.Joined(client.name, client.id, capacity, client.hello.setup))

    def _ticket_holder(self, ticket: str, key: str | None) -> Client:
        client = self._tickets.get(ticket)
        if client is None:
            raise Refusal(
                Code.UNKNOWN_TICKET,
                "this login is not valid, as after a referee restart; drop your games and say `hello` again",
            )
        self._check_key(client.name, key)
        return client

    def _watch_uncollected(self, live: RefereedGame) -> None:
        """Send the scheduler a `Silent` event if the client that is to move has not fetched its turn for too long."""
        client = live.acting.client
        if client.reported_silent or self.now - max(client.last_status, live.due_since) < self._admission.silence_limit:
            return
        if all(other.deadline is None for other in client.due.values()):  # It is not thinking on a clock.
            client.reported_silent = True
            self.events.append(control.Silent(client.name, client.id))

    def _report(self, client: Client | None, refusal: Refusal) -> tuple[Code, str]:
        if self._admission.audit:
            self.events.append(control.RefusalReport(client.name if client else None, refusal.code, refusal.message))
        return refusal.code, refusal.message

    # Requests

    def _status(self, client: Client, results_seen: int) -> protocol.Status:
        client.last_status = self.now
        if client.reported_silent:
            self._announce(client)
        turns = [self._deliver(live) for live in client.due.values()]
        retry_ms = min(1 + int((self.now - client.last_activity) * 125), MAX_RETRY_MS)
        results = client.results.after(results_seen)
        if client.hello is not None and client.hello.observations:
            for result in results:
                result.observation = _observation(self._ended[result.game].game) if result.game in self._ended else None
        if done := client.name in self._finished:
            self.events.append(control.Dismissed(client.name, client.id))
        return protocol.Status(turns, results, retry_ms, done)

    def _deliver(self, live: RefereedGame) -> protocol.Turn:
        """Return the message that tells a client to move in a game. The turn's clock starts when this is first sent."""
        game, seat = live.game, live.acting
        time_left = None
        if seat.turn_time is not None:
            if live.deadline is None:
                live.deadline = self.now + seat.turn_time
                seat.client.thinking.start_turn(self.now)
            time_left = round((live.deadline - self.now) * 1000)
        turn = protocol.Turn(live.id, seat.side, game.tiles, game.history, game.ply, seat.seed, time_left, UNSET)
        if seat.client.hello is not None and seat.client.hello.observations:
            turn.observation = _observation(game)
        return turn

    def _choices(self, client: Client, game: int) -> Choices:
        ply = 0
        try:
            live, seat = self._find_seat(client, game)
            ply = live.game.ply
            _check_turn(live, seat, ply)
        except Refusal as refusal:
            return Choices(game, ply, [], *self._report(client, refusal))
        return Choices(game, ply, live.game.legal_actions())

    def _move(self, client: Client, move: Move) -> MoveVerdict:
        ply = move.ply
        try:
            live, seat = self._find_seat(client, move.game)
            ply = live.game.ply
            if move.ply < ply and (repeated := _repeat(live, seat, move)):
                return repeated
            _check_turn(live, seat, move.ply)
            return self._play(live, seat, move)
        except Refusal as refusal:
            return MoveVerdict(move.game, ply, MoveState.REFUSED, *self._report(client, refusal))

    def _play(self, live: RefereedGame, seat: LiveSeat, move: Move) -> MoveVerdict:
        try:
            verdict = _play_move(live.id, live.game, seat, move.actions)
        except IllegalAction as error:
            seat.illegal_streak += 1
            if seat.illegal_streak == protocol.MAX_ILLEGAL:
                self._end(live, Outcome(Reason.ILLEGAL, seat.side.other))
            raise Refusal(Code.ILLEGAL, str(error)) from None
        seat.illegal_streak, seat.client.last_activity = 0, self.now
        self.moves += 1
        self.open_actions += len(move.actions)
        if verdict.state is not _WAITING:
            if outcome := live.game.outcome:
                self._end(live, outcome)
        elif live.one_turn:
            self._end(live, Outcome(Reason.VOID))
        elif live.should_adjourn:
            self._adjourn(live)
        else:
            del seat.client.due[live.id]
            self._give_turn(live, live.seats[seat.side.other])
        return verdict

    def _resign(self, client: Client, request: protocol.Resign) -> protocol.Resigned:
        live, seat = self._find_seat(client, request.game)
        resignation = Outcome(Reason.RESIGNATION, seat.side.other)
        if live.outcome != resignation or request.ply != live.game.ply:
            _check_ply(live, request.ply)
            self._end(live, resignation)
        return protocol.Resigned(live.id)

    def _find_seat(self, client: Client, game: int) -> tuple[RefereedGame, LiveSeat]:
        live = self._games.get(game) or self._ended.get(game)
        if live is None:
            raise Refusal(Code.UNKNOWN_GAME, f"there is no game {game}")
        seat = live.seat_of(client)
        if seat is None:
            raise Refusal(Code.FORBIDDEN, f"this client is not a player in game {game}")
        return live, seat

    # Games

    def _start(self, start: control.Start) -> None:
        game = Game(start.tiles, start.history)
        seats = {
            side: LiveSeat(self._client(seat.name, seat.client), side, seat.seed, seat.turn_time)
            for side, seat in zip(SIDES, (start.doctor, start.plague), strict=True)
        }
        assert game.to_move is not None
        live = self._games[start.game] = RefereedGame(
            start.game, game, game.ply, seats, seats[game.to_move], start.one_turn
        )
        seats[game.to_move.other].client.last_activity = self.now
        self._give_turn(live, live.acting)

    def _give_turn(self, live: RefereedGame, seat: LiveSeat) -> None:
        self._stop_clock(live)
        live.acting = seat
        live.due_since = seat.client.last_activity = self.now
        seat.client.due[live.id] = live
        if seat.turn_time is not None:
            self._clocked[live.id] = live
        elif self._clocked:
            self._clocked.pop(live.id, None)

    def _stop_clock(self, live: RefereedGame) -> None:
        if live.deadline is not None:
            live.deadline = None
            live.acting.client.thinking.stop_turn(self.now)

    def _close(self, live: RefereedGame) -> None:
        self._stop_clock(live)
        for seat in live.seats.values():
            if seat.client.thinking.turns:
                self.events.append(control.CpuUsed(seat.client.name, *seat.client.thinking.take()))
        self.open_actions -= live.game.ply - live.first_ply
        del self._games[live.id], live.acting.client.due[live.id]
        self._clocked.pop(live.id, None)
        self._ended[live.id] = live
        if len(self._ended) > ENDED_GAMES_KEPT:
            self._ended.popitem(last=False)

    def _adjourn(self, live: RefereedGame) -> None:
        self._close(live)
        live.is_adjourned = True
        self.events.append(control.Adjourned(live.id, live.game.history))

    def _end(self, live: RefereedGame, outcome: Outcome) -> None:
        self._close(live)
        live.outcome = outcome
        for seat in live.seats.values():
            seat.client.results.append(live.id, seat.side, outcome)
            seat.client.last_activity = self.now
        game = live.game
        self.events.append(
            control.Ended(live.id, game.history, game.turn_lengths, game.turn, outcome.winner, outcome.reason)
        )


def _observation(game: Game) -> bytes | None:
    return game.observation().tobytes() if game.turn else None


def _check_ply(live: RefereedGame, ply: int) -> None:
    if live.outcome is not None:
        raise Refusal(Code.STALE, f"the game is over: {live.outcome}")
    if live.is_adjourned:
        raise Refusal(Code.STALE, "this game was suspended, and continues under another game id")
    if ply != live.game.ply:
        raise Refusal(Code.STALE, f"`ply` must be {live.game.ply}, the number of actions played so far, not {ply}")


def _check_turn(live: RefereedGame, seat: LiveSeat, ply: int) -> None:
    _check_ply(live, ply)
    if live.acting is not seat:
        raise Refusal(Code.NOT_YOUR_TURN, f"it is not your turn: {live.acting.side.title()} is to move")


def _play_move(game_id: int, game: Game, seat: LiveSeat, actions: list[int]) -> MoveVerdict:
    if not actions or min(actions) < 0 or max(actions) >= ACTIONS:
        raise IllegalAction("a move must be one or more actions, each an integer from 0 to 60")
    game.play_move(bytes(actions))
    mover = game.to_move
    if mover is None:
        return MoveVerdict(game_id, game.ply, _OVER)
    return MoveVerdict(game_id, game.ply, _CONTINUE if mover is seat.side else _WAITING)


def _repeat(live: RefereedGame, seat: LiveSeat, move: Move) -> MoveVerdict | None:
    """If this move repeats one that the player has already played, as after a retry, return the original reply. Else
    None.
    """
    history = live.game.history
    if move.ply < live.first_ply or list(history[move.ply : move.ply + len(move.actions)]) != move.actions:
        return None
    before = Game(live.game.tiles, history[: move.ply])
    try:
        return _play_move(live.id, before, seat, move.actions) if before.to_move is seat.side else None
    except IllegalAction:
        return None
