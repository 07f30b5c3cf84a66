"""What the guide for people with their own AlphaZero framework gives them."""

import copy
import random
import runpy
import shlex
import sys

import pytest

from arena import Arena
from players import load_network, random_opening
from referee import Game, Side, random_setup
from tests.support import ROOT

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "docs/own_framework.py"


def positions(seed):
    chance, game = random.Random(seed), Game(random_setup(seed).tiles)
    while not game.is_over:
        yield game.copy()
        game.play(chance.choice(game.legal_actions()))
    yield game


def test_games_are_equal_if_their_tiles_and_history_are():
    *_, earlier, game = positions(0)
    assert game == Game(game.tiles, game.history) == copy.deepcopy(game)
    assert game != earlier and game != game.history
    with pytest.raises(TypeError):
        hash(game)


def test_a_copy_is_played_on_alone():
    game = Game((setup := random_setup(0)).tiles, setup.history)
    child = game.copy()
    child.play(child.legal_actions()[0])
    assert game == Game(setup.tiles, setup.history) != child


def test_no_two_positions_of_different_games_or_plies_share_a_key():
    games = [game for seed in range(10) for game in positions(seed)]
    assert len({game.key() for game in games}) == len(games)


def turn_ends(game, turn):
    for action in game.legal_actions():
        child = game.copy()
        child.play(action)
        yield from [child] if child.turn != turn or child.is_over else turn_ends(child, turn)


def test_turns_that_transpose_share_a_key():
    game = Game((setup := random_setup(3)).tiles, setup.history)
    ends = list(turn_ends(game, game.turn))
    by_key = {end.key(): end for end in ends}
    assert len(by_key) == len({end.observation().tobytes() for end in ends}) < len(ends)
    assert all(end.legal_actions() == by_key[end.key()].legal_actions() for end in ends)


def test_an_opening_depends_on_its_seed_and_number_alone():
    openings = [random_opening(seed, number) for seed in (-1, 0, 2**70) for number in (0, 1)]
    assert len(set(openings)) == 6 and openings[2] == random_opening(0)


def test_openings_are_balanced_where_set_ups_are_not():
    network = load_network("starter")

    def plagues_chance(start):
        games = [Game(each.tiles, each.history) for each in map(start, range(200))]
        values = network.evaluate(games)[1] * [1 if game.to_move is Side.PLAGUE else -1 for game in games]
        return (1 + values.mean()) / 2

    assert abs(plagues_chance(random_opening) - 0.5) < 0.1 < plagues_chance(random_setup) - 0.5


def test_the_adapter_plays_a_game_to_its_end():
    game = runpy.run_path(str(EXAMPLE))["PathogenAdapter"]()
    state = game.initial_state(0)
    while game.result(state, Side.DOCTOR) is None:
        state = game.next_state(state, game.legal_actions(state)[0])
    assert game.result(state, Side.DOCTOR) == -game.result(state, Side.PLAGUE)


def test_the_guides_match_finds_a_search_that_negates_after_every_action(tmp_path):
    faulty = tmp_path / "faulty.py"
    faulty.write_text(EXAMPLE.read_text().replace("return value if self.game.player(child) is player else", "return"))
    scores = []
    for file in (EXAMPLE, faulty):
        Arena().register(command=shlex.join([sys.executable, str(file), "starter"]), name=file.stem)
        scores.append(Arena().match(file.stem, "starter@20", pairs=30, seed=0).score)
    assert scores[1] < 0.25 < scores[0]
