"""Modules that are passed to `match` and `selfplay` in place of a name."""

from pathlib import Path

import pytest
import torch
from torch import nn

from arena import Arena, ArenaError, UsageError
from tests.instant_games import instant_games
from tests.support import query, reference_module, save_checkpoint


class PlaneNet(nn.Module):
    """It takes `reference-1`, and has two outputs that could be the value."""

    def __init__(self, seed):
        super().__init__()
        torch.manual_seed(seed)
        self.linear = nn.Linear(7 * 7 * 24, 63)

    def forward(self, planes):
        outputs = self.linear(planes.flatten(1))
        return outputs[:, :61], outputs[:, 61].tanh(), outputs[:, 62].tanh()


class TwoHeads(PlaneNet):
    def forward(self, planes):
        return super().forward(planes)[:2]


UNUSUAL = {"inputs": "reference-1", "policy": 0, "value": 1, "value_for": "doctor"}


def settings_of(name):
    columns = "layout, sims, tuning FROM entrants JOIN models ON sha256 = model"
    return query(f"SELECT {columns} WHERE name = ?", name)


def test_match_takes_a_live_module_and_gives_it_the_champions_search():
    with Arena() as arena:
        arena.register(save_checkpoint("champion.pt", 1), name="champion", sims=3, exploration=2.5)
        candidate, _ = arena.match(reference_module(2), "champion", pairs=1).sides
        assert settings_of(candidate) == settings_of("champion")
        assert arena.match(reference_module(1), "champion").verdict == "not-better"
        with pytest.raises(UsageError, match="register the module first"):
            arena.match(reference_module(3), "champion", dry_run=True)
        with pytest.raises(UsageError, match=r"name or a torch\.nn\.Module, not 3"):
            arena.match(3, "champion")


def test_a_module_is_read_like_the_latest_registered_one_of_its_class():
    Arena().register(PlaneNet(0), name="champion", **UNUSUAL)
    with instant_games():
        for seed, opponent in enumerate(("champion", "random"), 1):
            candidate, _ = Arena().match(PlaneNet(seed), opponent, pairs=1).sides
            assert candidate != "champion"
            assert settings_of(candidate) == settings_of("champion")
    live = Arena().selfplay(PlaneNet(0), games=2, sims=3, seed=1)
    assert live.to_dict() == Arena().selfplay("champion", games=2, sims=3, seed=1).to_dict()


def test_a_module_of_an_unknown_class_is_not_guessed_to_share_its_opponents_conventions_or_not():
    Arena().register(save_checkpoint("champion.pt"), name="champion", value_for="doctor")
    with pytest.raises(ArenaError, match=r"'champion' has its value for Doctor.*call register\(\)"):
        Arena().match(reference_module(2), "champion")
    assert query("SELECT name FROM entrants") == [("champion",)]


def test_an_option_that_match_lacks_is_said_to_belong_to_register():
    with pytest.raises(ArenaError, match=r"give inputs='reference-1'.*call register\(\)"):
        Arena().match(TwoHeads(0), "random")


@pytest.mark.parametrize(("make", "inputs"), [(reference_module, None), (TwoHeads, "reference-1")])
def test_selfplay_of_a_live_module_equals_that_of_its_entrant_and_stores_nothing(make, inputs):
    options = {"games": 2, "sims": 3, "seed": 1, "inputs": "reference-1"}
    live = Arena().selfplay(make(1), **options)
    assert not Path("arena.db").exists()
    Arena().register(make(1), name="net", inputs=inputs)
    assert live.to_dict() == Arena().selfplay("net", **options).to_dict()
