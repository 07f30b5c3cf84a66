"""Tests with source files, checkpoints and ONNX files in the forms that users' tools produce."""

import os
import re
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
import torch
from torch import nn

from arena import Arena, ArenaError
from players import load_network
from players.networks.encoding.inputs import INPUTS as ENCODINGS
from players.networks.layout import Layout
from players.networks.validation import conventions
from players.networks.validation.trial_positions import decided_positions
from players.networks.validation.untrained import looks_untrained
from referee.game import states_of
from tests.players.networks.idioms import INPUTS, PLANES, Idiomatic, trained
from tests.players.networks.routes import BATCH, GAMES, as_played, assert_plays, saved
from tests.support import ROOT, reference_module

NO_VALUE = torch.zeros(len(BATCH))
NET = """
from torch import nn
{top}

class Net(nn.Linear):
    def __init__(self):
        super().__init__(809, 61)

    def forward(self, x):
        {inside}
        return super().forward(x) * blocks.SCALE
"""
IMPORTS = {
    "sibling": {"top": "import blocks", "inside": ""},
    "in forward": {"top": "", "inside": "import blocks"},
    "by name": {"top": "import importlib\nblocks = importlib.import_module('blocks')", "inside": ""},
    "package": {"top": "from . import blocks", "inside": ""},
}


def experiment(folder, scale, style):
    (folder := Path(folder, "nets")).mkdir(parents=True, exist_ok=True)
    (folder / "net.py").write_text(NET.format(**IMPORTS[style]))
    (folder / "blocks.py").write_text(f"SCALE = {scale}")
    os.utime(folder / "blocks.py", (0, 0))  # With a fixed mtime, a stale `.pyc` file would look current.
    if style == "package":
        (folder / "__init__.py").touch()
    return f"{folder}/net.py:Net"


@pytest.fixture
def linear():
    torch.save((net := nn.Linear(809, 61)).state_dict(), "weights.pt")
    yield net
    for name in ("blocks", "net", "nets", "nets.net", "nets.blocks"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("style", IMPORTS)
def test_a_class_loads_with_its_own_helpers_and_leaves_the_callers(linear, style, monkeypatch):
    experiment("a", 2, style)
    monkeypatch.syspath_prepend("a" if style == "package" else "a/nets")
    name = "nets.blocks" if style == "package" else "blocks"
    __import__(name.replace("blocks", "net")), __import__(name)
    callers = sys.modules[name]
    registration = Arena().register("weights.pt", class_=experiment("b", 3, style))
    assert_plays(as_played(registration), 3 * linear(BATCH), NO_VALUE)
    assert sys.modules[name] is callers


@pytest.mark.parametrize("style", IMPORTS)
def test_a_helper_that_was_edited_is_read_again(linear, style):
    for scale in (2, 3):
        assert_plays(load_network("weights.pt", class_=experiment("a", scale, style)), scale * linear(BATCH), NO_VALUE)
    assert not {"blocks", "nets"} & sys.modules.keys()


def test_a_class_may_have_a_helper_named_like_one_of_our_packages(linear):
    class_ = experiment("a", 2, "sibling")
    Path("a/nets/players.py").write_text("SCALE = 5")
    Path("a/nets/blocks.py").write_text("from players import SCALE")
    assert_plays(load_network("weights.pt", class_=class_), 5 * linear(BATCH), NO_VALUE)


def test_the_factory_that_a_refusal_shows_works(arena, linear):
    Path("theirs.py").write_text(
        "from torch import nn\n"
        "class Net(nn.Linear):\n"
        "    def __init__(self, game, args):\n"
        "        super().__init__(game.inputs, 61)\n"
    )
    error = arena("register", "weights.pt", "--class", "theirs.py:Net", status=1).error
    lines = re.findall("`([^`]*)`", error)
    assert lines == ["from theirs import Net", "def make():", "    return Net(game, args)"]
    Path("make.py").write_text("\n".join(["class game: inputs = 809", "args = None", *lines]))
    assert "make.py:make" in error
    assert arena("register", "weights.pt", "--class", "make.py:make").out


@pytest.mark.parametrize("name", ["players", "records", "referee"])
@pytest.mark.parametrize("call", [["script.py"], ["-m", "arena", "players"]], ids=["script", "command"])
def test_a_file_that_hides_one_of_our_packages_is_named(name, call):
    Path(f"{name}.py").touch()
    Path("script.py").write_text("from arena import Arena")
    said = subprocess.run(
        [sys.executable, *call], capture_output=True, text=True, env=os.environ | {"PYTHONPATH": str(ROOT)}
    )
    assert said.stderr.endswith(f"{name}.py hides Pathogen Arena's package `{name}`; rename it\n")


AVERAGES = {
    "no buffers": lambda parameters: parameters,
    "nested": lambda parameters: {"decay": torch.tensor(0.99), "shadow": parameters},
    "list": lambda parameters: {"decay": 0.99, "shadow_params": list(parameters.values()), "collected_params": None},
}


@pytest.mark.parametrize("form", AVERAGES)
@pytest.mark.parametrize("is_custom", [True, False], ids=["class", "reference"])
@pytest.mark.parametrize("is_nested", [True, False], ids=["under a key", "at the top"])
def test_an_average_without_buffers_is_noted_and_can_be_chosen(form, is_custom, is_nested):
    net = (trained()[0] if is_custom else reference_module()).eval()
    options = {"class_": Idiomatic, "inputs": INPUTS} if is_custom else {}
    inputs = [PLANES] if is_custom else [torch.from_numpy(part) for part in net.encode(states_of(GAMES))]
    averaged = {name: 0.9 * parameter.detach() for name, parameter in net.named_parameters()}
    torch.save(
        ({"model": net.state_dict()} if is_nested else net.state_dict()) | {"ema": AVERAGES[form](averaged)}, "both.pt"
    )
    usual = load_network("both.pt", **options)
    assert re.match(r"the file holds 2 networks \(.*`ema", usual.notes[0])
    assert_plays(usual, *net(*inputs)[:2])
    net.load_state_dict(averaged, strict=False)
    assert_plays(load_network("both.pt", key="ema", **options), *net(*inputs)[:2])


class Masked(nn.Linear):
    def __init__(self, mask):
        super().__init__(809, 61)
        self.mask = mask

    def is_illegal(self, x):
        return (x[:, :61] > 0) & (torch.arange(61) > 0)

    def forward(self, x):
        return self.mask(super().forward(x), self.is_illegal(x))


@pytest.mark.parametrize(
    "mask",
    [
        lambda logits, illegal: logits.softmax(1).masked_fill(illegal, -1),
        lambda logits, illegal: logits.masked_fill(illegal, -1e9).softmax(1) - illegal.float(),
    ],
)
def test_probabilities_with_a_negative_mark_are_refused_until_they_are_declared(mask):
    net = Masked(mask)
    with pytest.raises(ArenaError, match="policy_form='probabilities'"):
        load_network(net)
    expected = net(BATCH).log().masked_fill(net.is_illegal(BATCH), -1e9)
    assert_plays(load_network(net, policy_form="probabilities"), expected, NO_VALUE)


def untrained(inputs, seed):
    """Pooled and normalised, its value is a random function of a few counts, and often follows the results."""
    torch.manual_seed(seed)
    convolution = nn.Conv2d(ENCODINGS[inputs].shape[0], 8, 1)
    if seed % 2:
        nn.init.kaiming_normal_(convolution.weight)
    layers = (
        convolution,
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(8, 1),
        nn.BatchNorm1d(1),
        nn.Tanh(),
    )
    return nn.Sequential(*layers)


@pytest.mark.parametrize("inputs", ["reference-1", "rules-1", "lookahead-1"])
def test_no_untrained_network_is_thought_to_follow_another_convention(inputs):
    batch, layout, misleading = decided_positions().batch(inputs), Layout("export", inputs=inputs), 0
    for net in (untrained(inputs, seed) for seed in range(500)):
        values = net(batch).detach()[:, 0]
        assert conventions.settle(None, values, "value", {}, conventions.ChanceTest(layout, net.parameters)) is None
        try:
            conventions.settle(None, values, "value", {}, conventions.ChanceTest(layout, list))
        except ArenaError:
            misleading += 1
    assert misleading > 5


@pytest.mark.parametrize("has_norm", [True, False])
def test_a_little_training_shows_in_the_weights(has_norm):
    torch.manual_seed(0)
    net = nn.Sequential(
        nn.Linear(809, 32), nn.BatchNorm1d(32) if has_norm else nn.Identity(), nn.ReLU(), nn.Linear(32, 1)
    )
    assert looks_untrained(net.parameters())
    optimiser, positions = torch.optim.Adam(net.parameters()), decided_positions()
    for _ in range(20):
        optimiser.zero_grad()
        (net(positions.batch("observation"))[:, 0] - torch.from_numpy(positions.results)).square().mean().backward()
        optimiser.step()
    assert not looks_untrained(net.parameters())


@pytest.mark.parametrize("linked", [["net.data"], ["net.data", "net.onnx"]])
def test_onnx_weights_may_be_a_link_into_a_cache(linked):
    net = nn.Linear(809, 61)
    for folder in ("blobs", "snapshot"):
        Path(folder).mkdir()
    onnx.save(onnx.load(saved(net, "onnx")[0]), "snapshot/net.onnx", save_as_external_data=True, location="net.data")
    for number, name in enumerate(linked):
        Path("snapshot", name).rename(f"blobs/{number}")
        Path("snapshot", name).symlink_to(f"../blobs/{number}")
    assert_plays(as_played(Arena().register("snapshot")), net(BATCH), NO_VALUE)


@pytest.mark.parametrize("what", ["opset", "IR version"])
def test_an_onnx_file_that_is_too_new_is_told_so(what):
    model = onnx.load(saved(nn.Linear(809, 61), "onnx")[0])
    if what == "opset":
        model.opset_import[0].version = 99
    else:
        model.ir_version = 30
    onnx.save(model, "new.onnx")
    with pytest.raises(ArenaError, match=rf"the model's {what} \d+ is too new for ONNX Runtime .*upgrade onnxruntime"):
        load_network("new.onnx")
