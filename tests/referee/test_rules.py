"""Tests of the rules: invariants, symmetries, set-ups, and the error message for each kind of illegal action."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import ndimage

from players.agents.baselines import random_move
from players.learning.data.samples import SAMPLE, batch_of
from referee import ArenaError, Game, IllegalAction, Reason, Side, random_setup
from referee.rules.geometry import SYMMETRIES
from referee.rules.tiles import TILES
from referee.types import Stage
from tests.support import finished_game, positions_of, start_of

seeds = st.integers(0, 10**6)


def has_won(view, side):
    groups, count = ndimage.label(np.reshape([view.owner(cell) is side for cell in range(36)], (6, 6)))
    spans = any(set(grid[0]) & set(grid[-1]) - {0} for grid in (groups, groups.T))
    return count > 0 and (spans or len(view.colonies(side)) == 4)


@settings(max_examples=40)
@given(seeds)
def test_invariants(seed):
    colonies = {side: set() for side in Side}
    for game in positions_of(seed):
        view = game.view()
        assert bool(game.legal_actions()) != game.is_over
        assert max(map(abs, view.markers)) <= 6
        for side in Side:
            assert sorted(view.tiles[cell] for cell, owner in view.characters.items() if owner is side) == [0, 1]
            assert colonies[side] <= set(view.colonies(side))
            colonies[side] = set(view.colonies(side))
            assert len({(cell // 18, cell % 6 // 3) for cell in colonies[side]}) == len(colonies[side])
        if view.stage is Stage.COMPASS:
            assert game.to_move is (Side.PLAGUE if game.turn % 2 else Side.DOCTOR)
            assert not has_won(view, game.to_move.other)
    assert has_won(view, game.winner) if game.winner else game.turn == 99


@settings(max_examples=40)
@given(seeds, st.integers(0, 7))
def test_a_turned_or_mirrored_game_is_the_same_game(seed, symmetry):
    image, original = SYMMETRIES[symmetry], finished_game(seed)
    game, turned = Game(original.tiles), Game([original.tiles[cell] for cell in np.argsort(image)[:36]])
    sample = np.zeros(1, SAMPLE)
    for action in original.history:
        assert turned.legal_actions() == sorted(image[game.legal_actions()])
        sample["state"] = game.state()
        transformed = batch_of(sample, np.array([symmetry])).states
        for field in set(transformed.dtype.names) - {
            "route",
            "marked",
        }:  # These two keep stale data from earlier turns.
            assert (transformed[field] == turned.state()[field]).all(), field
        game.play(action)
        turned.play(image[action])
    assert turned.outcome == original.outcome


def test_the_symmetries_are_eight_different_permutations():
    assert len({tuple(image) for image in SYMMETRIES}) == 8
    assert all(sorted(image) == list(range(61)) for image in SYMMETRIES)


def test_random_setups_are_legal_varied_and_seeded():
    setups, tiles = [random_setup(5, number) for number in range(600)], set()
    for setup in setups:
        game = Game(setup.tiles)
        for action in setup.history:
            game.play(action)
        assert game.turn == 1 and not game.setup_warnings()
        board = np.reshape(list(setup.tiles), (6, 6))
        four = [board[x : x + 3, y : y + 3] for x in (0, 3) for y in (0, 3)]
        assert len({min(np.rot90(t, k).tobytes() for t in (tile, tile.T) for k in range(4)) for tile in four}) == 4
        tiles |= {tile.tobytes() for tile in four}
    assert len(tiles) == len(TILES) == 102
    assert len(set(setups)) == 600
    assert random_setup(5, 3) == setups[3] != random_setup(6, 3)


def test_random_play_is_uniform_over_the_legal_actions():
    game = start_of(1)
    counts = Counter(random_move(game, seed)[0] for seed in range(1000 * len(game.legal_actions())))
    assert sorted(counts) == game.legal_actions()
    assert all(880 < count < 1120 for count in counts.values())


def test_every_rule_is_named_and_a_refusal_changes_nothing():
    rules = set()
    for seed in range(12):
        whole = finished_game(seed)
        game = Game(whole.tiles)
        for played in whole.history:
            before = game.state().tobytes()
            for action in set(range(61)) - set(game.legal_actions()):
                with pytest.raises(IllegalAction) as refusal:
                    game.play(action)
                rules.add(refusal.value.rule)
            assert game.state().tobytes() == before
            game.play(played)
    phrases = ["share a row", "share a column", "share a quadrant", "no marker and no character", "different worlds"]
    phrases += ["no corners", "passing", "opponent's token", "nine inner", "lockdown", "rotation must turn", "no route"]
    phrases += [
        "never leaves its world",
        "nearest cell",
        "cures first",
        "spreads evenly",
        "go on a colony",
        "the trail",
    ]
    assert [phrase for phrase in phrases if not any(phrase in rule for rule in rules)] == []


@pytest.mark.parametrize("action", [-1, 61, 255, 2**70, 1.0, True, "3", None])
def test_what_is_no_action_never_reaches_compiled_code(action):
    with pytest.raises(IllegalAction, match="integer from 0 to 60"):
        start_of().play(action)


@pytest.mark.parametrize("tiles", [b"", bytes(35), [2] * 36, [0.5] * 36, "0" * 36, None, 36, bytes(36)])
def test_bad_tiles(tiles):
    with pytest.raises(ArenaError):
        Game(tiles)


def test_a_history_may_hold_what_play_forbids():
    game = start_of()
    own_place = game.view().tokens[Side.PLAGUE]
    assert Game(game.tiles, game.history + bytes([own_place])).turn == 2
    with pytest.raises(IllegalAction, match="passing"):
        game.play(own_place)
    assert "share a quadrant" in Game(game.tiles, [0, 7]).setup_warnings()[0]
    with pytest.raises(IllegalAction, match="quadrant"):
        Game(game.tiles, [0]).play(7)


def test_the_turn_limit_is_a_draw():
    game = start_of()
    game = Game(game.tiles, game.history + game.history[-1:] * 99)
    assert (game.is_over, game.winner, game.to_move, game.outcome.reason) == (True, None, None, Reason.TURN_LIMIT)
    with pytest.raises(IllegalAction, match="over"):
        game.play(48)


def test_a_copy_is_independent_and_the_setup_has_no_observation():
    game = Game(start_of().tiles)
    game.copy().play(0)
    assert (game.history, game.turn, game.to_move) == (b"", 0, "plague")
    with pytest.raises(ArenaError, match="set-up"):
        game.observation()


def test_a_refused_move_changes_nothing():
    whole = finished_game(0)
    first = whole.turn_lengths[0]
    turn, beyond = whole.history[9 : 9 + first], whole.history[9 + first : 10 + first]
    game = Game(whole.tiles, whole.history[:9])
    before = game.observation().tobytes(), game.history, game.turn_lengths
    for refused in (turn[:2] + b"\x3c", turn + beyond):
        with pytest.raises(IllegalAction):
            game.play_move(refused)
        assert (game.observation().tobytes(), game.history, game.turn_lengths) == before
    game.play_move(turn)
    assert (game.turn, game.turn_lengths) == (2, whole.turn_lengths[:1])


def test_a_game_catches_up_only_with_its_own_future():
    whole, other = finished_game(0), finished_game(1)
    game = Game(whole.tiles, whole.history[:20])
    for tiles, history in ((other.tiles, whole.history), (whole.tiles, other.history), (whole.tiles, b"")):
        assert not game.catch_up(tiles, history) and game.ply == 20
    assert game.catch_up(whole.tiles, whole.history)
    assert (game.outcome, game.turn_lengths) == (whole.outcome, whole.turn_lengths)
