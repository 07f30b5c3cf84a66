"""`Puzzle`, a position in which only a few turns win or defend, with answer checking and conversion to SGF records."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from players.tactics.solver import Answer, find_defence, find_win
from records import Record
from referee import ArenaError, Game, IllegalAction, Side
from referee.types import ACTIONS_BY_LETTERS, Position, letters

PROPERTY = "XP"
"""The SGF root property that holds a puzzle's kind, number of turns and solution: `XP[win 2 ikfafefafafafa]`."""
MAX_PUZZLE_TURNS = 3
"""The maximum depth of a puzzle, in one side's turns. It bounds the time needed to check an answer."""


class PuzzleKind(StrEnum):
    """The goal of the side to move in a puzzle."""

    WIN = "win"
    """Force a win in `Puzzle.turns` of the mover's own turns. No shorter forced win exists."""
    DEFENCE = "defence"
    """Find one of the few turns that avoid a forced loss within `Puzzle.turns` of the opponent's turns."""


@dataclass(frozen=True, slots=True)
class Puzzle:
    """A tactical puzzle with a proven solution.

    Attributes:
        position: The position to solve, which is at the start of a turn.
        kind: Whether the goal is to win or to defend.
        turns: The depth: the mover's turns to win in, or the opponent's turns to survive.
        side: The side to move.
        solution: The actions of one correct turn. Other turns may also be correct.
    """

    position: Position
    kind: PuzzleKind
    turns: int
    side: Side
    solution: tuple[int, ...]

    def game(self) -> Game:
        """Return a new `Game` at the puzzle's position."""
        return Game(self.position.tiles, self.position.history)

    def is_solved_by(self, actions: Sequence[int]) -> bool:
        """Return whether the actions are a complete legal turn that achieves the puzzle's goal.

        Any such turn counts, not only the one stored in `solution`.
        """
        game = self.game()
        turn = game.turn
        try:
            for action in actions:
                if game.move_ends_since(turn):
                    return False
                game.play(action)
        except IllegalAction:
            return False
        if not game.move_ends_since(turn):
            return False
        if self.kind is PuzzleKind.DEFENCE:
            return game.is_over or find_win(game, self.turns).answer is Answer.NONE
        if game.is_over or self.turns == 1:
            return game.winner is self.side
        return find_defence(game, self.turns - 1).answer is Answer.NONE

    def to_record(self) -> Record:
        """Return a record of the game up to the puzzle's position, with the puzzle in the root property `XP`."""
        return Record.of(
            self.game(), notes={PROPERTY: f"{self.kind} {self.turns} {''.join(map(letters, self.solution))}"}
        )

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """Read a puzzle from a record that `to_record` made. The solution is checked to be legal, but not proven again.

        Raises:
            ArenaError: If the record is not a valid puzzle.
        """
        where = f"the game on line {record.line}"
        if PROPERTY not in record.notes:
            raise ArenaError(f"{where} is not a puzzle: it has no {PROPERTY} property")
        facts = re.fullmatch(
            rf"(win|defence) ([1-{MAX_PUZZLE_TURNS}]) ((?:[a-f]{{2}}|[g-k]{{2}})+)", record.notes[PROPERTY]
        )
        if facts is None:
            needs = f"'win' or 'defence', a number of turns from 1 to {MAX_PUZZLE_TURNS}, and the solution's actions"
            raise ArenaError(f"{where} has a bad {PROPERTY} property: it needs {needs}")
        game = record.game()
        if game.to_move is None or game.turn == 0 or game.is_mid_turn:
            raise ArenaError(f"{where} is not a puzzle: it does not stop at the start of a turn")
        solution = tuple(ACTIONS_BY_LETTERS[pair] for pair in re.findall("..", facts[3]))
        try:
            is_whole_turn = game.after_move(bytes(solution)).move_ends_since(game.turn)
        except IllegalAction:
            is_whole_turn = False
        if not is_whole_turn:
            raise ArenaError(f"{where} is not a puzzle: its solution is not one legal turn")
        return cls(Position(record.tiles, record.history), PuzzleKind(facts[1]), int(facts[2]), game.to_move, solution)
