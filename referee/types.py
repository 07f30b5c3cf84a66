"""The game's vocabulary: sides, stages, outcomes and action codes. Nothing here is compiled."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from functools import cached_property

CELLS = 36
ACTIONS = 61
CENTRE = 48
SETUP_ACTIONS = 9
TURN_LIMIT = 99
MAX_TURN_ACTIONS = 13
"""The most actions in one turn: a place, a rotation, a character, five steps and five markers."""
OBSERVATION_SIZE = 809


class Side(StrEnum):
    """One of the two players."""

    DOCTOR = "doctor"
    PLAGUE = "plague"

    @cached_property
    def other(self) -> "Side":
        return Side.PLAGUE if self is Side.DOCTOR else Side.DOCTOR


SIDES = (Side.DOCTOR, Side.PLAGUE)
"""The sides by the index that compiled code uses."""


class Stage(IntEnum):
    """What the next action decides."""

    FIRST_MARKERS = 0
    FIRST_CHARACTERS = 1
    FIRST_TOKEN = 2
    COMPASS = 3
    ROTATION = 4
    CHARACTER = 5
    STEP = 6
    MARKER = 7
    OVER = 8


class Reason(StrEnum):
    """Why a game ended."""

    CONNECTION = "connection"
    COLONIES = "colonies"
    TURN_LIMIT = "turn_limit"
    RESIGNATION = "resignation"
    TIME = "time"
    ILLEGAL = "illegal"
    VOID = "void"


FORFEITS = (Reason.RESIGNATION, Reason.TIME, Reason.ILLEGAL)


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a game ended. `winner` is None for a draw or a void game."""

    reason: Reason
    winner: Side | None = None

    def __str__(self) -> str:
        if self.winner is None:
            return "void" if self.reason is Reason.VOID else "a draw at the turn limit"
        how = {Reason.TIME: "on time", Reason.ILLEGAL: "after too many illegal actions"}
        return f"{self.winner.title()} wins {how.get(self.reason, f'by {self.reason}')}"


@dataclass(frozen=True, slots=True)
class Position:
    """A position, as its tiles (36 bytes by cell, 1 for Humanity) and the actions so far, set-up included."""

    tiles: bytes
    history: bytes = b""


def cell_at(x: int, y: int) -> int:
    return 6 * x + y


def place_at(x: int, y: int) -> int:
    return CENTRE + 5 * x + y


def coordinates(action: int) -> tuple[int, int]:
    """A cell's (x, y), each 0 to 5, or a compass place's, each −2 to 2."""
    if action < CELLS:
        return divmod(action, 6)
    x, y = divmod(action - CELLS, 5)
    return x - 2, y - 2


def letters(action: int) -> str:
    """The action as SGF writes it: `aa` to `ff` on the board, `gg` to `kk` on the compass."""
    first = ord("a" if action < CELLS else "i")
    return "".join(chr(first + coordinate) for coordinate in coordinates(action))


ACTIONS_BY_LETTERS = {letters(action): action for action in range(ACTIONS)}
