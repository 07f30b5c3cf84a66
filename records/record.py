"""One game as it is written down: the position, the result, and who played it where."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntFlag
from typing import TYPE_CHECKING, Any, Self

from records.transfer.identities import Identities
from referee.types import Outcome, Position

if TYPE_CHECKING:
    from referee import Game


class GameFlags(IntFlag):
    """What sets a game apart from the league's. Ratings leave these out unless asked, and `UNRATED` even then."""

    ORDINARY = 0
    SEQUENTIAL = 1
    PERSON = 2
    PLAYED_SETUP = 4
    UNRATED = 8
    """It began from a position of another game, which its players did not reach themselves; or one of its networks
    was registered half written."""


@dataclass(frozen=True, slots=True)
class Seat:
    """Who played one side. Whatever a record does not say is None."""

    name: str | None = None
    seed: int | None = None
    generation: int | None = None
    model: str | None = None
    sims: int | None = None
    precision: str | None = None
    search: int | None = None
    tuning: str | None = None
    kind: str | None = None
    """`person` for a person's seat."""


class Values(str):
    """A note whose property has several values. As a string it is the first of them, and `all` has every one."""

    all: tuple[str, ...]

    @classmethod
    def of(cls, values: Sequence[str]) -> str:
        """A plain string if there is just one."""
        if len(values) == 1:
            return values[0]
        note = cls(values[0])
        note.all = tuple(values)
        return note


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """One game: its tiles and actions, its result, and who played it in which event."""

    tiles: bytes
    history: bytes
    turn_lengths: bytes = b""
    """How many actions each turn has, from turn 1 on."""
    turns: int = 0
    """The turn in which the game ended, or the last in which an action was made."""
    outcome: Outcome | None = None
    """None for an unfinished game."""
    doctor: Seat = Seat()
    plague: Seat = Seat()
    event: str | None = None
    date: str | None = None
    number: int | None = None
    """The set-up's number in its tournament."""
    seed: int | None = None
    """The seed of its tournament."""
    kind: GameFlags = GameFlags.ORDINARY
    family: str | None = None
    """Where its starting position came from: a book's name, or `family_of_setups`. None for a dealt set-up."""
    opening: int | None = None
    """How many actions the players were given, where that is more than the set-up."""
    notes: dict[str, str] = field(default_factory=dict)
    """The root node's other properties. One with several values is a `Values`."""
    identities: Identities | None = field(default=None, compare=False)
    """The identities of the game and its players. A record has them once it has been stored."""
    warnings: tuple[str, ...] = field(default=(), compare=False)
    line: int = field(default=1, compare=False)

    @classmethod
    def of(cls, game: "Game", **details: Any) -> Self:
        """The record of a game as it stands. `details` are any of the other fields."""
        return cls(**(_play_fields(game, details.get("outcome", game.outcome)) | details))

    def with_play(self, game: "Game", outcome: Outcome | None) -> Self:
        """A copy with that game's actions and that outcome, and with this record's players and other details."""
        return replace(self, **_play_fields(game, outcome))

    def game(self) -> "Game":
        from referee import Game

        return Game(self.tiles, self.history)


def _play_fields(game: "Game", outcome: Outcome | None) -> dict[str, Any]:
    """The fields of a record that say how the game went. A forfeit may end it in a turn that has no action yet."""
    return {
        "tiles": game.tiles,
        "history": game.history,
        "turn_lengths": game.turn_lengths,
        "turns": game.turn if outcome else len(game.turn_lengths),
        "outcome": outcome,
    }


def family_of_setups(setups: Iterable[Position]) -> str:
    """The stored name of a list of given starting positions. It must stay the same in every release."""
    parts = sorted(setup.tiles + setup.history + b"\xff" for setup in setups)
    return "setups-" + hashlib.sha256(b"".join(parts)).hexdigest()[:8]
