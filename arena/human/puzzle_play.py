"""Interactive puzzle solving. The solver answers a correct turn with its best defence, and refutes a wrong one."""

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
from referee.types import Position, letters

_NODES_FOR_A_LOST_POSITION = 2000


class PuzzleState(StrEnum):
    """The state of a person's attempt at a puzzle."""

    OPEN = "open"
    SOLVED = "solved"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class _Answer:
    """The solver's response to one turn of an attempt.

    Attributes:
        progress: The state of the attempt after that turn.
        reply: The actions of the opponent's reply. Empty if there is no reply.
        message: The feedback to show to the person.
    """

    progress: PuzzleState
    reply: tuple[int, ...]
    message: str


class PuzzlePlay:
    """A person's attempt at a puzzle, with the turns played so far.

    Attributes:
        rest: The remaining task, as a puzzle that starts at the person's latest turn.
        game: The position after the last complete turn.
        progress: Whether the attempt is still open, solved or failed.
        editor: The person's turn in progress. None once the puzzle is solved or failed.
        message: The solver's feedback on the last turn.
    """

    def __init__(self, puzzle: Puzzle, choices: Iterable[int] = ()) -> None:
        """Start the puzzle, and replay the person's choices so far.

        Args:
            puzzle: The puzzle to attempt.
            choices: The actions that the person chose, without those that `MoveEditor` plays automatically.

        Raises:
            IllegalAction: If a choice is illegal.
        """
        self.rest, self.game, self.progress, self.message = puzzle, puzzle.game(), PuzzleState.OPEN, ""
        self._puzzle = puzzle
        self.editor: MoveEditor | None = MoveEditor(self.game, autoplay=True)
        for action in choices:
            if self.editor:
                self.editor.play(action)
                if self.editor.is_complete:
                    self._finish_turn(tuple(self.editor.actions))

    @classmethod
    def solution_of(cls, puzzle: Puzzle) -> "PuzzlePlay":
        """Return an attempt that plays the solution to the end, against the defence that holds out longest."""
        play = cls(puzzle)
        while play.progress is PuzzleState.OPEN:
            play._finish_turn(play._solving_turn())
        return play

    @property
    def task(self) -> str:
        """The instruction to show to the person: the remaining task, or the whole one once the attempt is over."""
        puzzle = self.rest if self.editor else self._puzzle
        if puzzle.kind is PuzzleKind.DEFENCE:
            return f"Nearly every turn lets {puzzle.side.other.title()} win. Find one that does not."
        return "Win in this turn." if puzzle.turns == 1 else f"Win within {puzzle.turns} turns, against any defence."

    def hint(self) -> tuple[int | None, str]:
        """Return the next action of the solution that the solver found, and the hint text to show to the person.

        The action is None if the attempt is over, or if the person's actions in this turn differ from that solution.
        """
        if self.editor is None:
            return None, "There is nothing left to choose."
        turn, chosen = self._solving_turn(), self.editor.actions
        for solvers, own in zip(turn, chosen, strict=False):
            if solvers != own:
                return None, f"Hint: the solver chooses {letters(solvers)} where you chose {letters(own)}."
        return turn[len(chosen)], f"Hint: the solver chooses {letters(turn[len(chosen)])}."

    def _solving_turn(self) -> tuple[int, ...]:
        """Return the actions of a turn that solves the remaining task."""
        return self.rest.solution or find_win(self.game, self.rest.turns).actions

    def _finish_turn(self, actions: tuple[int, ...]) -> None:
        answer = _answer(self.rest, actions)
        self.game = Game(self.game.tiles, self.game.history + bytes(actions + answer.reply))
        self.progress, self.message, self.editor = answer.progress, answer.message, None
        if answer.progress is PuzzleState.OPEN:
            position = Position(self.game.tiles, self.game.history)
            self.rest = replace(self.rest, position=position, turns=self.rest.turns - 1, solution=())
            self.editor = MoveEditor(self.game, autoplay=True)


@lru_cache(maxsize=256)
def _answer(puzzle: Puzzle, actions: tuple[int, ...]) -> _Answer:
    """Judge one complete turn of an attempt, and find the opponent's reply.

    The result is cached, because the puzzle page resends all earlier choices with each new one.
    """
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
        how = "at once" if win.turns == 1 else f"by force in {win.turns} turns, counting this one"
        return _Answer(PuzzleState.FAILED, win.actions, f"With this reply {other} wins {how}.")
    if puzzle.turns == 1:
        return _Answer(PuzzleState.FAILED, _best_defence(after, 1), f"That turn does not win, and {other} replies.")
    left = puzzle.turns - 1
    return _Answer(PuzzleState.FAILED, _best_defence(after, left), f"After this reply you have no win {_within(left)}.")


def _best_defence(game: Game, turns: int) -> tuple[int, ...]:
    """Return the actions of the turn that delays defeat longest, or alpha-beta's choice if every turn loses at once."""
    return find_defence(game, turns).actions or best_turn(game, 0, _NODES_FOR_A_LOST_POSITION).actions


def _within(turns: int) -> str:
    return "in the next turn" if turns == 1 else f"within {plural(turns, 'turn')}"
