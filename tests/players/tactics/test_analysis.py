import pytest

from players import solve
from players.tactics.actions import turn_starts
from players.tactics.analysis import Mistake, alphabeta_evaluator, analyse
from players.tactics.puzzles.mining import fresh_game
from players.tactics.puzzles.puzzle import PuzzleKind
from players.tactics.puzzles.suite import shipped_suite
from players.tactics.sampling import random_turn
from referee import Game, Side

QUICK = {"evaluator": alphabeta_evaluator(1000), "solver_turns": 2}


def test_every_whole_turn_is_analysed():
    game = fresh_game(0, 0)
    turns = analyse(game, **QUICK).turns
    assert [turn.turn for turn in turns] == list(range(1, game.turn + 1))
    assert bytes(action for turn in turns for action in turn.actions) == game.history[9:]
    last = turns[-1]
    assert (last.side, last.wins_in, last.mistake) == (game.winner, 1, None)
    assert last.doctor_win_chance == last.doctor_win_chance_after == (game.winner is Side.DOCTOR)
    unfinished = analyse(Game(game.tiles, game.history[:-1]), **QUICK)
    assert (unfinished.turns, unfinished.deciding_turn) == (turns[:-1], None)
    assert analyse(Game(game.tiles, game.history[:5])).turns == ()


@pytest.mark.parametrize(
    ("kind", "mistake"), [(PuzzleKind.WIN, Mistake.MISSED_WIN), (PuzzleKind.DEFENCE, Mistake.ALLOWED_LOSS)]
)
def test_failing_a_puzzle_is_a_mistake_and_solving_it_is_not(kind, mistake):
    for puzzle in [puzzle for puzzle in shipped_suite() if (puzzle.kind, puzzle.turns) == (kind, 2)][:3]:
        game = puzzle.game()
        tries = (random_turn(game, seed) for seed in range(99))
        wrong = next(actions for actions in tries if not puzzle.is_solved_by(actions))
        failed = analyse(game.after_move(bytes(wrong)), **QUICK).turns[-1]
        assert failed.mistake is mistake
        assert puzzle.is_solved_by(failed.best)
        assert analyse(game.after_move(bytes(puzzle.solution)), **QUICK).turns[-1].mistake is None


def test_any_turn_that_wins_as_soon_as_the_solvers_is_the_best():
    other_wins = 0
    for number in range(6):
        game = turn_starts(fresh_game(0, number))[-1]
        solved = game.after_move(bytes(solve(game, 1)))
        for seed in range(200):
            ended = game.after_move(bytes(random_turn(game, seed)))
            if ended.winner is solved.winner and (ended.state()["markers"] != solved.state()["markers"]).any():
                last = analyse(ended, **QUICK).turns[-1]
                assert last.best == last.actions
                other_wins += 1
                break
    assert other_wins


def test_a_blunder_by_the_given_evaluator_decides_the_game():
    whole = fresh_game(0, 0)
    game = Game(whole.tiles, whole.history[: 9 + sum(whole.turn_lengths[:3])])
    after_turn_2 = game.history[: 9 + sum(whole.turn_lengths[:2])]

    def evaluator(position):
        return random_turn(position, 1), 0.05 if position.history.startswith(after_turn_2) else 0.6

    analysis = analyse(game, evaluator, winner=Side.PLAGUE, solver_turns=1)
    assert [turn.mistake for turn in analysis.turns] == [None, Mistake.BLUNDER, None]
    assert analysis.deciding_turn == 2


def test_a_spent_budget_is_reported_and_proves_nothing():
    turns = analyse(fresh_game(0, 0), alphabeta_evaluator(1000), solver_nodes=2).turns
    assert turns[0].budget_ran_out
    assert not any(turn.mistake is Mistake.MISSED_WIN for turn in turns if turn.wins_in != 1)
