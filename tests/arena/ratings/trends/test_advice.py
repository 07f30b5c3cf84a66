"""The command that `generations` advises for checkpoints that are not rated."""

import pytest

from arena import Arena
from tests.support import import_rows, save_checkpoint


@pytest.mark.parametrize(
    ("wins", "advice"), [(2, "`arena rate --minutes 20` spends"), (100, "`arena rate` rates them")]
)
def test_a_roughly_rated_run_gets_a_time_limit(arena, wins, advice):
    for number in range(3):
        Arena().register(save_checkpoint(f"gen{number}.pt", seed=number), run="mine")
    import_rows(arena, [("gen0", "gen2", wins, wins), ("gen2", "gen0", wins, wins)])
    assert f"1 checkpoint cannot be compared yet; {advice}" in " ".join(arena("generations").out.split())
