import random

import pytest

from arena.human.puzzle_play import PuzzlePlay, PuzzleState
from players.tactics.puzzles.puzzle import PuzzleKind
from players.tactics.puzzles.suite import shipped_suite
from players.tactics.solver import find_win
from referee.types import letters

ONE_OF_EACH_KIND = {(puzzle.kind, puzzle.turns): puzzle for puzzle in shipped_suite()}
each_kind = pytest.mark.parametrize("puzzle", ONE_OF_EACH_KIND.values(), ids=map(str, ONE_OF_EACH_KIND))


@each_kind
def test_a_solution_goes_to_the_end_against_the_longest_defence(puzzle):
    play = PuzzlePlay.solution_of(puzzle)
    assert play.progress is PuzzleState.SOLVED
    if puzzle.kind is PuzzleKind.WIN:
        assert (play.game.winner, play.game.turn) == (puzzle.side, puzzle.game().turn + 2 * (puzzle.turns - 1))


@each_kind
def test_the_reply_to_a_wrong_try_really_refutes_it(puzzle):
    chance, play = random.Random(0), PuzzlePlay(puzzle)
    while play.progress is not PuzzleState.FAILED:
        choices = []
        while (play := PuzzlePlay(puzzle, choices)).editor:
            choices.append(chance.choice(play.editor.game.legal_actions()))
    assert len(play.game.turn_lengths) == play.rest.game().turn + 1
    if puzzle.kind is PuzzleKind.WIN and play.rest.turns > 1 and not play.game.is_over:
        assert not find_win(play.game, play.rest.turns - 1).actions
    if puzzle.kind is PuzzleKind.DEFENCE and puzzle.turns == 1:
        assert play.game.winner is puzzle.side.other


@each_kind
def test_following_the_hints_solves_a_puzzle_whose_task_is_then_the_whole_one(puzzle):
    choices = []
    while (play := PuzzlePlay(puzzle, choices)).editor:
        choices.append(play.hint()[0])
    assert play.progress is PuzzleState.SOLVED
    assert play.task == PuzzlePlay.solution_of(puzzle).task == PuzzlePlay(puzzle).task


def test_a_hint_after_another_choice_says_where_the_solver_differs():
    puzzle = next(each for each in shipped_suite() if len(each.game().legal_actions()) > 1)
    other = next(action for action in puzzle.game().legal_actions() if action != puzzle.solution[0])
    action, words = PuzzlePlay(puzzle, [other]).hint()
    assert action is None
    assert f"{letters(puzzle.solution[0])} where you chose {letters(other)}" in words
