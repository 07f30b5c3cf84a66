import numpy as np
import pytest

from players.search.search import Search, decide, play_forced
from players.search.settings import network_settings, playout_settings, self_play_settings
from referee import Game, Side
from referee.types import Stage
from tests.support import finished_game, positions_of, start_of


class Scripted:
    """An evaluator with given logits, and values that `for_doctor` gives from Doctor's side."""

    reads_setup, reads_order = False, True

    def __init__(self, logits=0.0, for_doctor=lambda states: np.zeros(len(states))):
        self.logits, self.for_doctor = logits, for_doctor

    def evaluate_states(self, states):
        assert (states["turn"] > 0).all()
        logits = np.zeros((len(states), 61), np.float32) + np.float32(self.logits)
        return logits, (self.for_doctor(states) * (1 - 2 * states["mover"])).astype(np.float32)


def cells_ahead(states):
    return np.tanh(np.sign(states["markers"]).sum(1) / 6)


def play_turn(game, settings, evaluator, seed=0):
    turn = game.turn
    while game.turn == turn and not game.is_over:
        legal = game.legal_actions()
        game.play(legal[0] if len(legal) == 1 else decide(game, seed, settings, evaluator).action)


@pytest.mark.parametrize("side", Side)
@pytest.mark.parametrize(
    ("settings", "evaluator"), [(playout_settings(1000), None), (network_settings(2000), Scripted())]
)
def test_it_takes_a_win_in_one_turn(side, settings, evaluator):
    won = [game for game in map(finished_game, range(30)) if game.winner is side][:6]
    assert len(won) == 6
    for whole in won:
        game = Game(whole.tiles, whole.history[: -whole.turn_lengths[-1]])
        play_turn(game, settings, evaluator)
        assert game.winner is side


@pytest.mark.parametrize("settings", [network_settings(0), network_settings(20), self_play_settings(16)])
def test_it_follows_the_prior(settings):
    game = start_of()
    for action in game.legal_actions():
        assert decide(game, 0, settings, Scripted(12.0 * (np.arange(61) == action))).action == action


@pytest.mark.parametrize("side", Side)
def test_it_follows_the_value_with_the_right_sign(side):
    game = next(
        game
        for game in positions_of(2)
        if game.to_move is side and game.stage is Stage.COMPASS and len(game.legal_actions()) > 3
    )
    index, sign = (0, 1) if side is Side.DOCTOR else (1, -1)
    for place in game.legal_actions():

        def likes_it(states, place=place):
            is_mid_turn = states["turn"] == game.turn
            return sign * np.where(np.where(is_mid_turn, states["place"], states["tokens"][:, index]) == place, 0.8, 0)

        assert decide(game, 0, network_settings(60), Scripted(0, likes_it)).action == place
        assert decide(game, 0, network_settings(60), Scripted(0, lambda states: -likes_it(states))).action != place


def test_a_value_keeps_its_sign_until_the_mover_changes():
    for game in positions_of(1):
        if game.turn <= 4 and len(game.legal_actions()) > 1:
            value = decide(game, 0, network_settings(30), Scripted(0, lambda states: np.full(len(states), 0.5))).value
            assert value == pytest.approx(0.5 if game.to_move is Side.DOCTOR else -0.5)


def test_a_decision_does_not_depend_on_its_company():
    games = [game.copy() for game in positions_of(4) if len(game.legal_actions()) > 1][:40]
    settings, evaluator = network_settings(25), Scripted(0, cells_ahead)
    search = Search(settings, evaluator, width=7)
    for index, game in enumerate(games):
        search.add(index, game, seed=index)
    while len(search):
        for index, decision in search.step():
            alone = decide(games[index], index, settings, evaluator)
            assert (decision.action, decision.value) == (alone.action, alone.value)


@pytest.mark.parametrize("settings", [network_settings(20), self_play_settings(20)])
def test_every_simulation_is_a_new_evaluation(settings):
    search = Search(settings, Scripted())
    search.add(None, start_of(), 0)
    while not (decided := search.step()):
        pass
    assert (search.simulations, search.evaluations) == (20, 21)
    policy = decided[0][1].policy
    assert policy.sum() == pytest.approx(1) and list(np.flatnonzero(policy)) == start_of().legal_actions()


@pytest.mark.parametrize("settings", [network_settings(0), network_settings(20)])
def test_different_seeds_decide_differently(settings):
    assert len({decide(start_of(), seed, settings, Scripted()).action for seed in range(20)}) > 1


def test_a_network_that_cannot_read_the_setup_searches_it_by_finished_setups():
    game = Game(start_of().tiles, start_of().history[:8])
    assert game.stage is Stage.FIRST_TOKEN
    for place in game.legal_actions():
        likes = Scripted(0, lambda states, place=place: np.where(states["tokens"][:, 0] == place, 0.9, -0.5))
        assert decide(game, 0, network_settings(0), likes).action == place


def test_forced_actions_are_played_without_search():
    game = next(game for game in positions_of(0) if len(game.legal_actions()) == 1)
    before = game.ply
    play_forced(game, network_settings(1))
    assert game.ply > before and len(game.legal_actions()) > 1
