"""`train --class`: its inputs, its recipe, and the warning of a dead value head."""

import io
import logging

import pytest
import torch
from torch import nn

from arena import Arena, ArenaError, Notice, UsageError
from arena.bench.custom_network import PlainResNet
from players.learning.auxiliary import with_auxiliary_head
from players.learning.muon import suits_muon
from players.networks.custom.module import CustomNetwork
from players.networks.layout import Layout
from records.db import runs
from records.db.database import open_store

pytestmark = pytest.mark.slow

TINY = {"games": 3, "sims": 2, "batch_size": 32, "pairs": 0, "workers": 1, "seed": 1}


class Net(nn.Module):
    """Its policy head is as wide as its tower. A `bias` far below 0 turns the value head's ReLU off for good."""

    def __init__(self, planes=28, bias=1.0):
        super().__init__()
        self.tower = nn.Sequential(nn.Conv2d(planes, 16, 3, padding=1), nn.ReLU(inplace=True))
        self.value = nn.Sequential(nn.Conv2d(16, 1, 1), nn.ReLU(), nn.Flatten(), nn.Linear(36, 1), nn.Tanh())
        self.policy = nn.Sequential(nn.Conv2d(16, 16, 1), nn.ReLU(), nn.Flatten(), nn.Linear(16 * 36, 61))
        nn.init.constant_(self.value[0].bias, bias)

    def forward(self, planes):
        features = self.tower(planes)
        return self.policy(features), self.value(features)


def checkpoint_path(name="net"):
    with open_store(Arena().path) as store:
        return runs.checkpoint_path(store, name)


def test_a_run_keeps_its_inputs():
    arena, chosen = Arena(), {"class_": Net, "class_args": [64]}
    with pytest.raises(ArenaError, match="give inputs='lookahead-1'"):
        arena.train(generations=1, **chosen, **TINY)
    arena.train(generations=1, inputs="lookahead-1", **chosen, **TINY)
    with pytest.raises(ArenaError, match="was started with inputs='lookahead-1'"):
        arena.train(generations=2, inputs="rules-1", **TINY)
    arena.train(generations=2, **chosen, **TINY)
    arena.train(generations=1, name="next", init="net-1", **chosen, **TINY)
    assert arena.match("net-1", "next-2", pairs=1, workers=1).played == 2
    with pytest.raises(UsageError, match=r"inputs.* requires .*class"):
        arena.train(name="other", inputs="rules-1")


@pytest.mark.parametrize(
    ("module", "inputs", "layer"),
    [
        (Net(), "rules-1", "tower"),
        (PlainResNet(1, 16), "observation", "tower"),
        (nn.Linear(809, 61), "observation", None),
    ],
)
def test_the_auxiliary_head_reads_the_last_feature_map_that_both_heads_do(module, inputs, layer):
    network = with_auxiliary_head(CustomNetwork(module, Layout("export", inputs=inputs)))
    assert getattr(network, "_layer", None) == layer
    assert not any(part._forward_hooks for part in module.modules())


def test_the_auxiliary_head_trains_but_is_no_part_of_a_generation():
    Arena().train(generations=1, class_=Net, inputs="rules-1", **TINY)
    assert "facts.weight" in torch.load(checkpoint_path(), weights_only=True)["learner"]["tower"]
    assert Arena().runs()[0].parameters == sum(weight.numel() for weight in Net().parameters())


def test_a_class_run_of_release_2_goes_on_by_its_own_method(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("arena.training.start.NEW_CLASS_SETTINGS", {"optimiser": "adamw", "learning_rate": 0.002})
        Arena().train(generations=1, class_=PlainResNet, class_args=[1, 16], **TINY)
    with open_store(Arena().path) as store:
        run, added_since = runs.find(store, "net"), ("inputs", "auxiliary_head")
        runs.save(store, "net", {key: value for key, value in run.settings.items() if key not in added_since}, 1)
    assert Arena().train(generations=2, **TINY).added == 1
    learner = torch.load(io.BytesIO(checkpoint_path().read_bytes()), weights_only=True)["learner"]
    assert "facts.weight" not in learner["tower"] and not learner["muon"]["state"]


def test_muon_leaves_large_linear_layers_to_adamw():
    shapes = [(512, 512, 3, 3), (256, 809), (512, 809), (1, 64), (64,)]
    assert [suits_muon(torch.empty(shape, device="meta")) for shape in shapes] == [True, True, False, False, False]


@pytest.mark.parametrize(("bias", "warnings"), [(-1000.0, 1), (1.0, 0)])
def test_a_run_says_once_that_its_value_head_is_dead(bias, warnings):
    events = []
    Arena(on_event=events.append).train(
        generations=1, class_=Net, class_args=[28, bias], inputs="rules-1", **TINY | {"games": 60}
    )
    said = [event for event in events if isinstance(event, Notice) and "value head is dead" in event.text]
    assert [event.level for event in said] == [logging.WARNING] * warnings
