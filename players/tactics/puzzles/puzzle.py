"""Puzzles: positions with a proven result that few turns keep. This file judges answers and converts to records."""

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
"""The root property of a puzzle's SGF, as in `XP[win 2 ikfafefafafafa]`: its kind, its turns and its solution."""
MAX_PUZZLE_TURNS = 3
"""No puzzle looks further ahead, which bounds the time that judging an answer takes."""


class PuzzleKind(StrEnum):
    """What a puzzle asks of the side to move."""

    WIN = "win"
    """The side to move wins by force in `turns` of its own turns, and in no fewer."""
    DEFENCE = "defence"
    """Only a few turns avoid a forced loss within `turns` of the opponent's turns."""


@dataclass(frozen=True, slots=True)
class Puzzle:
    """A position at the start of a turn, what `side` must achieve there, and one turn that does it."""

    position: Position
    kind: PuzzleKind
    turns: int
    side: Side
    solution: tuple[int, ...]

    def game(self) -> Game:
        return Game(self.position.tiles, self.position.history)

    def is_solved_by(self, actions: Sequence[int]) -> bool:
        """Whether these actions are one whole legal turn that keeps the proven result. Any such turn counts."""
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
        """The game up to the puzzle, with the puzzle's facts in the root node."""
        return Record.of(
            self.game(), notes={PROPERTY: f"{self.kind} {self.turns} {''.join(map(letters, self.solution))}"}
        )

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """The inverse of `to_record`. Raises `ArenaError` if the record is not a puzzle; the proof is not repeated."""
        where = f"the game on line {record.line}"
        if PROPERTY not in record.notes:
            raise ArenaError(f"{where} is not a puzzle: it has no {PROPERTY} property")
        facts = re.fullmatch(
            rf"(win|defence) ([1-{MAX_PUZZLE_TURNS}]) ((?:[a-f]{{2}}|[g-k]{{2}})+)", record.notes[PROPERTY]
        )
        if facts is None:
            needs = f"'win' or 'defence', 1 to {MAX_PUZZLE_TURNS}, and a turn"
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
