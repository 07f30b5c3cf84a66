"""The referee's records of connected players and of their games.

A *client* is one connection that plays for an entrant (a named player). A *seat* is one side of one game.
"""

from array import array
from dataclasses import dataclass, field

from referee.game import Game
from referee.server.protocol import MAX_RESULTS, GameResult, Hello
from referee.types import SIDES, Outcome, Reason, Side

_ENDINGS = [(side, winner, reason) for side in SIDES for winner in (*SIDES, None) for reason in Reason]
_ENDING_CODES = {ending: code for code, ending in enumerate(_ENDINGS)}


class ResultLog:
    """The results of all of one client's ended games, stored compactly at nine bytes each."""

    def __init__(self) -> None:
        self._games, self._endings = array("q"), bytearray()

    def append(self, game: int, side: Side, outcome: Outcome) -> None:
        self._games.append(game)
        self._endings.append(_ENDING_CODES[side, outcome.winner, outcome.reason])

    def after(self, seen: int) -> list[GameResult]:
        """Return up to `MAX_RESULTS` results, skipping the first `seen`."""
        page = slice(seen, seen + MAX_RESULTS)
        return [
            GameResult(game, *_ENDINGS[code]) for game, code in zip(self._games[page], self._endings[page], strict=True)
        ]


@dataclass(slots=True)
class ThinkingTime:
    """A client's thinking time: the wall-clock time in which at least one of its timed turns was running, and its turn
    count.

    Overlapping turns are counted once, so a client that plays many games at once is not charged for the time that each
    game waits.
    """

    seconds: float = 0.0
    turns: int = 0
    _open_turns: int = 0
    _counted_until: float = 0.0

    def start_turn(self, now: float) -> None:
        if not self._open_turns:
            self._counted_until = now
        self._open_turns += 1

    def stop_turn(self, now: float) -> None:
        self.seconds += now - self._counted_until
        self.turns += 1
        self._open_turns, self._counted_until = self._open_turns - 1, now

    def take(self) -> tuple[float, int]:
        """Return the seconds and turns since the last call."""
        taken, self.seconds, self.turns = (self.seconds, self.turns), 0.0, 0
        return taken


@dataclass(slots=True, eq=False)
class Client:
    """One connection that plays for an entrant, identified by its ticket (login token).

    `due` holds the games in which the client is to move.
    """

    name: str
    id: str
    ticket: str
    hello: Hello | None = None
    due: dict[int, "RefereedGame"] = field(default_factory=dict)
    results: ResultLog = field(default_factory=ResultLog)
    last_activity: float = 0.0
    """The time at which one of the client's games last started, had a move or ended. An idle client polls
    less often.
    """
    last_status: float = 0.0
    reported_silent: bool = False
    thinking: ThinkingTime = field(default_factory=ThinkingTime)


@dataclass(slots=True, eq=False)
class LiveSeat:
    """One side of a game in progress: its client, its seed, its seconds per turn, and its count of illegal moves in a
    row.
    """

    client: Client
    side: Side
    seed: int
    turn_time: float | None
    illegal_streak: int = 0


@dataclass(slots=True, eq=False)
class RefereedGame:
    """A game and its two seats (the player of each side).

    `acting` is the seat that is to move, and `deadline` is the time at which that seat's clock runs out.
    """

    id: int
    game: Game
    first_ply: int
    seats: dict[Side, LiveSeat]
    acting: LiveSeat
    one_turn: bool
    due_since: float = 0.0
    deadline: float | None = None
    outcome: Outcome | None = None
    should_adjourn: bool = False
    is_adjourned: bool = False

    def seat_of(self, client: Client) -> LiveSeat | None:
        if self.acting.client is client:
            return self.acting
        other = self.seats[self.acting.side.other]
        return other if other.client is client else None
