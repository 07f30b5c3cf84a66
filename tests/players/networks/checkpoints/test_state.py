"""Tests that a custom network's state is fully restored from its checkpoint, or else the checkpoint is rejected."""

import argparse

import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn

from arena import ArenaError
from players import load_network
from players.networks.custom.classes import NetworkClass
from tests.players.networks.routes import BATCH, ROUTES, as_played, assert_plays, register
from tests.support import reference_module

SOURCE = """
import numpy as np
import torch
from torch import nn

class Shuffled(nn.Module):
    def __init__(self, act="ReLU"):
        super().__init__()
        self.linear, self.act, self.order, self.scale = nn.Linear(809, 61), getattr(nn, act)(), torch.randperm(809), 1
        self.register_buffer("shift", torch.randn(61), persistent=False)

    def forward(self, x):
        return self.act(self.linear(x[:, self.order])) * self.scale + self.shift
"""
NO_VALUES = torch.zeros(len(BATCH))


class Scaled(nn.Linear):
    def __init__(self):
        super().__init__(809, 61)
        self.state = {"scale": 1.0, "shifts": [torch.zeros(61)]}

    def get_extra_state(self):
        return self.state

    def set_extra_state(self, state):
        self.state = state

    def forward(self, x):
        return super().forward(x) * self.state["scale"] + self.state["shifts"][0]


class WithEmptyParameter(nn.Linear):
    def __init__(self):
        super().__init__(809, 61)
        self.where = nn.Parameter(torch.empty(0))

    def forward(self, x):
        return super().forward(x.to(self.where.device))


def wrapped():
    return nn.Sequential(Scaled())


@pytest.mark.parametrize("legacy", [False, True])
def test_extra_state_is_loaded(legacy):
    net = wrapped()
    net[0].state = {"scale": 0.2, "shifts": [torch.randn(61)]}
    checkpoint = {"model": nn.DataParallel(net).state_dict(), "ema": wrapped().state_dict()}
    torch.save(checkpoint, "a.pt", _use_new_zipfile_serialization=not legacy)
    assert_plays(load_network("a.pt", class_=wrapped), net(BATCH), NO_VALUES)


def test_extra_state_that_cannot_be_loaded_is_refused():
    net = Scaled()
    torch.save({"weight": net.weight, "bias": net.bias}, "without.pt")
    with pytest.raises(ArenaError, match="needs `_extra_state`, which the file lacks"):
        load_network("without.pt", class_=Scaled)
    net.state = argparse.Namespace(scale=2)
    torch.save(net.state_dict(), "object.pt")
    with pytest.raises(ArenaError, match=r"holds an object of `argparse\.Namespace`"):
        load_network("object.pt", class_=Scaled)
    with pytest.raises(ArenaError, match="has no `set_extra_state`"):
        load_network("object.pt", class_=nn.Linear, class_args=[809, 61])
    torch.save(reference_module().state_dict() | {"_extra_state": {"scale": 2}}, "reference.pt")
    with pytest.raises(ArenaError, match="`_extra_state` is extra state"):
        load_network("reference.pt")


@pytest.fixture
def shuffled(tmp_path, monkeypatch):
    (tmp_path / "shuffled_net.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    from shuffled_net import Shuffled

    return Shuffled


def test_tensors_that_a_state_dict_lacks_are_named(shuffled):
    torch.save(shuffled().state_dict(), "a.pt")
    with pytest.raises(ArenaError, match="draws `order`, `shift` at random each time"):
        load_network("a.pt", class_=shuffled)


def test_a_whole_saved_module_gives_its_attributes(shuffled):
    net = shuffled()
    net.scale = 3
    torch.save(nn.DataParallel(net), "a.pt")
    assert_plays(load_network("a.pt", class_=shuffled), net(BATCH), NO_VALUES)
    with pytest.raises(ArenaError, match="`act` is a `ReLU` in the file, but a `GELU` in the class"):
        load_network("a.pt", class_=shuffled, class_args=["GELU"])


class Swish(nn.Module):
    def forward(self, x):
        return x * x.sigmoid()


class Configured(nn.Linear):
    def __init__(self):
        super().__init__(809, 61)
        self.layer, self.function, self.scale = nn.ReLU(), nn.functional.relu, np.float64(1)
        self.unused, self.device = argparse.Namespace(rate=1), torch.device("cpu")

    def forward(self, x):
        return self.function(self.layer(super().forward(x.to(self.device)))) * float(self.scale) - 1


@pytest.mark.parametrize(
    ("name", "value"), [("layer", Swish()), ("function", nn.functional.gelu), ("scale", np.float64(3))]
)
def test_a_whole_module_is_refused_if_forward_uses_something_that_the_class_has_otherwise(name, value):
    setattr(net := Configured(), name, value)
    torch.save(net, "a.pt")
    with pytest.raises(ArenaError, match=f"`{name}`"):
        load_network("a.pt", class_=Configured)


def test_a_whole_module_may_differ_in_its_device_and_in_what_forward_does_not_use():
    expected = (net := Configured())(BATCH)
    net.unused.rate, net.device = 2, torch.device("cuda")
    torch.save(net, "a.pt")
    assert_plays(load_network("a.pt", class_=Configured), expected, NO_VALUES)


@pytest.mark.parametrize(("name", "shape"), [("temperature", []), ("input_scaler.mean", [809]), ("random_map", [9])])
def test_a_tensor_that_the_class_lacks_is_never_dropped(name, shape):
    torch.save(nn.Linear(809, 61).state_dict() | {name: torch.ones(shape)}, "a.pt")
    with pytest.raises(ArenaError, match=f"the file has `{name}`, which Linear lacks"):
        load_network("a.pt", class_=nn.Linear, class_args=[809, 61])


def test_each_class_gets_the_modules_of_its_own_folder(tmp_path):
    for width in (3, 5):
        (folder := tmp_path / str(width)).mkdir()
        (folder / "twin_sizes.py").write_text(f"WIDTH = {width}")
        (folder / "net.py").write_text("import torch, twin_sizes\nNet = lambda: torch.nn.Linear(1, twin_sizes.WIDTH)")
        assert NetworkClass.of(f"{folder}/net.py:Net").build().out_features == width


def test_a_draw_that_does_not_reach_the_outputs_is_harmless():
    def with_unused_draw():
        layer = nn.Linear(809, 61)
        layer.example = np.random.default_rng().random(3)
        return layer

    torch.save((net := with_unused_draw()).state_dict(), "a.pt")
    assert_plays(load_network("a.pt", class_=with_unused_draw), net(BATCH), NO_VALUES)


@pytest.mark.parametrize("route", ROUTES)
def test_a_parameter_with_no_elements_loads(route):
    net = WithEmptyParameter()
    assert_plays(as_played(register(net, route)), net(BATCH), NO_VALUES)


def test_a_parameter_with_no_elements_loads_from_safetensors():
    safetensors.torch.save_file((net := WithEmptyParameter()).state_dict(), "a.safetensors")
    assert_plays(load_network("a.safetensors", class_=WithEmptyParameter), net(BATCH), NO_VALUES)
