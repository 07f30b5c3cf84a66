"""Test fixtures: common idioms in network code, and global torch settings that a calling application may
have changed.
"""

import contextlib
import copy
import functools
import logging
import random
import sys
import threading

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from players import encode
from tests.players.networks.routes import GAMES

INPUTS = "rules-1"
PLANES = torch.from_numpy(encode(GAMES, INPUTS))


class AttributeDict(dict):
    def __getattr__(self, name):
        return self[name]


class Idiomatic(nn.Module):
    """A small convolutional network, written with each of the `idioms` that it is given."""

    def __init__(self, idioms=()):
        super().__init__()
        self.idioms, self.arguments = sorted(idioms), [sorted(idioms)]
        self.args = AttributeDict(width=6) if "attribute dict" in idioms else None
        self.stem, self.norm = nn.Conv2d(28, 6, 3, padding=1), nn.BatchNorm2d(6)
        self.block, self.head = nn.Conv2d(6, 6, 3, padding=1), nn.Linear(216, 62)
        self.gain, self.ones = nn.Parameter(torch.tensor(0.5)), torch.ones(1, 1, 3, 3)
        if "lock" in idioms:
            self.lock, self.logger = threading.Lock(), logging.getLogger("net")
        if "lambda" in idioms:
            self.activation = lambda x: functional.dropout(x.relu(), 0.5, self.training) * self.gain

    def forward(self, x):
        if "sorts its batch" in self.idioms:
            order = x[:, :4].flatten(1).cumsum(1).sum(1).argsort()
            x = x[order]
        h = self.norm(self.stem(x))
        h = self.activation(h) if "lambda" in self.idioms else h.relu()
        if "neighbour mask" in self.idioms:
            h = h * (functional.conv2d(x[:, 9:10], self.ones, padding=1) > 0)
        if "in place" in self.idioms:
            h = h.clone()
            h += self.block(h)
        else:
            h = h + self.block(h)
        if "new tensor" in self.idioms:
            h = h + torch.ones(6, 1, 1)
        if "branches" in self.idioms and h.sum() > 1e9:
            h = -h
        if "loops" in self.idioms:
            h = torch.stack([h[row] for row in range(len(h))])
        width = self.args.width if self.args else 6
        y = self.head(h.view(len(h), width * 36) if "len" in self.idioms else h.flatten(1))
        if "sorts its batch" in self.idioms:
            y = y[order.argsort()]
        return y[:, :61], y[:, 61].tanh()


IDIOMS = ("attribute dict", "lock", "lambda", "sorts its batch", "neighbour mask", "in place", "new tensor", "len")
REFUSED = {"branches": "branches on a tensor's values", "loops": "loops over the batch"}


def trained(idioms=(), seed=0):
    """Return a network in train mode with batch-norm statistics, and its eval-mode outputs for `GAMES`."""
    torch.manual_seed(seed)
    net = Idiomatic(idioms)
    with torch.no_grad():
        net(PLANES)
        outputs = net.eval()(PLANES)
    return net.train(), outputs


def _closure(net):
    inner = net.forward
    net.forward = functools.wraps(inner)(lambda x: inner(x))


def _global(net):
    net.forward = eval("lambda x: inner(x)", {"inner": net.forward})


WRAPPERS = {
    "none": lambda net: None,
    "compile": lambda net: setattr(net, "forward", torch.compile(net.forward, backend="eager")),
    "compile in place": lambda net: net.compile(backend="eager"),
    "compiled layer": lambda net: setattr(net, "norm", torch.compile(net.norm, backend="eager")),
    "autocast": lambda net: setattr(net, "forward", torch.autocast("cpu", torch.bfloat16)(net.forward)),
    "partial": lambda net: setattr(net, "forward", functools.partial(type(net).forward, net)),
    "closure": _closure,
    "global": _global,
}


@contextlib.contextmanager
def _setting(read, write, value):
    before = read()
    write(value)
    try:
        yield
    finally:
        write(before)


def _precision(owner, value, default="none"):
    """Change a setting, then restore its default, since reading the setting returns only the inherited value."""
    return _setting(lambda: default, functools.partial(setattr, owner, "fp32_precision"), value)


CALLER_STATES = {
    "autocast": lambda: torch.autocast("cpu", torch.bfloat16),
    "float64": lambda: _setting(torch.get_default_dtype, torch.set_default_dtype, torch.float64),
    "tf32": lambda: _precision(torch.backends, "tf32"),
    "ieee": lambda: _precision(torch.backends, "ieee"),
    "ieee convolutions": lambda: _precision(torch.backends.cudnn.conv, "ieee", "tf32"),
    "bf16 products": lambda: _precision(torch.backends.mkldnn.matmul, "bf16"),
    "inference mode": torch.inference_mode,
    "no gradients": torch.no_grad,
    "meta device": lambda: torch.device("meta"),
}


def snapshot(net):
    """Return a snapshot, comparable with `==`, of all the state that registering must leave unchanged."""
    backends = torch.backends
    precisions = (backends, backends.cudnn, backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul)
    precisions += (backends.mkldnn, backends.mkldnn.conv, backends.mkldnn.matmul)
    return {
        "tensors": {
            name: (each.tolist(), each.dtype, each.requires_grad)
            for name, each in net.state_dict(keep_vars=True).items()
        },
        "layers": [
            (layer.training, {name: id(value) for name, value in vars(layer).items()}) for layer in net.modules()
        ],
        "modes": (torch.is_grad_enabled(), torch.is_inference_mode_enabled(), torch.is_autocast_enabled("cpu")),
        "defaults": (
            torch.get_default_dtype(),
            torch.get_default_device(),
            [each.fp32_precision for each in precisions],
        ),
        "random": (torch.get_rng_state().tolist(), random.getstate(), repr(np.random.get_state())),
        "python": (copy.copy(sys.path), copy.copy(sys.meta_path), len),
    }
