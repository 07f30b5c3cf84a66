"""Tests that randomly assembled networks, however they are registered, match their eval-mode outputs or are
rejected.
"""

import random
from collections import namedtuple
from functools import partial

import pytest
import torch
from torch import nn
from torch.nn import functional

from arena import Arena, ArenaError
from tests.players.networks.routes import BATCH, ROUTES, as_played, assert_plays, saved

pytestmark = pytest.mark.slow

SEEDS = range(16)
CORNERS = torch.isin(torch.arange(61), torch.tensor([36, 40, 56, 60]))
PARTS = {
    "container": ["tuple", "dict", "named tuple"],
    "value": ["value", "wdl"],
    "others": [(), ("ownership",), ("reply",), ("moves_left", "reply", "ownership")],
    "mask": [None, -1e9, -torch.inf],
    "noise": ["buffer", "buffer", "buffer that is not saved", "attribute"],
    "has_extra_state": [False, True],
    "dropout": [None, "layer", "layer", "always on"],
}
WIDTHS = {"policy": 61, "reply": 61, "value": 1, "moves_left": 1, "wdl": 3, "ownership": 36}


def recipe(seed):
    chance = random.Random(seed)
    parts = {part: chance.choice(choices) for part, choices in PARTS.items()}
    heads = ["policy", parts["value"], *parts["others"]]
    return parts | {"heads": chance.sample(heads, len(heads))}


class FromParts(nn.Module):
    def __init__(self, seed):
        super().__init__()
        self.arguments, self.parts, self.scale = [seed], recipe(seed), 1.0
        self.body = nn.Sequential(nn.Linear(809, 8), nn.BatchNorm1d(8), nn.ReLU())
        self.heads = nn.ModuleDict({name: nn.Linear(8, WIDTHS[name]) for name in self.parts["heads"]})
        self.dropout = nn.Dropout(0.3) if self.parts["dropout"] == "layer" else nn.Identity()
        if self.parts["noise"] == "attribute":
            self.noise = torch.randn(8)
        else:
            self.register_buffer("noise", torch.randn(8), persistent=self.parts["noise"] == "buffer")

    def outputs(self, x):
        hidden = self.dropout(self.body(x) * self.scale + self.noise)
        if self.parts["dropout"] == "always on":
            hidden = functional.dropout(hidden, 0.3)
        outputs = {name: head(hidden) for name, head in self.heads.items()}
        if self.parts["mask"]:
            outputs["policy"] = outputs["policy"].masked_fill(CORNERS, self.parts["mask"])
        return {name: output.tanh() if output.shape[1] == 1 else output for name, output in outputs.items()}

    def forward(self, x):
        outputs = self.outputs(x)
        if self.parts["container"] == "named tuple":
            return namedtuple("Outputs", outputs)(**outputs)
        return outputs if self.parts["container"] == "dict" else tuple(outputs.values())


class WithExtraState(FromParts):
    def get_extra_state(self):
        return torch.tensor(self.scale)  # Tracing accepts only tensors as outputs.

    def set_extra_state(self, state):
        self.scale = float(state)


def has_names(container, route):
    """Tracing turns a named tuple into a plain one."""
    return container == "dict" or (container == "named tuple" and route != "torchscript")


def test_the_seeds_use_every_part():
    assert {part: {recipe(seed)[part] for seed in SEEDS} for part in PARTS} == {
        part: set(choices) for part, choices in PARTS.items()
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_it_plays_as_it_is_or_is_refused(seed):
    parts = recipe(seed)
    torch.manual_seed(100 + seed)
    module = (WithExtraState if parts["has_extra_state"] else FromParts)(seed)
    module.scale = 0.25 if parts["has_extra_state"] else 1.0
    module(BATCH)  # Give the batch norm running statistics.
    outputs = module.eval().outputs(BATCH)
    values = outputs["value"] if "value" in outputs else outputs["wdl"].softmax(1) @ torch.tensor([1.0, 0, -1])
    module.train()
    for route in ROUTES:
        if route == "export" and parts["container"] == "named tuple":
            continue  # Torch cannot save an output container whose class is not registered with it.
        model, keywords = saved(module, route)
        is_ambiguous = "reply" in parts["others"] and not has_names(parts["container"], route)
        choices = {"policy": parts["heads"].index("policy"), "value": parts["heads"].index(parts["value"])}
        register = partial(Arena().register, model, **keywords, **(choices if is_ambiguous else {}))
        if parts["dropout"] == "always on":
            with pytest.raises(ArenaError, match="from call to call"):
                register()
        elif route == "class" and parts["noise"] != "buffer":
            with pytest.raises(ArenaError, match="draws `noise`"):
                register()
        else:
            assert_plays(as_played(register()), outputs["policy"], values)
            if is_ambiguous:
                with pytest.raises(ArenaError, match="could be the policy"):
                    register(policy=None)
