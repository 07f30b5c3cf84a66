"""A change that fails here changes how stored entrants play. It needs a new encoding or search version instead."""

from dataclasses import replace

import numpy as np
import pytest

from players.search.search import Search
from players.search.settings import network_settings
from tests import pinned_play
from tests.support import DATA

PINNED = np.load(DATA / "pinned-play.npz")
GAMES = pinned_play.games_in(PINNED)


def test_the_pinned_positions_cover_every_stage():
    assert {int(game.stage) for game in GAMES} == set(range(8))


def test_the_encodings_are_release_1s():
    for name, array in pinned_play.encodings(GAMES).items():
        np.testing.assert_array_equal(array, PINNED[name], err_msg=name)


@pytest.mark.parametrize("reads_setup", [False, True])
@pytest.mark.parametrize("search", pinned_play.SEARCHES)
def test_search_version_1_decides_as_in_release_1(search, reads_setup):
    found, pinned = pinned_play.decisions(GAMES, search, reads_setup), PINNED[f"{search}-{reads_setup}"]
    np.testing.assert_array_equal(found[:, :2], pinned[:, :2])
    np.testing.assert_allclose(found[:, 2:], pinned[:, 2:], atol=1e-5)


@pytest.mark.parametrize("simulations", [0, 1, 2, 20])
def test_skipping_the_last_evaluation_changes_no_action(simulations):
    full, short = (
        Search(replace(network_settings(simulations), action_only=flag), pinned_play.HashEvaluator(False))
        for flag in (False, True)
    )
    for seed, game in enumerate(game for game in GAMES if len(game.legal_actions()) > 1):
        assert short.decide(game, seed).action == full.decide(game, seed).action
    assert short.lookups < full.lookups or not simulations
