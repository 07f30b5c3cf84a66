"""Playing a puzzle out: the solver answers each turn, with its best defence or with the reply that refutes a try."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache

from arena.base.text import plural
from arena.human.controls import MoveEditor
from players.tactics.alphabeta import best_turn
from players.tactics.puzzles.puzzle import Puzzle, PuzzleKind
from players.tactics.solver import find_defence, find_win
from referee import Game
from referee.types import Position

_NODES_FOR_A_LOST_POSITION = 2000


class PuzzleState(StrEnum):
    """How far somebody has got with a puzzle."""

    OPEN = "open"
    SOLVED = "solved"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class _Answer:
    """What the solver makes of one turn: its reply, if it has one, and what the person is told."""

    progress: PuzzleState
    reply: tuple[int, ...]
    words: str


class PuzzlePlay:
    """A puzzle with the turns played so far.

    Attributes:
        rest: What is still to be done, as a puzzle of its own.
        game: The position after the last whole turn.
        editor: The person's turn so far. None once the puzzle is solved or failed.
        words: What the solver said of the last turn.
    """

    def __init__(self, puzzle: Puzzle, choices: Iterable[int] = ()) -> None:
        """Play a person's choices, of which forced actions are no part. Raises `IllegalAction`."""
        self.rest, self.game, self.progress, self.words = puzzle, puzzle.game(), PuzzleState.OPEN, ""
        self.editor: MoveEditor | None = MoveEditor(self.game, autoplay=True)
        for action in choices:
            if self.editor:
                self.editor.play(action)
                if self.editor.is_complete:
                    self._finish_turn(tuple(self.editor.actions))

    @classmethod
    def solution_of(cls, puzzle: Puzzle) -> "PuzzlePlay":
        """The puzzle played to its end, against the defence that lasts longest."""
        play = cls(puzzle)
        play._finish_turn(puzzle.solution)
        while play.progress is PuzzleState.OPEN:
            play._finish_turn(find_win(play.game, play.rest.turns).actions)
        return play

    @property
    def task(self) -> str:
        puzzle = self.rest
        if puzzle.kind is PuzzleKind.DEFENCE:
            return f"Nearly every turn lets {puzzle.side.other.title()} win. Find one that does not."
        return "Win in this turn." if puzzle.turns == 1 else f"Win within {puzzle.turns} turns, against any defence."

    def _finish_turn(self, actions: tuple[int, ...]) -> None:
        answer = _answer(self.rest, actions)
        self.game = Game(self.game.tiles, self.game.history + bytes(actions + answer.reply))
        self.progress, self.words, self.editor = answer.progress, answer.words, None
        if answer.progress is PuzzleState.OPEN:
            position = Position(self.game.tiles, self.game.history)
            self.rest = replace(self.rest, position=position, turns=self.rest.turns - 1, solution=())
            self.editor = MoveEditor(self.game, autoplay=True)


@lru_cache(maxsize=256)
def _answer(puzzle: Puzzle, actions: tuple[int, ...]) -> _Answer:
    """The solver's answer to a turn. It is cached, since a page sends all its choices again with each new one."""
    after, other = puzzle.game().after_move(bytes(actions)), puzzle.side.other.title()
    if puzzle.is_solved_by(actions):
        if after.is_over:
            return _Answer(PuzzleState.SOLVED, (), f"{after.outcome}.")
        if puzzle.kind is PuzzleKind.DEFENCE:
            return _Answer(PuzzleState.SOLVED, (), f"Now {other} has no forced win {_within(puzzle.turns)}.")
        return _Answer(PuzzleState.OPEN, _best_defence(after, puzzle.turns - 1), f"Right. {other} has answered.")
    if after.is_over:
        return _Answer(PuzzleState.FAILED, (), "That ends the game without a win.")
    if (win := find_win(after, puzzle.turns if puzzle.kind is PuzzleKind.DEFENCE else 1)).actions:
        how = "at once" if win.turns == 1 else f"by force in {win.turns} turns, of which this is the first"
        return _Answer(PuzzleState.FAILED, win.actions, f"With this reply {other} wins {how}.")
    if puzzle.turns == 1:
        return _Answer(PuzzleState.FAILED, _best_defence(after, 1), f"It does not win, and {other} gets this reply.")
    left = puzzle.turns - 1
    return _Answer(PuzzleState.FAILED, _best_defence(after, left), f"After this reply you have no win {_within(left)}.")


def _best_defence(game: Game, turns: int) -> tuple[int, ...]:
    """The defence that lasts longest, or alpha-beta's choice where every turn loses at once."""
    return find_defence(game, turns).actions or best_turn(game, 0, _NODES_FOR_A_LOST_POSITION).actions


def _within(turns: int) -> str:
    return "in the next turn" if turns == 1 else f"within {plural(turns, 'turn')}"
