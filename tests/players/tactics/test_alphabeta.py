import hashlib

import pytest

from players.agents.alphabeta import AlphaBetaAgent
from players.tactics import alphabeta
from players.tactics.alphabeta import best_turn
from players.tactics.engines import plain_engine
from players.tactics.kernels.alphabeta import WIN
from players.tactics.sampling import random_turn
from players.tactics.solver import Answer, find_defence, find_win
from referee import ArenaError, Game, Side, random_setup
from referee.server.protocol import Turn
from tests.players.tactics.plain import positions


def play(game, seed, doctor, plague):
    """Play a game to its end. `doctor` and `plague` are each side's node budget per turn, or 0 for random play."""
    while not game.is_over:
        nodes = doctor if game.to_move is Side.DOCTOR else plague
        move = best_turn(game, seed, nodes).actions if nodes else random_turn(game, seed)
        before, game = game, game.after_move(bytes(move))
        assert game.move_ends_since(before.turn)
    return game


def dealt(number):
    setup = random_setup(3, number)
    return Game(setup.tiles, setup.history)


@pytest.mark.parametrize(
    ("nodes", "digest"), [(1000, "6abe8b69675b162a"), (10_000, "c8eb98b2ef10e002"), (150_000, "be0661b9626a2559")]
)
def test_its_games_are_those_of_the_release(nodes, digest):
    games = [play(start, 5, nodes, nodes) for start in (dealt(0), dealt(1), Game(dealt(2).tiles))]
    assert hashlib.sha256(b"".join(game.history for game in games)).hexdigest()[:16] == digest


def test_different_seeds_give_different_games():
    assert len({play(dealt(0), seed, 3000, 3000).history for seed in range(10)}) >= 8


def test_it_beats_random_play_on_either_side():
    for number in range(10):
        assert play(dealt(number), 0, 1000, 0).winner is Side.DOCTOR
        assert play(dealt(number), 0, 0, 1000).winner is Side.PLAGUE


def test_what_it_calls_proven_the_solver_proves():
    proven = []
    for game in (game for seed in range(25) for game in positions(seed, prolonged=seed < 5)[-8:]):
        result = best_turn(game, 0, 20_000)
        plies = WIN - abs(result.score) - game.turn
        if result.proven_winner is None:
            assert find_win(game, 1).answer is Answer.NONE
            assert 0 < result.doctor_win_chance < 1
            continue
        proven.append(plies)
        assert result.doctor_win_chance == (result.proven_winner is Side.DOCTOR)
        after = game.after_move(bytes(result.actions))
        if result.proven_winner is not game.to_move:
            assert find_defence(game, (plies + 1) // 2).answer is Answer.NONE
        else:
            assert after.winner is game.to_move or find_defence(after, plies // 2).answer is Answer.NONE
    assert {0, 1, 2, 3, 4} <= set(proven)


def test_it_finishes_a_turn_from_any_action_of_it():
    for seed in range(3):
        whole = positions(seed, prolonged=True)[-1]
        for ply in range(9, whole.ply, 7):
            game = Game(whole.tiles, whole.history[:ply])
            assert game.after_move(bytes(best_turn(game, 0, 300).actions)).move_ends_since(game.turn)


def test_it_finishes_a_winning_turn():
    game = next(game for seed in range(20) for game in positions(seed) if find_win(game, 1).actions)
    for action in find_win(game, 1).actions[:-1]:
        game.play(action)
        result = best_turn(game, 0, 1000)
        assert game.after_move(bytes(result.actions)).winner is result.proven_winner is game.to_move


def test_it_keeps_to_its_budget():
    assert 50_000 <= best_turn(dealt(0), 0, 50_000).nodes < 51_000
    assert 49_000 <= best_turn(Game(dealt(0).tiles), 0, 50_000).nodes < 60_000


def test_the_agent_works_in_steps_and_plays_as_if_it_did_not(monkeypatch):
    games = [dealt(0), Game(dealt(1).tiles, dealt(1).history[:6])]
    expected = [(k, game.ply, list(best_turn(game, 9, 20_000).actions)) for k, game in enumerate(games)]
    monkeypatch.setattr(alphabeta, "NODES_PER_STEP", 200)
    agent, moves, steps = AlphaBetaAgent(20_000, plain_engine()), [], 0
    agent.take([Turn(k, game.to_move, game.tiles, game.history, game.ply, 9, None) for k, game in enumerate(games)])
    while len(agent):
        moves += agent.work(None)
        steps += 1
    assert [(move.game, move.ply, move.actions) for move in moves] == expected
    assert steps > 100


def test_bad_input_is_refused():
    with pytest.raises(ArenaError, match="the game is over"):
        best_turn(play(dealt(0), 0, 0, 0), 0, 1000)
    with pytest.raises(ArenaError, match="from 1 to 100,000,000 positions"):
        best_turn(dealt(0), 0, 0)
