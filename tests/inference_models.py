"""Networks of every kind that an inference server must run, stored as the arena stores them."""

import hashlib
from pathlib import Path

import torch
from torch import nn

from arena.bench.custom_network import PlainResNet
from players.agents.specs import NetworkSpec
from players.networks.layout import Conventions, Heads, Layout
from players.networks.model import Model, new_tower
from records.db.weights import Weights
from tests import torchscript


class Assorted(nn.Module):
    """Convolutions of every form, and other common layers."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(24, 8, 5, padding="same", bias=False),
            nn.BatchNorm2d(8, affine=False),
            nn.SiLU(),
            nn.Conv2d(8, 8, (1, 3), padding=(0, 1)),
            nn.GroupNorm(2, 8),
            nn.Conv2d(8, 8, 3, padding=1, groups=4),
            nn.Conv2d(8, 6, 3, padding=2, dilation=2),
            nn.Conv2d(6, 8, 3),
            nn.Conv2d(8, 8, 3, stride=2, padding=1),
            nn.Flatten(),
            nn.Linear(72, 64),
            nn.BatchNorm1d(64),
            nn.LayerNorm(64),
        )

    def forward(self, x):
        y = self.layers(x)
        return {"policy": y[:, :61].softmax(1), "value": y[:, 61:]}


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(256, 8), nn.Linear(8, 62)
        self.layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)

    def forward(self, x):
        y = self.head(self.layer(self.embedding(x[:, :36].long())).mean(1))
        return y[:, :61], y[:, 61].tanh()


class DataDependent(nn.Module):
    """`nonzero` defeats both `vmap` and CUDA graphs."""

    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(809, 62)

    def forward(self, x):
        y = self.linear(x)
        y = y.index_fill(1, (self.linear.bias > 0.02).nonzero()[:, 0], 0.5)
        return y[:, :61], y[:, 61].tanh()


def _with_trained_norms(module):
    for layer in module.modules():
        if isinstance(layer, nn.modules.batchnorm._BatchNorm):
            layer.running_mean.normal_(0, 0.3)
            layer.running_var.uniform_(0.05, 0.5)
    return module.eval()


def _tower(layout):
    return lambda seed: Model.of(_with_trained_norms(new_tower(layout, seed)))


def _export(build, **layout):
    return lambda _seed: Model(Layout("export", **layout), module=_with_trained_norms(build())).exported()


def _traced(_seed):
    return Model.of(torchscript.trace(_with_trained_norms(PlainResNet(2, 32)), torch.zeros(2, 809)))


_BUILDERS = {
    "reference": _tower(Layout("reference", 2, 32, {"policy": 2, "value": 1, "valid": 1})),
    "value only": _tower(Layout("reference", 1, 6, {"value": 1})),
    "planes-1": _tower(Layout("planes-1", 1, 8)),
    "planes-2": _tower(Layout("planes-2", 1, 8)),
    "class": _export(lambda: PlainResNet(1, 8)),
    "small batches": _export(lambda: PlainResNet(1, 4), max_batch=8),
    "assorted": _export(
        Assorted,
        inputs="reference-1",
        outputs=Heads("policy", "value"),
        conventions=Conventions("probabilities", "wdl", "doctor", True),
    ),
    "attention": _export(Attention),
    "data-dependent": _export(DataDependent),
    "torchscript": _traced,
}
KINDS = list(_BUILDERS)


def model_of(kind, seed):
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        return _BUILDERS[kind](seed)


def spec_of(model, precision="fp32"):
    data = model.to_bytes()
    path = Path(digest := hashlib.sha256(data).hexdigest()).absolute()
    path.write_bytes(data)
    return NetworkSpec(4, 1, Weights(str(path), digest, model.parameters, model.layout.to_json()), precision)
