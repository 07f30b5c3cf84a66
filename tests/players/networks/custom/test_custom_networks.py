"""Tests of each way to register a custom network, and of the errors for common mistakes."""

import copy
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from arena import Arena, ArenaError
from players import load_network
from tests.players.networks.routes import BATCH, GAMES
from tests.support import ARENA

pytestmark = pytest.mark.slow

SOURCE = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, width=8):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(809, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.3))
        self.policy, self.value = nn.Linear(width, 61), nn.Linear(width, 1)

    def forward(self, x):
        hidden = self.body(x)
        return {"value": self.value(hidden).tanh(), "policy": self.policy(hidden)}
"""
DYNAMIC = ({0: torch.export.Dim("n")},)


@pytest.fixture
def net(monkeypatch):
    Path("mynet.py").write_text(SOURCE)
    monkeypatch.delitem(sys.modules, "mynet", raising=False)
    with monkeypatch.context() as patch:
        patch.syspath_prepend(".")
        import mynet
    torch.manual_seed(0)
    module = mynet.Net(12)
    module(BATCH)  # Give the batch norm running statistics, and leave it in training mode.
    yield module
    sys.modules.pop("mynet", None)


class Shaped(nn.Module):
    def __init__(self, finish):
        super().__init__()
        self.linear, self.finish = nn.Linear(809, 62), finish

    def forward(self, x):
        out = self.linear(x)
        return self.finish(out[:, :61], out[:, 61:].tanh())


def stored(name, trust=True):
    return load_network(Arena().export("out", model=name).file, trust)


def assert_same_outputs(network, module):
    with torch.no_grad():
        wanted = copy.deepcopy(module).eval()(BATCH)
    logits, values = network.evaluate(GAMES)
    assert np.abs(logits - wanted["policy"].numpy()).max() < 1e-4
    assert np.abs(values - wanted["value"].numpy()[:, 0]).max() < 1e-4


def save_onnx(module, path, **options):
    axes = {"input_names": ["x"], "dynamic_axes": {"x": {0: "n"}}, "output_names": ["value", "policy"]}
    torch.onnx.export(copy.deepcopy(module).eval(), (BATCH,), path, dynamo=False, **axes | options)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("route", ["class", "file", "nested", "module", "live", "onnx"])
def test_each_route_gives_the_networks_own_outputs(arena, net, route):
    torch.save(net.state_dict(), "weights.pt")
    torch.save({"epoch": 3, "model": nn.DataParallel(net).state_dict(), "ema": type(net)(12).state_dict()}, "nested.pt")
    torch.save(net, "module.pt")
    flags = ("--class-args", '{"width": 12}', "--name", "own")
    if route == "live":
        before, state = copy.deepcopy(net.state_dict()), torch.random.get_rng_state()
        Arena().register(net, name="own")
        assert net.training and all(weight.requires_grad for weight in net.parameters())
        assert all(before[name].equal(tensor) for name, tensor in net.state_dict().items())
        assert state.equal(torch.random.get_rng_state())
        assert_same_outputs(load_network(net), net)
    elif route == "onnx":
        save_onnx(net, "net.onnx")
        arena("register", "net.onnx", "--name", "own")
    elif route == "module":
        assert "--trust" in arena("register", "module.pt", status=1).error
        arena("register", "module.pt", "--trust", "--name", "own")
    else:
        source = f"{Path('mynet.py').resolve()}:Net" if route == "file" else "mynet:Net"
        arena("register", "nested.pt" if route == "nested" else "weights.pt", "--class", source, *flags)
    assert_same_outputs(stored("own", trust=route != "onnx"), net)


def test_it_is_one_model_by_any_route_and_plays_without_its_source(arena, net):
    torch.save(net.state_dict(), "weights.pt")
    first = Arena().register(net, sims=2)
    Path("mynet.py").write_text("# moved down a line\n" + SOURCE)
    command = [ARENA, "register", "weights.pt", "--class", "mynet:Net", "--class-args", "[12]", "--sims", "2"]
    said = subprocess.run(command, capture_output=True, text=True, check=True)
    assert said.stdout.startswith(f"Already registered as {first.name}") and said.stderr == ""
    assert Arena("friend.db").register(Arena().export("out", model="Net").file, trust=True).sha256 == first.sha256
    Path("mynet.py").unlink()
    arena("tournament", "Net", "random", "--pairs", 1, "--workers", 1)
    assert arena("verify", "--replay", 2, "--workers", 1, "--json").json == {
        "checked": 2,
        "replayed": 2,
        "problems": [],
        "inconclusive": [],
    }


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "--class MODULE:NAME"),
        ("--class mynet:Net", "the class needs [8, 809]; check --class and --class-args"),
        ("--class mynet:Other", "has no 'Other'"),
        ("--class absent:Net", "absent cannot be imported"),
        ("--class mynet:Net --class-args [1,2,3]", "cannot be built"),
        ("--class torch.nn:Linear --class-args [809,61]", "holds several networks"),
        ("--class torch.nn:Linear --class-args [809,61] --key policy", "shape"),
    ],
)
def test_a_wrong_class_is_explained(arena, net, flags, words):
    torch.save(net.state_dict(), "weights.pt")
    assert words in arena("register", "weights.pt", *flags.split(), status=1).error


def test_a_layer_that_the_class_lacks_is_not_dropped(arena, net):
    torch.save(net.state_dict() | {"gate.weight": torch.ones(3, 3)}, "weights.pt")
    said = arena("register", "weights.pt", "--class", "mynet:Net", "--class-args", "[12]", status=1)
    assert "`gate.weight`, which Net lacks" in said.error


@pytest.mark.parametrize(
    ("finish", "words"),
    [
        (lambda p, v: (p.softmax(1), v), "probabilities, where logits are expected"),
        (lambda p, v: (p, 50 * v), "must lie between −1 and 1"),
        (lambda p, v: (p.view(1, 61), v), "batch size is fixed at 1"),
        (lambda p, v: (p[:, :60], v), r"returns \[16, 60\] and \[16, 1\]"),
        (lambda p, v: (p, v, v), "could be the value"),
        (lambda p, v: (nn.functional.dropout(p, 0.1), v), "dropout"),
        (lambda p, v: (p - p.mean(0), v), "depends on the rest of the batch"),
        (lambda p, v: (p / 0, v), "NaN or infinity"),
    ],
)
def test_the_usual_mistakes_are_caught(finish, words):
    with pytest.raises(ArenaError, match=words):
        Arena().register(Shaped(finish))
    assert Arena().players() == []


def test_mistakes_in_an_export_are_caught(arena, net):
    torch.export.save(torch.export.export(net, (BATCH,), dynamic_shapes=DYNAMIC), "training.pt2")
    torch.export.save(torch.export.export(net.eval(), (BATCH[:16],)), "fixed.pt2")
    assert "model.eval()" in arena("register", "training.pt2", "--trust", status=1).error
    assert "batch size is fixed at 16" in arena("register", "fixed.pt2", "--trust", status=1).error


@pytest.mark.parametrize(
    ("finish", "has"),
    [(lambda p, v: p, (1, 0)), (lambda p, v: v[:, 0], (0, 1)), (lambda p, v: [v, p.log_softmax(1)], (1, 1))],
)
def test_a_policy_a_value_or_both(finish, has):
    assert tuple(part.any() for part in load_network(Shaped(finish)).evaluate(GAMES)) == has


def test_starter_loads_by_name():
    assert load_network("starter").evaluate(GAMES)[1].std() > 0.05


@pytest.mark.filterwarnings("ignore")
def test_onnx_takes_weights_from_its_own_folder_only(arena, net):
    save_onnx(net, "fixed.onnx", dynamic_axes=None)
    assert "batch size is fixed at 40" in arena("register", "fixed.onnx", status=1).error
    save_onnx(net, "net.onnx")
    Path("a").mkdir()
    onnx.save(onnx.load("net.onnx"), "a/net.onnx", save_as_external_data=True, location="net.data")
    arena("register", "a/net.onnx", "--name", "own")
    outside = Path("a/net.data").rename("net.data").resolve()
    assert_same_outputs(stored("own"), net)
    for location in ("../net.data", str(outside)):
        model = onnx.load("a/net.onnx", load_external_data=False)
        for entry in (entry for tensor in model.graph.initializer for entry in tensor.external_data):
            entry.value = location if entry.key == "location" else entry.value
        Path("a/other.onnx").write_bytes(model.SerializeToString())
        assert "outside its own folder" in arena("register", "a/other.onnx", status=1).error


def test_the_whole_loop_runs_on_a_class_and_goes_on_from_its_export(arena, net):
    tiny = ("--games", 4, "--sims", 2, "--batch-size", 32, "--pairs", 0, "--workers", 1)
    arena("selfplay", "mcts-10", "--games", 2, "--out", "data.npz")
    arena("train", "--class", "mynet:Net", "--data", "data.npz", "--generations", 1, *tiny)
    arena("train", "--generations", 2, "--no-teacher", *tiny)
    assert "--class" in arena("train", "--init", "net-1", "--name", "next", status=2).error
    arena("train", "--init", "net-1", "--class", "mynet:Net", "--name", "next", "--generations", 1, *tiny)
    players = arena("players", "--json").json
    assert [(p["name"], p["parent"]) for p in players] == [("net-0", None), ("net-1", "net-0"), ("next-2", "net-1")]
    assert len({p["sha256"] for p in players}) == 3
