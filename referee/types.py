"""The game's basic types and constants: sides, stages, outcomes and action codes. This module does not import numba."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from functools import cached_property

CELLS = 36
ACTIONS = 61
CENTRE = 48
SETUP_ACTIONS = 9
TURN_LIMIT = 99
MAX_TURN_ACTIONS = 13
"""The maximum number of actions in a turn: a compass place, a rotation, a character, five steps and five markers."""
OBSERVATION_SIZE = 809


class Side(StrEnum):
    """One of the two sides in a game.

    Attributes:
        DOCTOR: The side that plays the even turns. It is White in SGF.
        PLAGUE: The side that plays the odd turns, starting with turn 1. It is Black in SGF.
    """

    DOCTOR = "doctor"
    PLAGUE = "plague"

    @cached_property
    def other(self) -> "Side":
        """The opposing side."""
        return Side.PLAGUE if self is Side.DOCTOR else Side.DOCTOR


SIDES = (Side.DOCTOR, Side.PLAGUE)
"""The sides in the order of their integer codes in compiled code: 0 is Doctor and 1 is Plague."""


class Stage(IntEnum):
    """The kind of decision that the next action makes. The three `FIRST_` stages make up the set-up phase before turn
    1.
    """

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
    """The reason that a game ended.

    Attributes:
        CONNECTION: The winner's cells link two opposite edges of the board.
        COLONIES: The winner has four colonies.
        TURN_LIMIT: Neither side had won after turn 99, so the game is a draw.
        RESIGNATION: The loser resigned.
        TIME: The loser ran out of time.
        ILLEGAL: The loser sent too many illegal actions.
        VOID: The game was interrupted, and has no result.
    """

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
    """The result of a finished game.

    Attributes:
        reason: Why the game ended.
        winner: The side that won, or None for a draw or a void (interrupted) game.
    """

    reason: Reason
    winner: Side | None = None

    def __str__(self) -> str:
        if self.winner is None:
            return "void" if self.reason is Reason.VOID else "a draw at the turn limit"
        how = {Reason.TIME: "on time", Reason.ILLEGAL: "after too many illegal actions"}
        return f"{self.winner.title()} wins {how.get(self.reason, f'by {self.reason}')}"


@dataclass(frozen=True, slots=True)
class Position:
    """A game position, given by the board and the actions that lead to it.

    Attributes:
        tiles: 36 bytes indexed by cell: 1 for Humanity and 0 for Underworld.
        history: The actions played so far, one byte each, set-up included.
    """

    tiles: bytes
    history: bytes = b""


def cell_at(x: int, y: int) -> int:
    """Return the action code of the board cell (x, y), where each coordinate is from 0 to 5."""
    return 6 * x + y


def place_at(x: int, y: int) -> int:
    """Return the action code of the compass place (x, y), where each coordinate is from −2 to 2."""
    return CENTRE + 5 * x + y


def coordinates(action: int) -> tuple[int, int]:
    """Return an action's (x, y). Each coordinate is from 0 to 5 for a board cell, and −2 to 2 for a compass place."""
    if action < CELLS:
        return divmod(action, 6)
    x, y = divmod(action - CELLS, 5)
    return x - 2, y - 2


def letters(action: int) -> str:
    """Return an action's SGF coordinates: `aa` to `ff` on the board, and `gg` to `kk` on the compass."""
    first = ord("a" if action < CELLS else "i")
    return "".join(chr(first + coordinate) for coordinate in coordinates(action))


ACTIONS_BY_LETTERS = {letters(action): action for action in range(ACTIONS)}
