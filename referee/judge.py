"""The referee's decisions, with no socket, process or clock of its own."""

import secrets
from collections import OrderedDict

from msgspec import UNSET

from referee import control, protocol
from referee.errors import IllegalAction
from referee.game import Game
from referee.protocol import Choices, Code, Move, MoveState, Refusal, Verdict
from referee.seating import Chair, Host, Table
from referee.terms import ACTIONS, SIDES, Outcome, Reason
from referee.wire import unpack_request

ENDED_GAMES_KEPT = 4096
"""So that a last move whose reply was lost can be repeated."""
MOST_HOSTS = 4096
SLOWEST_RETRY_MS = 200


class Judge:
    """Answers requests and obeys the scheduler. What the scheduler must hear piles up in `events`."""

    def __init__(self, settings: control.Open) -> None:
        self.events: list[control.Event] = []
        self.now = 0.0
        self._settings = settings
        self._hosts: dict[str, dict[str, Host]] = {name: {} for name in settings.entrants}
        self._tickets: dict[str, Host] = {}
        self._tables: dict[int, Table] = {}
        self._clocked: dict[int, Table] = {}
        self._ended: OrderedDict[int, Table] = OrderedDict()
        self._done = False

    def obey(self, command: control.Start | control.Cancel | control.Adjourn | control.Finish) -> None:
        if isinstance(command, control.Start):
            self._start(command)
        elif isinstance(command, control.Cancel):
            for game in command.games:
                if game in self._tables:
                    self._end(self._tables[game], Outcome(Reason.VOID))
        elif isinstance(command, control.Adjourn):
            for game in self._tables.keys() & command.games:
                self._tables[game].adjourns = True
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
            return protocol.Error(*self._complain(host, refusal))

    def advance_clock(self, now: float) -> None:
        """Call before each request, and often in between."""
        self.now = now
        for table in list(self._clocked.values()):
            if table.deadline is None:
                self._watch_uncollected(table)
            elif now > table.deadline:
                self._end(table, Outcome(Reason.TIME, table.acting.side.other))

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
        if hello.client not in self._hosts[hello.name] and len(self._hosts[hello.name]) >= MOST_HOSTS:
            raise Refusal(Code.TOO_LARGE, f"an entrant may have {MOST_HOSTS} clients")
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
        capacity = min(host.hello.capacity, protocol.MOST_GAMES)
        self.events.append(control.Joined(host.name, host.client, capacity, host.hello.setup))

    def _ticket_holder(self, ticket: str, key: str | None) -> Host:
        host = self._tickets.get(ticket)
        if host is None:
            raise Refusal(Code.UNKNOWN_TICKET, "drop your games and say `hello` again")
        self._check_key(host.name, key)
        return host

    def _watch_uncollected(self, table: Table) -> None:
        host = table.acting.host
        if host.reported_silent or self.now - max(host.last_status, table.due_since) < self._settings.patience:
            return
        if all(other.deadline is None for other in host.due.values()):  # It is not thinking on a clock.
            host.reported_silent = True
            self.events.append(control.Silent(host.name, host.client))

    def _complain(self, host: Host | None, refusal: Refusal) -> tuple[Code, str]:
        if self._settings.audit:
            self.events.append(control.Complaint(host.name if host else None, refusal.code, refusal.message))
        return refusal.code, refusal.message

    # Requests

    def _status(self, host: Host, results_seen: int) -> protocol.Status:
        host.last_status = self.now
        if host.reported_silent:
            self._announce(host)
        turns = [self._deliver(table) for table in host.due.values()]
        retry_ms = min(1 + int((self.now - host.last_news) * 125), SLOWEST_RETRY_MS)
        results = host.results.after(results_seen)
        if host.hello is not None and host.hello.observations:
            for result in results:
                result.observation = _observation(self._ended[result.game].game) if result.game in self._ended else None
        if self._done:
            self.events.append(control.Dismissed(host.name, host.client))
        return protocol.Status(turns, results, retry_ms, self._done)

    def _deliver(self, table: Table) -> protocol.Turn:
        game, chair = table.game, table.acting
        time_left = None
        if chair.turn_time is not None:
            table.deadline = table.deadline or self.now + chair.turn_time
            time_left = round((table.deadline - self.now) * 1000)
        turn = protocol.Turn(table.id, chair.side, game.tiles, game.history, game.ply, chair.seed, time_left, UNSET)
        if chair.host.hello is not None and chair.host.hello.observations:
            turn.observation = _observation(game)
        return turn

    def _choices(self, host: Host, game: int) -> Choices:
        ply = 0
        try:
            table, chair = self._seat(host, game)
            ply = table.game.ply
            _check_turn(table, chair, ply)
        except Refusal as refusal:
            return Choices(game, ply, [], *self._complain(host, refusal))
        return Choices(game, ply, table.game.legal_actions())

    def _move(self, host: Host, move: Move) -> Verdict:
        ply = move.ply
        try:
            table, chair = self._seat(host, move.game)
            ply = table.game.ply
            if move.ply < ply and (repeated := _repeat(table, chair, move)):
                return repeated
            _check_turn(table, chair, move.ply)
            return self._play(table, chair, move)
        except Refusal as refusal:
            return Verdict(move.game, ply, MoveState.REFUSED, *self._complain(host, refusal))

    def _play(self, table: Table, chair: Chair, move: Move) -> Verdict:
        try:
            game = table.game = _after(table.game, move.actions)
        except IllegalAction as error:
            chair.illegal_streak += 1
            if chair.illegal_streak == protocol.MOST_ILLEGAL:
                self._end(table, Outcome(Reason.ILLEGAL, chair.side.other))
            raise Refusal(Code.ILLEGAL, str(error)) from None
        chair.illegal_streak, chair.host.last_news = 0, self.now
        verdict = _verdict(table.id, game, chair)
        if verdict.state is MoveState.WAITING and table.adjourns:
            self._end(table, Outcome(Reason.VOID))
        elif verdict.state is MoveState.WAITING:
            del chair.host.due[table.id]
            self._call_on(table, table.chairs[chair.side.other])
        elif verdict.state is MoveState.OVER and (outcome := game.outcome):
            self._end(table, outcome)
        return verdict

    def _resign(self, host: Host, request: protocol.Resign) -> protocol.Resigned:
        table, chair = self._seat(host, request.game)
        resignation = Outcome(Reason.RESIGNATION, chair.side.other)
        if table.outcome != resignation or request.ply != table.game.ply:
            _check_ply(table, request.ply)
            self._end(table, resignation)
        return protocol.Resigned(table.id)

    def _seat(self, host: Host, game: int) -> tuple[Table, Chair]:
        table = self._tables.get(game) or self._ended.get(game)
        if table is None:
            raise Refusal(Code.UNKNOWN_GAME, f"there is no game {game}")
        chair = table.chair_of(host)
        if chair is None:
            raise Refusal(Code.FORBIDDEN, f"this ticket has no seat in game {game}")
        return table, chair

    # Games

    def _start(self, start: control.Start) -> None:
        game = Game(start.tiles, start.history)
        chairs = {
            side: Chair(self._host(seat.name, seat.client), side, seat.seed, seat.turn_time)
            for side, seat in zip(SIDES, (start.doctor, start.plague), strict=True)
        }
        assert game.to_move is not None
        table = self._tables[start.game] = Table(start.game, game, game.ply, chairs, chairs[game.to_move])
        chairs[game.to_move.other].host.last_news = self.now
        self._call_on(table, table.acting)

    def _call_on(self, table: Table, chair: Chair) -> None:
        table.acting, table.deadline = chair, None
        table.due_since = chair.host.last_news = self.now
        chair.host.due[table.id] = table
        if chair.turn_time is not None:
            self._clocked[table.id] = table
        elif self._clocked:
            self._clocked.pop(table.id, None)

    def _end(self, table: Table, outcome: Outcome) -> None:
        table.outcome = outcome
        del self._tables[table.id], table.acting.host.due[table.id]
        self._clocked.pop(table.id, None)
        self._ended[table.id] = table
        if len(self._ended) > ENDED_GAMES_KEPT:
            self._ended.popitem(last=False)
        for chair in table.chairs.values():
            chair.host.results.append(table.id, chair.side, outcome)
            chair.host.last_news = self.now
        game = table.game
        self.events.append(
            control.Ended(table.id, game.history, game.turn_lengths, game.turn, outcome.winner, outcome.reason)
        )


def _observation(game: Game) -> bytes | None:
    return game.observation().tobytes() if game.turn else None


def _check_ply(table: Table, ply: int) -> None:
    if table.outcome is not None:
        raise Refusal(Code.STALE, f"the game is over: {table.outcome}")
    if ply != table.game.ply:
        raise Refusal(Code.STALE, f"the game is at ply {table.game.ply}, not {ply}")


def _check_turn(table: Table, chair: Chair, ply: int) -> None:
    _check_ply(table, ply)
    if table.acting is not chair:
        raise Refusal(Code.NOT_YOUR_TURN, f"{table.acting.side.title()} is to move")


def _after(game: Game, actions: list[int]) -> Game:
    if not actions or min(actions) < 0 or max(actions) >= ACTIONS:
        raise IllegalAction("a move is one or more actions, each an integer from 0 to 60")
    return game.after_move(bytes(actions))


def _verdict(game_id: int, game: Game, chair: Chair) -> Verdict:
    mover = game.to_move
    state = MoveState.OVER if mover is None else MoveState.CONTINUE if mover is chair.side else MoveState.WAITING
    return Verdict(game_id, game.ply, state)


def _repeat(table: Table, chair: Chair, move: Move) -> Verdict | None:
    """The answer that this move had the first time, if it is one that this seat has played."""
    history = table.game.history
    if move.ply < table.first_ply or list(history[move.ply : move.ply + len(move.actions)]) != move.actions:
        return None
    before = Game(table.game.tiles, history[: move.ply])
    try:
        return _verdict(table.id, _after(before, move.actions), chair) if before.to_move is chair.side else None
    except IllegalAction:
        return None
