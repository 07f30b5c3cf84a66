"""Tests of reading a checkpoint's contents: the many ways to save a network, and the other data saved with it."""

import argparse
import collections
import copy
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import io
import logging
import os
import random
import re
import subprocess
import time
import uuid
import warnings
from pathlib import Path

import numpy as np
import omegaconf
import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize, prune

from players.networks.model import Model
from players.networks.reading import parse_model
from referee import ArenaError
from tests.support import reference_module

PLAIN, OTHER = (Model.of(reference_module(seed)).sha256 for seed in (0, 9))


def weights(seed=0):
    return reference_module(seed).state_dict()


def loaded(thing, key=None, **saving):
    torch.save(thing, buffer := io.BytesIO(), **saving)
    return parse_model(buffer.getvalue(), key=key)


def prefixed(prefix, seed=0):
    return {prefix + name: tensor for name, tensor in weights(seed).items()}


class DotDict(dict):
    def __init__(self, **items):
        super().__init__(**items)
        self.__dict__ = self


class history(list):
    pass


class Tags(set):
    pass


Size = collections.namedtuple("Size", "blocks channels")


@dataclasses.dataclass
class Holder:
    class Mode(enum.Enum):
        FAST = 1

    held: object

    def rate(self, step):
        return 1.0


@dataclasses.dataclass(slots=True)
class Slotted:
    held: object


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def spring():
    Path("sprung").touch()


@functools.cache
def extras():
    optimizer = torch.optim.Adam([parameter := nn.Parameter(torch.ones(3))])
    parameter.sum().backward()
    optimizer.step()
    schedulers = torch.optim.lr_scheduler
    return {
        "cfg": omegaconf.OmegaConf.create({"lr": 0.1, "net": {"sizes": [1, 2], "rate": "${lr}"}}),
        "containers": [DotDict(a=1), history([1]), Tags("a"), Size(1, 8), collections.deque([1], 5), frozenset("a")],
        "counts": [collections.Counter("aab"), collections.defaultdict(list, a=[1]), {(1, 2): 3, Holder.Mode.FAST: 4}],
        "types": [nn.ReLU, torch.optim.SGD, int, type(None), torch.float16, Holder.Mode, print, torch.relu, os.getcwd],
        "callables": [Holder(1).rate, functools.partial(print, end=""), functools.partial(torch.optim.Adam, lr=1)],
        "values": [datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC), decimal.Decimal(1), fractions.Fraction(1, 3)],
        "more": [
            uuid.UUID(int=1),
            re.compile("a"),
            range(3),
            b"\xff",
            bytearray(2),
            time.gmtime(0),
            ...,
            1j,
            Slotted(1),
        ],
        "system": [
            logging.getLogger("a"),
            os.terminal_size((1, 1)),
            argparse.Namespace(out=Path("x")),
            torch.Size([1]),
        ],
        "numpy": [np.arange(3), np.float32(1), np.random.default_rng(0), np.random.RandomState(0), np.array([None])],
        "rng": [
            random.Random(0),
            torch.Generator().get_state(),
            torch.eye(2).to_sparse(),
            torch.ones(1, device="meta"),
        ],
        "optimizer": optimizer,
        "lr_schedulers": [
            schedulers.OneCycleLR(optimizer, 0.1, total_steps=5).state_dict(),
            schedulers.MultiStepLR(optimizer, [1]).state_dict(),
            schedulers.ReduceLROnPlateau(optimizer),
        ],
        "own function": Calls(spring),
        "loss": torch.tensor(0.5),
    }


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("protocol", [1, 2, 4, 5])
def test_anything_may_be_saved_beside_the_weights(protocol, zipped):
    beside = extras() if protocol > 1 else {"args": argparse.Namespace(a=DotDict(b=1))}
    model = loaded({**beside, "model": weights()}, pickle_protocol=protocol, _use_new_zipfile_serialization=zipped)
    assert (model.sha256, model.notes) == (PLAIN, ())
    assert not Path("sprung").exists()


@pytest.mark.parametrize("call", [(os.mkdir, "sprung"), (exec, "1"), (subprocess.Popen, ["true"]), (print, "hello")])
@pytest.mark.parametrize("protocol", [2, 5])
def test_a_file_that_gives_commands_is_refused(call, protocol):
    with pytest.raises(ArenaError, match="would run code"):
        loaded({"model": weights(), "x": Calls(*call)}, pickle_protocol=protocol)
    assert not Path("sprung").exists()


def inside_keys(wrapper, after=r"(resblocks0\.0\.|conv0\.|value_fc\.)"):
    return {re.sub(after, rf"\1{wrapper}.", name): tensor for name, tensor in weights().items()}


def with_wrapped_block():
    net = reference_module()
    net.resblocks0[0] = nn.DataParallel(net.resblocks0[0])
    return net


FORMS = {
    "a dict subclass": lambda: DotDict(model=DotDict(**weights())),
    "an object's attribute": lambda: Holder(weights()),
    "a slot": lambda: Slotted(weights()),
    "a named tuple": lambda: Size(weights(), 8),
    "parameters": lambda: reference_module().state_dict(keep_vars=True),
    "compiled layers": lambda: inside_keys("_orig_mod"),
    "checkpointed layers": lambda: inside_keys("_fsdp_wrapped_module._checkpoint_wrapped_module"),
    "a compiled tower": lambda: inside_keys("_orig_mod", r"(resblocks0\.)"),
    "a compiled module": lambda: torch.compile(reference_module(), backend="eager"),
    "a module with a wrapped block": with_wrapped_block,
    "channels last": lambda: reference_module().to(memory_format=torch.channels_last),
    "views of a larger storage": lambda: {name: torch.stack([t + 1, t])[1] for name, t in weights().items()},
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_the_same_weights(form):
    model = loaded(FORMS[form]())
    assert (model.sha256, model.notes) == (PLAIN, ())


def test_a_block_that_is_used_twice_is_read_twice():
    net = reference_module(blocks=2)
    net.resblocks0[1] = net.resblocks0[0]
    assert loaded(net).sha256 == Model.of(net).sha256


@pytest.mark.parametrize("copy_name", ["EMA", "bestModel", "model_ema", "SWA_net", "emamodel", "Teacher", "whatever"])
def test_the_main_network_is_taken_and_the_key_takes_another(copy_name):
    both = {copy_name: weights(9), "model": weights()}
    model = loaded(both)
    assert model.sha256 == PLAIN and "took the one under `model`" in model.notes[0]
    assert (loaded(both, copy_name).sha256, loaded(both, copy_name.upper()).notes) == (OTHER, ())
    with pytest.raises(ArenaError, match=f"key='x' names no network; the file has `{copy_name}`, `model`"):
        loaded(both, "x")


def test_of_two_networks_with_equal_claims_neither_is_taken_unasked():
    both = {"doctor": weights(9), "plague": weights()}
    with pytest.raises(ArenaError, match=r"several networks \(`doctor`, `plague`\); choose one with key"):
        loaded(both)
    assert loaded(both, "plague").sha256 == PLAIN


def test_copies_are_recognised_by_whole_words():
    assert loaded({"fold_schema": weights(), "old": weights(9)}).sha256 == PLAIN
    assert loaded({"best": (shared := weights()), "model": shared}, "model").sha256 == PLAIN
    assert loaded(prefixed("ema.", 9) | weights()).sha256 == PLAIN


def test_a_lightning_checkpoint():
    state = prefixed("ema.module.", 9) | prefixed("net._orig_mod.") | {"criterion.weight": torch.ones(61)}
    checkpoint = {"state_dict": state, "optimizer_states": [{"state": {0: {"exp_avg": torch.ones(2)}}}]}
    model = loaded(checkpoint)
    assert model.sha256 == PLAIN and model.notes[1].endswith("network: `state_dict.criterion.weight`")
    assert loaded(checkpoint, "ema").sha256 == OTHER
    with pytest.raises(ArenaError, match="matches more than one"):
        loaded(checkpoint, "state_dict")


@pytest.mark.parametrize("name", ["criterion.weight", "ce.weight", "bce.pos_weight", "log_vars", "conv0.total_ops"])
def test_stray_tensors_are_named(name):
    model = loaded(weights() | {name: torch.ones(61)})
    assert model.sha256 == PLAIN and f"`{name}`" in model.notes[0]


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("relu0.weight", [1]),
        ("norm.weight", [8]),
        ("fc2.weight", [4, 4]),
        ("resblocks0.0.gamma", [8]),
        ("conv0.A", [2]),
        ("pos_embed", [1, 8, 7, 7]),
        ("logit_scale", []),
        ("normaliser.mean", [24]),
    ],
)
def test_other_layers_are_refused(name, shape):
    with pytest.raises(ArenaError, match=f"`{name}` is a layer or parameter"):
        loaded(weights() | {name: torch.ones(shape)})


def test_a_missing_bias_is_zero_only_if_nothing_could_stand_for_it():
    state = weights()
    bias = state.pop("conv0.bias")
    assert not loaded(state | {"criterion.weight": torch.ones(61)}).tensors["conv0.bias"].any()
    for name in ("conv0.bias_orig", "offset", "stem.bias"):
        with pytest.raises(ArenaError, match=f"`{name}`"):
            loaded(state | {name: bias})


IN_PARTS = {
    "pruned weight": lambda layer: prune.l1_unstructured(layer, "weight", 0.4),
    "pruned bias": lambda layer: prune.l1_unstructured(layer, "bias", 0.4),
    "old weight norm": nn.utils.weight_norm,
    "old spectral norm": nn.utils.spectral_norm,
    "pruned weight norm": lambda layer: prune.l1_unstructured(nn.utils.weight_norm(layer), "weight_g", 0),
    "weight norm": parametrizations.weight_norm,
    "weight norm by column": functools.partial(parametrizations.weight_norm, dim=1),
    "weight norm of the whole": functools.partial(parametrizations.weight_norm, dim=None),
    "spectral norm": parametrizations.spectral_norm,
}


@pytest.mark.parametrize("scheme", IN_PARTS)
@pytest.mark.parametrize("name", ["conv0", "value_fc", "policy_conv"])
def test_parameters_in_parts_are_reassembled_exactly(scheme, name):
    torch.manual_seed(0)
    net = reference_module().eval()
    layer, expected = net.get_submodule(name), copy.deepcopy(net)
    with warnings.catch_warnings(action="ignore"):
        IN_PARTS[scheme](layer)
    with torch.no_grad():
        for parameter in layer.parameters():
            parameter.mul_(torch.rand_like(parameter) + 0.5)
        for _ in range(2):  # Each hook recomputes its parameter before a forward pass.
            layer(torch.zeros(1, 49) if name == "value_fc" else torch.zeros(1, layer.in_channels, 7, 7))
        expected.get_submodule(name).load_state_dict({"weight": layer.weight, "bias": layer.bias})
    for thing in [net.state_dict()] if parametrize.is_parametrized(layer) else [net.state_dict(), net]:
        model = loaded(thing)
        assert model.sha256 == Model.of(expected).sha256 and "reassembled" in model.notes[0]


@pytest.mark.parametrize("parameter", ["weight", "bias"])
def test_an_unknown_parametrization_is_refused_by_name(parameter):
    net = reference_module()
    parametrize.register_parametrization(net.conv0, parameter, nn.Softplus())
    with pytest.raises(ArenaError, match=f"`conv0.parametrizations.{parameter}.original` belongs to a parametrization"):
        loaded(net.state_dict())


class Swish(nn.Module):
    pass


class StandardisedConv(nn.Conv2d):
    pass


def changed(path, value):
    net = reference_module()
    owner, _, attribute = path.rpartition(".")
    setattr(net.get_submodule(owner), attribute, value)
    return net


@pytest.mark.parametrize(
    ("path", "value", "named"),
    [
        ("relu", nn.LeakyReLU(), "`relu` is a `LeakyReLU`"),
        ("resblocks0.0.act", Swish(), "`resblocks0.0.act` is a `Swish`"),
        ("relu0", nn.Tanh(), "Tanh"),
        ("relu0", nn.Identity(), "Identity"),
        ("pool", nn.AvgPool2d(3, 1, 1), "AvgPool2d"),
        ("resblocks0.0.f", nn.functional.gelu, "`f` set to `gelu`"),
        ("f", torch.sigmoid, "`f` set to `sigmoid`"),
        ("f", functools.partial(nn.functional.leaky_relu, negative_slope=0.1), "leaky_relu"),
        ("activation", "mish", "mish"),
        ("conv0", StandardisedConv(24, 8, 3, padding=1), "StandardisedConv"),
        ("bn0", nn.InstanceNorm2d(8, affine=True, track_running_stats=True), "InstanceNorm2d"),
        ("bn0.eps", 1e-3, "`bn0` has eps=0.001"),
        ("conv0.stride", (2, 2), "stride"),
        ("conv0.padding", (0, 0), "padding"),
        ("value_conv.padding", (1, 1), "padding"),
        ("resblocks0.0.conv2.dilation", (2, 2), "dilation"),
        ("resblocks0.0.conv1.padding_mode", "circular", "padding_mode='circular'"),
        ("value_fc._forward_hooks", {0: spring}, "forward hook .*spring"),
    ],
)
def test_a_module_that_differs_is_refused_by_name(path, value, named):
    with pytest.raises(ArenaError, match=named):
        loaded({"model": nn.DataParallel(changed(path, value))})


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("relu0", nn.ReLU()),
        ("tanh", nn.Tanh()),
        ("value_act", nn.Tanh()),
        ("resblocks0.0.drop", nn.Dropout2d()),
        ("resblocks0.0.downsample", None),
        ("resblocks0.0.shortcut", nn.Sequential()),
        ("ce", nn.CrossEntropyLoss()),
        ("act", nn.functional.relu),
        ("act", torch.relu),
        ("bn0", nn.SyncBatchNorm(8)),
        ("bn0.momentum", 0.5),
        ("conv0.padding", "same"),
    ],
)
def test_a_module_that_computes_the_same_is_taken(path, value):
    assert loaded(changed(path, value)).sha256 == PLAIN


def test_a_layer_chained_to_the_network_is_refused():
    assert loaded(nn.Sequential(reference_module())).sha256 == PLAIN
    with pytest.raises(ArenaError, match="`0` is a `Sigmoid`"):
        loaded(nn.Sequential(nn.Sigmoid(), reference_module()))


def test_a_quantised_network_is_called_so():
    with warnings.catch_warnings(action="ignore"):
        dynamic = torch.ao.quantization.quantize_dynamic(reference_module().eval(), {nn.Linear})
        static = weights() | {"conv0.weight": torch.quantize_per_tensor(weights()["conv0.weight"], 0.1, 0, torch.qint8)}
        integers = weights() | {"conv0.weight": weights()["conv0.weight"].to(torch.int8)}
        for thing in (dynamic, dynamic.state_dict(), static, integers):
            with pytest.raises(ArenaError, match="quantised"):
                loaded(thing)


def test_damage_gives_one_line():
    torch.save(reference_module(), buffer := io.BytesIO(), _use_new_zipfile_serialization=False)
    chance = random.Random(0)
    for _ in range(60):
        data = bytearray(buffer.getvalue())
        data[chance.randrange(len(data) // 2)] = chance.randrange(256)
        try:
            parse_model(bytes(data))
        except ArenaError as error:
            assert "\n" not in str(error)


def test_the_sample_faults(shared):
    def read(name, **options):
        return parse_model((shared / name).read_bytes(), **options).sha256

    plain = read("models/state_dict.pt")
    for name in ("pruned_bias", "average_first", "config_objects", "compiled_blocks", "loss_weight"):
        assert read(f"faults/{name}.pt") == plain
    assert read("faults/average_first.pt", key="EMA") != plain
    for name, cause in (
        ("leaky_relu.pt", "LeakyReLU"),
        ("claims_huge.pt", "limit"),
        ("claims_huge.safetensors", "limit"),
    ):
        with pytest.raises(ArenaError, match=cause):
            read(f"faults/{name}")
