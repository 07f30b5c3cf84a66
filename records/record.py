"""The record of one game: its actions, its result, its players and the tournament that it belongs to."""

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
    """Flags that distinguish a game from an ordinary tournament game, and decide whether ratings count it."""

    ORDINARY = 0
    SEQUENTIAL = 1
    """The game is part of a sequential test (SPRT). It is rated."""
    PERSON = 2
    """A person played one side. The game is rated only on request."""
    PLAYED_SETUP = 4
    """The players chose the set-up actions themselves. The game is rated only on request."""
    UNRATED = 8
    """The game is never rated. Either it began from a position of another game, which its players did not reach
    themselves, or one of its networks was registered from a partly written checkpoint.
    """


@dataclass(frozen=True, slots=True)
class Seat:
    """The player of one side of a game, with its settings. Fields that the record does not give are None.

    Attributes:
        name: The entrant's name.
        seed: The seed of the player's random choices in this game.
        generation: The network's training generation.
        model: The SHA-256 hash that identifies the network's weights.
        sims: The number of search simulations.
        precision: The precision of inference, such as `fp32`.
        search: The version of the search algorithm.
        tuning: The search constants that the user overrode, such as `exploration:1.5`.
        kind: `person` for a human player, and otherwise None.
    """

    name: str | None = None
    seed: int | None = None
    generation: int | None = None
    model: str | None = None
    sims: int | None = None
    precision: str | None = None
    search: int | None = None
    tuning: str | None = None
    kind: str | None = None


class Values(str):
    """The value of an SGF property that has several values. It is a string equal to the first; `all` holds them all."""

    all: tuple[str, ...]

    @classmethod
    def of(cls, values: Sequence[str]) -> str:
        """Return a `Values` for several values, or a plain string for a single value."""
        if len(values) == 1:
            return values[0]
        note = cls(values[0])
        note.all = tuple(values)
        return note


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """The record of one game: its board, actions, result, players and event.

    `read_sgf` returns records, and `write_sgf` takes one. Equality ignores `identities`, `warnings` and `line`.

    Attributes:
        tiles: 36 bytes, one per cell: 1 for Humanity and 0 for Underworld.
        history: Every action so far, one byte each, starting with the nine set-up actions.
        turn_lengths: The number of actions in each turn, from turn 1 on, one byte each.
        turns: The turn in which the game ended or, if it is unfinished, the last turn that has an action.
        outcome: The winner and the reason, or None for an unfinished game.
        doctor: The player of Doctor (White in SGF).
        plague: The player of Plague (Black in SGF).
        event: The tournament's name.
        date: The date of the game, as the SGF gives it.
        number: The number of the game's pair, and so of its starting position, in the tournament.
        seed: The tournament's seed.
        kind: Flags that decide whether ratings count the game.
        family: The source of the starting position: the name of an opening book, or `setups-HASH` for positions from
            the user's files. None for a randomly dealt set-up.
        opening: The number of actions in the starting position, if that position goes beyond the set-up.
        notes: The other properties of the SGF root node, by name. A property with several values is a `Values`.
        identities: The database-independent identifiers of the game and its players. None until the game is stored.
        warnings: Problems that did not prevent reading the SGF, such as a guessed encoding.
        line: The line of the SGF file at which the game starts.
    """

    tiles: bytes
    history: bytes
    turn_lengths: bytes = b""
    turns: int = 0
    outcome: Outcome | None = None
    doctor: Seat = Seat()
    plague: Seat = Seat()
    event: str | None = None
    date: str | None = None
    number: int | None = None
    seed: int | None = None
    kind: GameFlags = GameFlags.ORDINARY
    family: str | None = None
    opening: int | None = None
    notes: dict[str, str] = field(default_factory=dict)
    identities: Identities | None = field(default=None, compare=False)
    warnings: tuple[str, ...] = field(default=(), compare=False)
    line: int = field(default=1, compare=False)

    @classmethod
    def of(cls, game: "Game", **details: Any) -> Self:
        """Create a record from the current state of a game.

        Args:
            game: The game, finished or not.
            **details: Values for any fields of the record, such as `event`. Give `outcome` to record a forfeit.

        Returns:
            The new record.
        """
        return cls(**(_play_fields(game, details.get("outcome", game.outcome)) | details))

    def with_play(self, game: "Game", outcome: Outcome | None) -> Self:
        """Return a copy with another game's actions and outcome, keeping this record's players and metadata.

        Args:
            game: The game whose tiles and actions to take.
            outcome: The result, or None if the game is unfinished.
        """
        return replace(self, **_play_fields(game, outcome))

    def game(self) -> "Game":
        """Replay the record's actions.

        Returns:
            A new `Game` in the record's last position. A forfeit appears only in the record's `outcome`.

        Raises:
            IllegalAction: If an action in `history` is illegal.
        """
        from referee import Game

        return Game(self.tiles, self.history)


def _play_fields(game: "Game", outcome: Outcome | None) -> dict[str, Any]:
    """Return the `Record` fields that follow from a game and its outcome.

    A finished game takes `turns` from `game.turn`, because a forfeit can end it in a turn that has no action yet.
    """
    return {
        "tiles": game.tiles,
        "history": game.history,
        "turn_lengths": game.turn_lengths,
        "turns": game.turn if outcome else len(game.turn_lengths),
        "outcome": outcome,
    }


def family_of_setups(setups: Iterable[Position]) -> str:
    """Return the name `setups-HASH` that labels the games played from these starting positions.

    The name is stored in databases, so this function must never change.
    """
    parts = sorted(setup.tiles + setup.history + b"\xff" for setup in setups)
    return "setups-" + hashlib.sha256(b"".join(parts)).hexdigest()[:8]
