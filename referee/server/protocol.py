"""The public messages between players and the referee, in protocol version 1. docs/protocol.md describes them.

A *client* is a connection that plays for an *entrant*, a named player. The client logs in with `hello`, and gets a
*ticket*: a token that it sends with every later request.
"""

from enum import StrEnum
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from referee.types import Reason, Side

VERSION = 1
MAX_GAMES = 1024
"""The most games that one client may hold at once, and the most entries in one request."""
MAX_BATCH = 64
"""The most requests in one `batch`."""
MAX_RESULTS = 256
MAX_ILLEGAL = 200

Text = Annotated[str, Meta(max_length=256)]
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class Code(StrEnum):
    """The reason why the referee refused a request."""

    MALFORMED = "malformed"
    UNKNOWN_TYPE = "unknown_type"
    UNSUPPORTED_PROTOCOL = "unsupported_protocol"
    TOO_LARGE = "too_large"
    FORBIDDEN = "forbidden"
    UNKNOWN_TICKET = "unknown_ticket"
    UNKNOWN_GAME = "unknown_game"
    NOT_YOUR_TURN = "not_your_turn"
    STALE = "stale"
    ILLEGAL = "illegal"


class MoveState(StrEnum):
    """The state after a move: the same side acts again, the opponent acts, the game is over, or the move
    was refused.
    """

    CONTINUE = "continue"
    WAITING = "waiting"
    OVER = "over"
    REFUSED = "refused"


class Refusal(Exception):
    """Raised when the referee refuses a request, or one entry of a request."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code, self.message = code, message


class Message(Struct, tag_field="type"):
    """A request or a reply. Its tag is the `type` on the wire."""


class Hello(Message, tag="hello"):
    """Request: log in as an entrant, and get a ticket (a token that identifies the client in later requests)."""

    protocol: int
    name: Text
    secret: Text
    client: Text = ""
    capacity: Annotated[int, Meta(ge=1, le=2**63 - 1)] = 1
    observations: bool = False
    setup: bool = False


class Welcome(Message, tag="welcome"):
    """Reply to the login request `hello`, with the ticket (login token) that every later request must carry."""

    protocol: int
    ticket: str


class AskStatus(Message, tag="status"):
    """Request: list the games in which this client is to move, and the results of its ended games.

    `results_seen` is the number of results that the client has already received. The reply skips those.
    """

    ticket: Text
    results_seen: Count = 0


class Turn(Struct, gc=False):
    """A game in which this client is to move, with its position and the random seed for this client's side."""

    game: int
    side: Side
    tiles: bytes
    history: bytes
    ply: int
    seed: int
    time_left_ms: int | None
    observation: bytes | UnsetType | None = UNSET


class GameResult(Struct, gc=False):
    """The result of one of this client's games."""

    game: int
    side: Side
    winner: Side | None
    reason: Reason
    observation: bytes | UnsetType | None = UNSET


class Status(Message, tag="status"):
    """Reply to a `status` request: the games in which the client is to move, and the results of its ended games."""

    games: list[Turn]
    results: list[GameResult]
    retry_ms: int
    done: bool


class AskLegalMoves(Message, tag="legal_moves"):
    """Request: the legal actions in these games."""

    ticket: Text
    games: list[Count]


class Choices(Struct, omit_defaults=True):
    """The legal actions in one game. If that game's entry was refused, `code` and `message` say why."""

    game: int
    ply: int
    actions: list[int]
    code: Code | None = None
    message: str | None = None


class LegalMoves(Message, tag="legal_moves"):
    """Reply to a `legal_moves` request: the legal actions in each of the requested games."""

    games: list[Choices]


class Move(Struct):
    """One or more consecutive actions of a turn. `ply` is the number of actions already played in the game."""

    game: Count
    ply: Count
    actions: list[int]


class SendMoves(Message, tag="move"):
    """Request: play these moves."""

    ticket: Text
    moves: list[Move]


class MoveVerdict(Struct, omit_defaults=True, gc=False):
    """The referee's answer to one move. If the move was refused, `code` and `message` say why."""

    game: int
    ply: int
    state: MoveState
    code: Code | None = None
    message: str | None = None


class Moved(Message, tag="moved"):
    """Reply to a `move` request: whether each of its moves was accepted."""

    games: list[MoveVerdict]


class Resign(Message, tag="resign"):
    """Request: give up a game."""

    ticket: Text
    game: Count
    ply: Count


class Resigned(Message, tag="resigned"):
    """Reply to a `resign` request, which confirms that the game was given up."""

    game: int


class BatchRequest(Message, tag="batch"):
    """Request: answer these requests, each a msgpack frame, in order. It saves round trips for a process that plays
    for many entrants.
    """

    requests: Annotated[list[bytes], Meta(max_length=MAX_BATCH)]


class Replies(Message, tag="replies"):
    """Reply to a `batch` request: one msgpack frame for each of its requests."""

    replies: list[bytes]


class Error(Message, tag="error"):
    """Reply to any request that is refused as a whole."""

    code: Code
    message: str


Request = Hello | AskStatus | AskLegalMoves | SendMoves | Resign | BatchRequest
Reply = Welcome | Status | LegalMoves | Moved | Resigned | Replies | Error
