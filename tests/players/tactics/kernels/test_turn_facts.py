import hashlib

import numpy as np
import pytest

from players import solve
from players.learning.data.samples import SAMPLE, batch_of
from players.networks.encoding import guided
from players.tactics.kernels import turn_facts as facts
from players.tactics.kernels.routes import ROUTE_TABLE, _fill_first_table
from players.tactics.kernels.state import search_states
from referee.rules.geometry import BOARD, SYMMETRIES
from referee.rules.route_table import MAX_TABLE_ROUTES, PATHS, PATHS_SHAPE
from referee.rules.state import STATE, empty_state
from referee.types import Stage
from tests import pinned_play
from tests.support import DATA, positions_of, turn_endings


def states_of(games):
    return np.frombuffer(bytearray().join(game.state().tobytes() for game in games), STATE)


@pytest.mark.parametrize("seed", range(8))
def test_wins_and_losses_at_once_are_those_of_the_rules(seed):
    """Check every stage of a game's last turns, including positions just after a marker has made a colony."""
    games = [game.copy() for game in positions_of(seed)][-25:-1]
    for game, actions, _, position in zip(games, *facts.turn_facts(states_of(games)), strict=True):
        assert position[facts.WINS] == any(end.winner is game.to_move for end in turn_endings(game))
        if len(game.legal_actions()) > 1:
            assert actions[game.legal_actions()].any(1).all()
        for action in game.legal_actions() if game.stage is Stage.MARKER else ():
            after = game.copy()
            after.play(action)
            ends = [after] if after.move_ends_since(game.turn) else turn_endings(after)
            assert actions[action, facts.LOSES] == all(not end.is_over and bool(solve(end, 1)) for end in ends)


def test_the_scores_turn_with_the_board():
    samples = np.zeros(len(states := states_of(game for game in positions_of(3) if not game.is_over)), SAMPLE)
    samples["state"] = states
    actions, _, position = facts.turn_facts(states)
    for symmetry, image in enumerate(SYMMETRIES):
        turned = facts.turn_facts(batch_of(samples, np.full(len(states), symmetry)).states)
        assert np.array_equal(turned.position, position)
        assert np.array_equal(turned.actions[:, image], actions)


def test_the_facts_do_not_depend_on_which_tables_are_kept():
    states = states_of(next(positions_of(number)) for number in range(600))
    first, again = facts.turn_facts(states), facts.turn_facts(states[::-1])
    assert all(np.array_equal(a, b[::-1]) for a, b in zip(first, again, strict=True))


def test_a_table_has_room_for_the_tiles_with_the_most_routes():
    roomy = np.zeros(3, ROUTE_TABLE)
    states = search_states(empty_state())
    states["worlds"] = 0, BOARD
    _fill_first_table(states, np.empty(PATHS_SHAPE, PATHS), roomy)
    assert roomy["first"][0].max() == MAX_TABLE_ROUTES


def test_planes_2_is_as_released():
    inputs = guided.encode(states_of(pinned_play.games_in(np.load(DATA / "pinned-play.npz"))))
    rounded = (np.round(part * 997).astype(np.int32).tobytes() for part in inputs)
    assert hashlib.sha256(b"".join(rounded)).hexdigest()[:16] == "96f01803c47acf85"
