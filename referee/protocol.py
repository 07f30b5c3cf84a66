"""The messages of the bus, version 1. docs/protocol.md is their reference."""

from enum import StrEnum
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from referee.types import Reason, Side

VERSION = 1
MAX_GAMES = 1024
"""The largest capacity, and the most entries in one request."""
MAX_RESULTS = 256
MAX_ILLEGAL = 200

Text = Annotated[str, Meta(max_length=256)]
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class Code(StrEnum):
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
    CONTINUE = "continue"
    WAITING = "waiting"
    OVER = "over"
    REFUSED = "refused"


class Refusal(Exception):
    """A request, or one entry of it, that the referee does not accept."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code, self.message = code, message


class Message(Struct, tag_field="type"):
    pass


class Hello(Message, tag="hello"):
    protocol: int
    name: Text
    secret: Text
    client: Text = ""
    capacity: Annotated[int, Meta(ge=1, le=2**63 - 1)] = 1
    observations: bool = False
    setup: bool = False


class Welcome(Message, tag="welcome"):
    protocol: int
    ticket: str


class AskStatus(Message, tag="status"):
    ticket: Text
    results_seen: Count = 0


class Turn(Struct, gc=False):
    """A game in which this ticket must act."""

    game: int
    side: Side
    tiles: bytes
    history: bytes
    ply: int
    seed: int
    time_left_ms: int | None
    observation: bytes | UnsetType | None = UNSET


class Result(Struct, gc=False):
    game: int
    side: Side
    winner: Side | None
    reason: Reason
    observation: bytes | UnsetType | None = UNSET


class Status(Message, tag="status"):
    games: list[Turn]
    results: list[Result]
    retry_ms: int
    done: bool


class AskLegalMoves(Message, tag="legal_moves"):
    ticket: Text
    games: list[Count]


class Choices(Struct, omit_defaults=True):
    game: int
    ply: int
    actions: list[int]
    code: Code | None = None
    message: str | None = None


class LegalMoves(Message, tag="legal_moves"):
    games: list[Choices]


class Move(Struct):
    game: Count
    ply: Count
    actions: list[int]


class SendMoves(Message, tag="move"):
    ticket: Text
    moves: list[Move]


class Verdict(Struct, omit_defaults=True, gc=False):
    game: int
    ply: int
    state: MoveState
    code: Code | None = None
    message: str | None = None


class Moved(Message, tag="moved"):
    games: list[Verdict]


class Resign(Message, tag="resign"):
    ticket: Text
    game: Count
    ply: Count


class Resigned(Message, tag="resigned"):
    game: int


class Error(Message, tag="error"):
    code: Code
    message: str


Request = Hello | AskStatus | AskLegalMoves | SendMoves | Resign
Reply = Welcome | Status | LegalMoves | Moved | Resigned | Error
