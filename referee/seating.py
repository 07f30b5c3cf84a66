"""What the referee remembers: who hosts which entrant, and the games at which they sit."""

from array import array
from dataclasses import dataclass, field

from referee.game import Game
from referee.protocol import MAX_RESULTS, Hello, Result
from referee.types import SIDES, Outcome, Reason, Side

_ENDINGS = [(side, winner, reason) for side in SIDES for winner in (*SIDES, None) for reason in Reason]
_ENDING_CODES = {ending: code for code, ending in enumerate(_ENDINGS)}


class ResultLog:
    """Every ended game of one ticket, at nine bytes each."""

    def __init__(self) -> None:
        self._games, self._endings = array("q"), bytearray()

    def append(self, game: int, side: Side, outcome: Outcome) -> None:
        self._games.append(game)
        self._endings.append(_ENDING_CODES[side, outcome.winner, outcome.reason])

    def after(self, seen: int) -> list[Result]:
        page = slice(seen, seen + MAX_RESULTS)
        return [
            Result(game, *_ENDINGS[code]) for game, code in zip(self._games[page], self._endings[page], strict=True)
        ]


@dataclass(slots=True, eq=False)
class Host:
    """One ticket: an entrant as hosted by one client."""

    name: str
    client: str
    ticket: str
    hello: Hello | None = None
    due: dict[int, "RefereedGame"] = field(default_factory=dict)
    results: ResultLog = field(default_factory=ResultLog)
    last_news: float = 0.0
    """When one of its games last started, moved or ended."""
    last_status: float = 0.0
    reported_silent: bool = False


@dataclass(slots=True, eq=False)
class Seat:
    host: Host
    side: Side
    seed: int
    turn_time: float | None
    illegal_streak: int = 0


@dataclass(slots=True, eq=False)
class RefereedGame:
    id: int
    game: Game
    first_ply: int
    seats: dict[Side, Seat]
    acting: Seat
    due_since: float = 0.0
    deadline: float | None = None
    outcome: Outcome | None = None
    adjourns: bool = False

    def seat_of(self, host: Host) -> Seat | None:
        if self.acting.host is host:
            return self.acting
        other = self.seats[self.acting.side.other]
        return other if other.host is host else None
