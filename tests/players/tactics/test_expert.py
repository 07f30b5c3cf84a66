"""Tests that `expert`'s quantised network matches the trained one, and that its games are the same on every machine."""

import hashlib

import numba
import numpy as np
import pytest
import torch

from arena import Arena
from arena.human.hints import hint_for
from players.expert.games import Examples, play_game
from players.expert.learning import ExpertNet, fit, loss_on
from players.tactics.actions import turn_starts
from players.tactics.alphabeta import best_turn
from players.tactics.engines import EXPERT_FILE, expert_engine, network_engine
from players.tactics.kernels.nnue import ACCUMULATOR, ONE, WORDS, evaluate_with_network, write_inputs
from players.tactics.kernels.routes import route_table
from players.tactics.kernels.state import search_state
from players.tactics.solver import Answer, find_defence, find_win
from players.tactics.weights import WEIGHTS
from referee import Game
from tests.support import finished_game, start_of

pytestmark = pytest.mark.slow


@numba.njit
def evaluate(tables, states, engines, accumulators):
    return evaluate_with_network(tables[0], states[0], engines[0], accumulators[0], 10**6)


def test_the_recipe_learns_and_the_integers_follow_the_floats():
    examples = Examples.joined([play_game(seed, 300, network_engine(None)) for seed in range(30)])
    net, rows = ExpertNet(0), np.arange(len(examples))
    before = loss_on(net, examples, rows, 0)
    fit(net, examples, 100, 0)
    assert loss_on(net, examples, rows, 0) < before - 0.01
    engine, accumulator, game = network_engine(net.rounded()), np.zeros(1, ACCUMULATOR), finished_game(0)
    for start in turn_starts(game):
        table, state = route_table(game.tiles), search_state(start)
        write_inputs(table, state, WEIGHTS, words := np.zeros((1, WORDS), np.int64), scores := np.zeros(1, np.int64))
        bits = torch.from_numpy(words[:, :, None] >> np.arange(36) & 1).flatten(1).float()
        score = evaluate(table, state, engine, accumulator)
        assert score == evaluate(table, state, engine, np.zeros(1, ACCUMULATOR)), (
            "updating gives what starting anew does"
        )
        assert score == pytest.approx(scores[0] + ONE * net(bits, int(state["mover"][0])).item(), abs=12)


def test_its_games_are_pinned():
    games = [start_of(0), Game(start_of(1).tiles)]
    for game in games:
        while not game.is_over:
            game.play_move(best_turn(game, 5, 20_000, expert_engine()).actions)
    assert hashlib.sha256(b"".join(game.history for game in games)).hexdigest()[:16] == "4e60cc073f8d1ee5"
    assert EXPERT_FILE.stat().st_size < 3_000_000


def test_what_it_proves_and_hints_the_solver_confirms():
    wins = [start for seed in range(8) for start in turn_starts(finished_game(seed)) if find_win(start, 2).actions]
    assert len(wins) > 10
    for start in wins[:25]:
        result, hinted = best_turn(start, 0, 50_000, expert_engine()), start.copy()
        assert result.proven_winner is start.to_move
        while not hinted.move_ends_since(start.turn):
            hint = hint_for(hinted)
            assert hint is None or (hint.win_chance, hint.by) == (1, "expert")
            hinted.play(hint.choices[0][0] if hint else hinted.legal_actions()[0])
        assert hinted.winner is start.to_move or find_defence(hinted, 3).answer is Answer.NONE


def test_it_plays_the_setup_and_replays():
    library = Arena()
    assert library.match("expert", "mcts-10", pairs=1, play_setup=True, workers=1).score == 1
    assert not library.verify(replay=2, workers=1).problems and library.analyse(1).analysed_by == "expert"
