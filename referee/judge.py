"""The referee's decisions, with no socket, process or clock of its own."""

import secrets
from collections import OrderedDict

from msgspec import UNSET

from referee import control, protocol
from referee.errors import IllegalAction
from referee.game import Game
from referee.protocol import Choices, Code, Move, MoveState, Refusal, Verdict
from referee.seating import Host, RefereedGame, Seat
from referee.types import ACTIONS, SIDES, Outcome, Reason
from referee.wire import unpack_request

ENDED_GAMES_KEPT = 4096
"""So that a last move whose reply was lost can be repeated."""
MAX_HOSTS = 4096
MAX_RETRY_MS = 200


class Judge:
    """Answers requests and obeys the scheduler. What the scheduler must hear piles up in `events`."""

    def __init__(self, settings: control.Open) -> None:
        self.events: list[control.Event] = []
        self.now = 0.0
        self._settings = settings
        self._hosts: dict[str, dict[str, Host]] = {name: {} for name in settings.entrants}
        self._tickets: dict[str, Host] = {}
        self._games: dict[int, RefereedGame] = {}
        self._clocked: dict[int, RefereedGame] = {}
        self._ended: OrderedDict[int, RefereedGame] = OrderedDict()
        self._done = False

    def execute(self, command: control.Start | control.Cancel | control.Adjourn | control.Finish) -> None:
        if isinstance(command, control.Start):
            self._start(command)
        elif isinstance(command, control.Cancel):
            for game in command.games:
                if game in self._games:
                    self._end(self._games[game], Outcome(Reason.VOID))
        elif isinstance(command, control.Adjourn):
            for game in self._games.keys() & command.games:
                self._games[game].adjourns = True
        else:
            self._done = True

    def answer(self, frames: list[bytes], key: str | None = None) -> protocol.Reply:
        """The reply to any request, however broken. `key` is the sender's, if it came through CURVE."""
        host = None
        try:
            request = unpack_request(frames)
            if isinstance(request, protocol.Hello):
                return self._hello(request, key)
            host = self._ticket_holder(request.ticket, key)
            if isinstance(request, protocol.AskStatus):
                return self._status(host, request.results_seen)
            if isinstance(request, protocol.SendMoves):
                return protocol.Moved([self._move(host, move) for move in request.moves])
            if isinstance(request, protocol.AskLegalMoves):
                return protocol.LegalMoves([self._choices(host, game) for game in request.games])
            return self._resign(host, request)
        except Refusal as refusal:
            return protocol.Error(*self._report(host, refusal))

    def advance_clock(self, now: float) -> None:
        """Call before each request, and often in between."""
        self.now = now
        for live in list(self._clocked.values()):
            if live.deadline is None:
                self._watch_uncollected(live)
            elif now > live.deadline:
                self._end(live, Outcome(Reason.TIME, live.acting.side.other))

    # Hosts

    def _host(self, name: str, client: str) -> Host:
        if client not in self._hosts[name]:
            host = Host(name, client, secrets.token_hex(12), last_news=self.now)
            self._hosts[name][client] = self._tickets[host.ticket] = host
        return self._hosts[name][client]

    def _hello(self, hello: protocol.Hello, key: str | None) -> protocol.Welcome:
        known = self._settings.entrants.get(hello.name)
        if known is None:
            raise Refusal(Code.FORBIDDEN, "no entrant of that name plays in this tournament")
        self._check_key(hello.name, key)
        if not secrets.compare_digest(hello.secret.encode(), known.secret.encode()):
            raise Refusal(Code.FORBIDDEN, "that is not this entrant's secret")
        if hello.client not in self._hosts[hello.name] and len(self._hosts[hello.name]) >= MAX_HOSTS:
            raise Refusal(Code.TOO_LARGE, f"an entrant may have {MAX_HOSTS} clients")
        host = self._host(hello.name, hello.client)
        host.hello = hello
        self._announce(host)
        return protocol.Welcome(protocol.VERSION, host.ticket)

    def _check_key(self, name: str, key: str | None) -> None:
        if key is not None and key != self._settings.entrants[name].public_key:
            raise Refusal(Code.FORBIDDEN, "this connection's key belongs to another entrant")

    def _announce(self, host: Host) -> None:
        assert host.hello is not None
        host.reported_silent = False
        capacity = min(host.hello.capacity, protocol.MAX_GAMES)
        self.events.append(control.Joined(host.name, host.client, capacity, host.hello.setup))

    def _ticket_holder(self, ticket: str, key: str | None) -> Host:
        host = self._tickets.get(ticket)
        if host is None:
            raise Refusal(Code.UNKNOWN_TICKET, "drop your games and say `hello` again")
        self._check_key(host.name, key)
        return host

    def _watch_uncollected(self, live: RefereedGame) -> None:
        host = live.acting.host
        if host.reported_silent or self.now - max(host.last_status, live.due_since) < self._settings.patience:
            return
        if all(other.deadline is None for other in host.due.values()):  # It is not thinking on a clock.
            host.reported_silent = True
            self.events.append(control.Silent(host.name, host.client))

    def _report(self, host: Host | None, refusal: Refusal) -> tuple[Code, str]:
        if self._settings.audit:
            self.events.append(control.RefusalReport(host.name if host else None, refusal.code, refusal.message))
        return refusal.code, refusal.message

    # Requests

    def _status(self, host: Host, results_seen: int) -> protocol.Status:
        host.last_status = self.now
        if host.reported_silent:
            self._announce(host)
        turns = [self._deliver(live) for live in host.due.values()]
        retry_ms = min(1 + int((self.now - host.last_news) * 125), MAX_RETRY_MS)
        results = host.results.after(results_seen)
        if host.hello is not None and host.hello.observations:
            for result in results:
                result.observation = _observation(self._ended[result.game].game) if result.game in self._ended else None
        if self._done:
            self.events.append(control.Dismissed(host.name, host.client))
        return protocol.Status(turns, results, retry_ms, self._done)

    def _deliver(self, live: RefereedGame) -> protocol.Turn:
        game, seat = live.game, live.acting
        time_left = None
        if seat.turn_time is not None:
            live.deadline = live.deadline or self.now + seat.turn_time
            time_left = round((live.deadline - self.now) * 1000)
        turn = protocol.Turn(live.id, seat.side, game.tiles, game.history, game.ply, seat.seed, time_left, UNSET)
        if seat.host.hello is not None and seat.host.hello.observations:
            turn.observation = _observation(game)
        return turn

    def _choices(self, host: Host, game: int) -> Choices:
        ply = 0
        try:
            live, seat = self._find_seat(host, game)
            ply = live.game.ply
            _check_turn(live, seat, ply)
        except Refusal as refusal:
            return Choices(game, ply, [], *self._report(host, refusal))
        return Choices(game, ply, live.game.legal_actions())

    def _move(self, host: Host, move: Move) -> Verdict:
        ply = move.ply
        try:
            live, seat = self._find_seat(host, move.game)
            ply = live.game.ply
            if move.ply < ply and (repeated := _repeat(live, seat, move)):
                return repeated
            _check_turn(live, seat, move.ply)
            return self._play(live, seat, move)
        except Refusal as refusal:
            return Verdict(move.game, ply, MoveState.REFUSED, *self._report(host, refusal))

    def _play(self, live: RefereedGame, seat: Seat, move: Move) -> Verdict:
        try:
            game = live.game = _after(live.game, move.actions)
        except IllegalAction as error:
            seat.illegal_streak += 1
            if seat.illegal_streak == protocol.MAX_ILLEGAL:
                self._end(live, Outcome(Reason.ILLEGAL, seat.side.other))
            raise Refusal(Code.ILLEGAL, str(error)) from None
        seat.illegal_streak, seat.host.last_news = 0, self.now
        verdict = _verdict(live.id, game, seat)
        if verdict.state is MoveState.WAITING and live.adjourns:
            self._end(live, Outcome(Reason.VOID))
        elif verdict.state is MoveState.WAITING:
            del seat.host.due[live.id]
            self._give_turn(live, live.seats[seat.side.other])
        elif verdict.state is MoveState.OVER and (outcome := game.outcome):
            self._end(live, outcome)
        return verdict

    def _resign(self, host: Host, request: protocol.Resign) -> protocol.Resigned:
        live, seat = self._find_seat(host, request.game)
        resignation = Outcome(Reason.RESIGNATION, seat.side.other)
        if live.outcome != resignation or request.ply != live.game.ply:
            _check_ply(live, request.ply)
            self._end(live, resignation)
        return protocol.Resigned(live.id)

    def _find_seat(self, host: Host, game: int) -> tuple[RefereedGame, Seat]:
        live = self._games.get(game) or self._ended.get(game)
        if live is None:
            raise Refusal(Code.UNKNOWN_GAME, f"there is no game {game}")
        seat = live.seat_of(host)
        if seat is None:
            raise Refusal(Code.FORBIDDEN, f"this ticket has no seat in game {game}")
        return live, seat

    # Games

    def _start(self, start: control.Start) -> None:
        game = Game(start.tiles, start.history)
        seats = {
            side: Seat(self._host(seat.name, seat.client), side, seat.seed, seat.turn_time)
            for side, seat in zip(SIDES, (start.doctor, start.plague), strict=True)
        }
        assert game.to_move is not None
        live = self._games[start.game] = RefereedGame(start.game, game, game.ply, seats, seats[game.to_move])
        seats[game.to_move.other].host.last_news = self.now
        self._give_turn(live, live.acting)

    def _give_turn(self, live: RefereedGame, seat: Seat) -> None:
        live.acting, live.deadline = seat, None
        live.due_since = seat.host.last_news = self.now
        seat.host.due[live.id] = live
        if seat.turn_time is not None:
            self._clocked[live.id] = live
        elif self._clocked:
            self._clocked.pop(live.id, None)

    def _end(self, live: RefereedGame, outcome: Outcome) -> None:
        live.outcome = outcome
        del self._games[live.id], live.acting.host.due[live.id]
        self._clocked.pop(live.id, None)
        self._ended[live.id] = live
        if len(self._ended) > ENDED_GAMES_KEPT:
            self._ended.popitem(last=False)
        for seat in live.seats.values():
            seat.host.results.append(live.id, seat.side, outcome)
            seat.host.last_news = self.now
        game = live.game
        self.events.append(
            control.Ended(live.id, game.history, game.turn_lengths, game.turn, outcome.winner, outcome.reason)
        )


def _observation(game: Game) -> bytes | None:
    return game.observation().tobytes() if game.turn else None


def _check_ply(live: RefereedGame, ply: int) -> None:
    if live.outcome is not None:
        raise Refusal(Code.STALE, f"the game is over: {live.outcome}")
    if ply != live.game.ply:
        raise Refusal(Code.STALE, f"the game is at ply {live.game.ply}, not {ply}")


def _check_turn(live: RefereedGame, seat: Seat, ply: int) -> None:
    _check_ply(live, ply)
    if live.acting is not seat:
        raise Refusal(Code.NOT_YOUR_TURN, f"{live.acting.side.title()} is to move")


def _after(game: Game, actions: list[int]) -> Game:
    if not actions or min(actions) < 0 or max(actions) >= ACTIONS:
        raise IllegalAction("a move is one or more actions, each an integer from 0 to 60")
    return game.after_move(bytes(actions))


def _verdict(game_id: int, game: Game, seat: Seat) -> Verdict:
    mover = game.to_move
    state = MoveState.OVER if mover is None else MoveState.CONTINUE if mover is seat.side else MoveState.WAITING
    return Verdict(game_id, game.ply, state)


def _repeat(live: RefereedGame, seat: Seat, move: Move) -> Verdict | None:
    """The answer that this move had the first time, if it is one that this seat has played."""
    history = live.game.history
    if move.ply < live.first_ply or list(history[move.ply : move.ply + len(move.actions)]) != move.actions:
        return None
    before = Game(live.game.tiles, history[: move.ply])
    try:
        return _verdict(live.id, _after(before, move.actions), seat) if before.to_move is seat.side else None
    except IllegalAction:
        return None
