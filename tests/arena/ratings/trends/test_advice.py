"""The command that `generations` advises for checkpoints that are not rated."""

import pytest

from arena import Arena
from tests.instant_games import by_strength, instant_games
from tests.support import save_checkpoint


@pytest.mark.parametrize(("pairs", "advice"), [(4, "`arena rate --minutes 20`"), (400, "`arena rate` rates them")])
def test_a_roughly_rated_run_gets_a_time_limit(arena, pairs, advice):
    for number in range(3):
        Arena().register(save_checkpoint(f"gen{number}.pt", seed=number), run="mine")
    with instant_games(by_strength(lambda _name: 0)):
        Arena().match("gen0", "gen2", pairs=pairs, seed=1)
    assert f"1 checkpoint cannot be compared yet; {advice}" in " ".join(arena("generations").out.split())
