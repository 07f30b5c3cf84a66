"""Tests that the CPU kernels agree with plain PyTorch."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from arena import ArenaError
from arena.bench.custom_network import PlainResNet
from players.agents.builtins import STARTER_WEIGHTS
from players.networks.backends import arithmetic
from players.networks.backends.cpu import layers
from players.networks.backends.cpu.layers import Affine, Convolution, Linear, padded
from players.networks.custom import exported_model as programs
from players.networks.layout import Layout
from players.networks.model import Model, new_tower
from players.networks.network import Network
from players.networks.reading import parse_model
from players.networks.validation.checks import checked
from tests.players.networks.routes import BATCH, GAMES, assert_plays
from tests.support import PATIENCE

STATES = np.concatenate([game.state() for game in GAMES])


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("side", [6, 7])
@pytest.mark.parametrize(("inputs", "outputs", "count"), [(1, 1, 1), (24, 108, 13), (43, 16, 70), (130, 17, 5)])
def test_a_convolution_is_torchs(side, inputs, outputs, count):
    layer = Affine(normal(outputs, inputs, 3, 3) / (9 * inputs) ** 0.5, normal(outputs))
    x, skip = normal(count, side, side, inputs), normal(count, side, side, outputs)
    plain = functional.conv2d(torch.from_numpy(x).permute(0, 3, 1, 2), *map(torch.from_numpy, layer), padding=1)
    expected = padded(plain.permute(0, 2, 3, 1).numpy())
    assert np.abs(Convolution(layer, side, relu=False)(padded(x)) - expected).max() < 1e-4
    fused = Convolution(layer, side, relu=True)(padded(x), padded(skip))
    assert np.abs(fused - np.maximum(expected + padded(skip), 0)).max() < 1e-4


@pytest.fixture
def in_16_bits(monkeypatch):
    """Use the 16-bit kernels for bf16 on any CPU, also where they would not be faster."""
    monkeypatch.setattr(layers, "uses_16_bits", lambda precision, _channels: precision == "bf16")


@pytest.mark.parametrize("side", [6, 7])
@pytest.mark.parametrize(("inputs", "outputs", "count"), [(1, 1, 1), (33, 108, 13), (108, 40, 70), (512, 17, 5)])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_16_bits_are_closer_to_the_truth_than_torchs_bf16(in_16_bits, side, inputs, outputs, count, scale):
    layer, x = (
        Affine(normal(outputs, inputs, 3, 3), np.zeros(outputs)),
        scale * normal(count, side, side, inputs).clip(0),
    )
    operands = torch.from_numpy(x).permute(0, 3, 1, 2), torch.from_numpy(layer.weight)
    truth, by_torch = (
        functional.conv2d(*(each.to(dtype).double() for each in operands), padding=1).permute(0, 2, 3, 1).numpy()
        for dtype in (torch.float32, torch.bfloat16)
    )
    ours = Convolution(layer, side, relu=False, precision="bf16")(padded(x))[..., :outputs]
    assert 0 < np.linalg.norm(ours - truth) < np.linalg.norm(by_torch - truth)


@pytest.mark.parametrize("value", [1.0, -1.0, 0.0])
def test_16_bit_sums_do_not_overflow_when_inputs_and_weights_are_parallel(in_16_bits, value):
    layer, x = Affine(np.ones((16, 512, 3, 3), np.float32), np.zeros(16)), np.full((1, 6, 6, 512), value, np.float32)
    exact, rough = (Convolution(layer, 6, relu=False, precision=each)(x) for each in ("fp32", "bf16"))
    np.testing.assert_allclose(rough, exact, rtol=0.01, atol=1e-6)


@pytest.mark.parametrize("where", ["input", "weight"])
def test_16_bits_do_not_hide_nan(in_16_bits, where):
    layer, x = Affine(normal(16, 32, 3, 3), normal(16)), normal(1, 6, 6, 32)
    (x if where == "input" else layer.weight)[0, 2, 2, 2] = np.nan
    assert np.isnan(Convolution(layer, 6, relu=True, precision="bf16")(x)).any()


@pytest.mark.parametrize("is_custom", [False, True])
def test_a_network_in_bf16_is_close_to_fp32_in_any_batch(in_16_bits, is_custom):
    model = exported(lambda: PlainResNet(2, 40))[0] if is_custom else parse_model(STARTER_WEIGHTS.read())
    exact, rough = (Network(model, precision) for precision in ("fp32", "bf16"))
    assert 0 < np.abs(rough.evaluate(GAMES)[0] - exact.evaluate(GAMES)[0]).max() < 0.03
    assert_no_batch_changes_it(rough)


@pytest.mark.parametrize(
    ("machine", "features", "label"),
    [
        ("arm64", set(), "kernels-1"),
        ("aarch64", {"neon"}, "kernels-1"),
        ("x86_64", {"avx2", "fma"}, "kernels-1"),
        ("x86_64", {"sse2"}, "kernels-1 without fma"),
    ],
)
def test_only_an_old_x86_is_recorded_as_lacking_fma(machine, features, label, monkeypatch):
    monkeypatch.setattr(arithmetic.platform, "machine", lambda: machine)
    monkeypatch.setattr(arithmetic, "target_features", lambda: features)
    assert arithmetic.kernel_arithmetic.__wrapped__("fp32") == label


def test_layers_refuse_other_shapes_as_the_kernels_check_no_bounds():
    layer = Affine(normal(4, 20, 3, 3), normal(4))
    with pytest.raises(ValueError, match="cannot take"):
        Convolution(layer, 6, relu=True)(normal(1, 6, 6, 16))
    with pytest.raises(ValueError, match="cannot take"):
        Linear(Affine(normal(4, 20), normal(4)))(normal(1, 16))


def with_statistics(net, *inputs):
    """Give the network's BatchNorms non-trivial statistics, so that folding is tested, and return it in eval mode."""
    with torch.no_grad():
        for norm in net.modules():
            if isinstance(norm, nn.BatchNorm2d):
                norm.momentum = 1.0
        net(*inputs)
    return net.eval()


def assert_no_batch_changes_it(network):
    logits, values = network.evaluate(GAMES * 4)
    for size in (1, 2, 7, 17):
        part_logits, part_values = network.evaluate(GAMES[-size:])
        assert (part_logits == logits[-size:]).all() and (part_values == values[-size:]).all()


@pytest.mark.parametrize(
    "layout",
    [
        "starter",
        Layout("planes-1", 0, 5),
        Layout("planes-2", 2, 20),
        Layout("reference", 8, 108, {"policy": 2, "value": 1}),
        Layout("reference", 1, 8, {"policy": 1, "value": 18, "understanding": 1}, gated=True),
        Layout("reference", 1, 8, {"value": 1}),
    ],
    ids=str,
)
def test_a_tower_plays_as_it_trains_in_any_batch(layout):
    net = parse_model(STARTER_WEIGHTS.read()).tower() if layout == "starter" else new_tower(layout)
    inputs = [torch.from_numpy(part) for part in net.encode(STATES)]
    net = net.eval() if layout == "starter" else with_statistics(net, *inputs)
    network = Network(Model.of(net))
    assert_plays(network, *net(*inputs)[:2])
    assert_no_batch_changes_it(network)


def test_nan_is_not_hidden_by_a_relu():
    model = Model.of(new_tower(Layout("planes-1", 1, 8)))
    model.tensors["conv0.weight"][0, 0, 0, 0] = torch.nan
    with pytest.raises(ArenaError, match="NaN"):
        Network(model).evaluate(GAMES)


STARTERS_OUTPUTS = """
import hashlib, sys
from players.networks.backends.cpu import target as compiler
if lanes := int(sys.argv[1]):
    compiler.vector_lanes, compiler.layers.folder = lambda: lanes, None
from arena.bench.bare import _positions
from players.agents.builtins import builtin
from players.inference.service import CPU_SERVICE
outputs = CPU_SERVICE.evaluator(builtin("starter").agent).evaluate_states(_positions(29))
print(hashlib.sha256(b"".join(part.tobytes() for part in outputs)).hexdigest(), "torch" in sys.modules)
"""
STARTERS_DIGEST = b"8f00541432c9accf9aaea5fea55acb2e8fa423e096a4d93e32131fe5225199be"
"""What that script prints under release 3 on x86. Every CPU with fused multiply-add must give the same."""


def test_every_length_of_vector_gives_the_same_bits_and_needs_no_torch():
    runs = [
        subprocess.Popen([sys.executable, "-c", STARTERS_OUTPUTS, lanes], stdout=subprocess.PIPE)
        for lanes in ("0", "4", "8", "16")
    ]
    (said,) = {run.communicate(timeout=PATIENCE)[0] for run in runs}
    assert said.split() == [STARTERS_DIGEST, b"False"]


class Varied(nn.Module):
    """A network that mixes many layer patterns. The CPU kernels support only some of its convolutions."""

    def __init__(self, side):
        super().__init__()
        self.side = side
        self.stem = nn.Conv2d(8, 12, 3, padding="same", bias=False)
        self.norm, self.before = nn.BatchNorm2d(12, affine=False), nn.BatchNorm2d(12)
        self.first, self.second, self.third = (nn.Conv2d(12, 12, 3, padding=1) for _ in range(3))
        self.unfit = nn.Sequential(
            nn.Conv2d(12, 12, 3, padding=2, dilation=2),
            nn.Conv2d(12, 12, 3, padding=1, groups=3),
            nn.Conv2d(12, 12, 3, padding=1, padding_mode="circular"),
            nn.Conv2d(12, 12, 5, padding=2),
        )
        self.gate, self.narrow = nn.Linear(12, 12), nn.Conv2d(12, 2, 1)
        self.policy, self.value = nn.Linear(2 * side * side, 61), nn.Linear(12, 1)

    def forward(self, x):
        x = functional.relu(self.norm(self.stem(x[:, : 8 * self.side**2].reshape(-1, 8, self.side, self.side))))
        x = x + self.first(torch.relu(self.before(x)))
        y = self.second(x)
        y += self.third(x)
        x = functional.silu(y * self.gate(y.mean((2, 3))).sigmoid()[:, :, None, None] + self.unfit(x))
        return {"policy": self.policy(self.narrow(x).flatten(1)), "value": self.value(x.amax((2, 3))).tanh()}


class WritesThroughAView(nn.Module):
    """A network with an in-place clamp on a view.

    The clamp never changes a value in these tests, so comparing outputs could not reveal that the kernels omit it.
    """

    def __init__(self):
        super().__init__()
        self.first, self.second, self.head = (
            nn.Conv2d(8, 8, 3, padding=1),
            nn.Conv2d(8, 8, 3, padding=1),
            nn.Linear(288, 62),
        )

    def forward(self, x):
        x = self.first(x[:, :288].reshape(-1, 8, 6, 6))
        x[:, :4].clamp_(max=100)
        y = self.head(self.second(x).flatten(1))
        return y[:, :61], y[:, 61].tanh()


def exported(make):
    torch.manual_seed(0)
    net = with_statistics(make(), BATCH)
    outputs = net(BATCH)
    return checked(Model.of(net)), list(outputs.values()) if isinstance(outputs, dict) else outputs


@pytest.mark.parametrize(
    ("make", "in_kernels"),
    [(lambda: PlainResNet(2, 20), 5), (lambda: Varied(6), 4), (lambda: Varied(5), 0), (WritesThroughAView, 0)],
)
def test_a_users_convolutions_go_to_the_kernels_where_they_fit(make, in_kernels, monkeypatch):
    model, expected = exported(make)
    network, sizes, call = Network(model), [], Convolution.__call__
    assert_plays(network, *expected)
    assert_no_batch_changes_it(network)
    monkeypatch.setattr(Convolution, "__call__", lambda self, x, *skip: sizes.append(len(x)) or call(self, x, *skip))
    network.evaluate(GAMES[:3])
    assert sizes == [3] * in_kernels


@pytest.mark.parametrize("fault", [lambda x: x * 1.01, lambda x: x[:, :1]], ids=["wrong", "failing"])
def test_a_rewritten_graph_that_differs_is_not_used(fault, monkeypatch):
    model, expected = exported(lambda: PlainResNet(1, 8))
    rewrite = programs.rewritten

    def faulty(*arguments):
        fast = rewrite(*arguments)
        return lambda batch, count: fast(fault(batch), count)

    monkeypatch.setattr(programs, "rewritten", faulty)
    assert_plays(Network(model), *expected)
