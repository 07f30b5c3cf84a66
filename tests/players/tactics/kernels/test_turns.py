"""Turn generation gives exactly the positions that the rules allow."""

import pytest

from players.tactics.actions import every_turn, turn_actions
from players.tactics.solver import solve
from tests.players.tactics.plain import board, positions, successors


def check(game):
    expected = successors(game)
    turns, children = every_turn(game)
    assert {board(child) for child in children} == set(expected)
    for turn, child in zip(turns, children, strict=True):
        after = game.after_move(bytes(turn_actions(game, turn)))
        assert after.move_ends_since(game.turn)
        assert board(after.state()) == board(child)
    assert (solve(game, 1) is not None) == any(after.winner for after in expected.values())


@pytest.mark.parametrize("seed", range(8))
def test_turns_and_wins_are_those_of_the_rules(seed):
    for game in positions(seed, prolonged=True)[seed % 3 :: 3]:
        check(game)


def test_a_side_with_no_route_passes():
    starts = (game for seed in range(200) for game in positions(seed, prolonged=True))
    game = next(game for game in starts if game.legal_actions()[0] in game.state()["tokens"])
    assert len(every_turn(game)[0]) == 1
    check(game)
