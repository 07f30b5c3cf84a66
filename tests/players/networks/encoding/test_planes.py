import numpy as np
import pytest

from players.learning.data.samples import SAMPLE, batch_of
from players.networks.encoding import planes
from players.search.search import forced_action
from players.search.settings import network_settings, playout_settings
from referee.rules.geometry import SYMMETRIES
from referee.types import CELLS, Stage
from tests.support import positions_of, turn_endings

WINS = 16


def summary_of(game):
    return planes.encode(game.state())[1][0]


@pytest.mark.parametrize("seeds", [range(12), range(12, 24)])
def test_a_win_in_this_turn_is_shown_exactly(seeds):
    shown = []
    for seed in seeds:
        starts = [game.copy() for game in positions_of(seed) if game.stage is Stage.COMPASS]
        for game in starts[-3:]:
            shown.append(summary_of(game)[WINS])
            assert shown[-1] == any(end.winner is game.to_move for end in turn_endings(game))
    assert set(shown) == {0, 1}


def test_the_planes_turn_with_the_board():
    states = np.concatenate([game.state() for game in positions_of(3) if not game.is_over])
    samples = np.zeros(len(states), SAMPLE)
    samples["state"] = states
    board, summary, _, facts = planes.encode(batch_of(samples, np.zeros(len(states), int)).states)
    for symmetry, image in enumerate(SYMMETRIES):
        turned = planes.encode(batch_of(samples, np.full(len(states), symmetry)).states)
        assert np.array_equal(turned[0].reshape(-1, CELLS, 32)[:, image[:CELLS]], board.reshape(-1, CELLS, 32))
        assert np.array_equal(turned[1], summary) and np.array_equal(turned[3][:, image[CELLS:] - CELLS], facts)


def test_skipping_the_order_of_markers_loses_no_position():
    skipped = 0
    for game in (game for seed in range(12) for game in positions_of(seed)):
        if len(game.legal_actions()) > 1 and (action := forced_action(game, network_settings(1))) is not None:
            skipped += 1
            after = game.copy()
            after.play(action)
            every, kept = ({end.view().markers for end in turn_endings(start)} for start in (game, after))
            assert kept == every
            assert forced_action(game, playout_settings(1)) is None
    assert skipped > 100
