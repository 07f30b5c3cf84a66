"""A model: a layout with its weights, known by their hash, whatever file they came in."""

import hashlib
import json
import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import safetensors.torch
import torch
from torch import Tensor, nn

from players.networks import containers, reference
from players.networks.arena_net import ArenaNet
from players.networks.layout import Layout
from players.networks.tower import Tower
from referee.errors import ArenaError, one_line

_METADATA_KEY = "pathogen-arena"
_STEM = "conv0.weight"


@dataclass(frozen=True)
class Model:
    layout: Layout
    tensors: dict[str, Tensor] = field(default_factory=dict)
    program: bytes = b""
    """The whole file, for somebody's own architecture."""
    notes: tuple[str, ...] = ()
    """What had to be assumed in reading it."""

    @classmethod
    def of(cls, tower: Tower) -> "Model":
        tensors = {
            name: tensor.detach().to("cpu", torch.float32).contiguous().clone()
            for name, tensor in tower.state_dict().items()
            if tensor.is_floating_point()
        }
        return cls(tower.layout, tensors)

    @property
    def sha256(self) -> str:
        digest = hashlib.sha256(self.layout.to_json().encode() + self.program)
        for name, tensor in sorted(self.tensors.items()):
            digest.update(f"{name}{list(tensor.shape)}".encode() + tensor.numpy().astype("<f4").tobytes())
        return digest.hexdigest()

    @property
    def parameters(self) -> int:
        """For a program, an estimate from the size of its file."""
        counts = (tensor.numel() for name, tensor in self.tensors.items() if ".running_" not in name)
        return sum(counts) + len(self.program) // 4

    def to_bytes(self) -> bytes:
        return self.program or safetensors.torch.save(self.tensors, {_METADATA_KEY: self.layout.to_json()})

    def tower(self) -> Tower:
        """A trainable copy. Layers for which the model has no tensors get fresh weights."""
        if self.layout.is_program:
            raise ArenaError(f"a {self.layout} is no residual network, so it cannot be trained")
        return new_tower(self.layout, weights=self.tensors)


def new_tower(layout: Layout, seed: int = 0, weights: dict[str, Tensor] | None = None) -> Tower:
    """A tower with copies of `weights`, and torch's usual first weights in the layers that those leave out.

    It draws from a generator of its own, since torch's global one belongs to the program that calls the arena.
    """
    tower, generator = _empty_tower(layout), torch.Generator().manual_seed(seed)
    tensors = {name: tensor.clone() for name, tensor in (weights or {}).items()}
    for name, layer in tower.named_modules():
        if isinstance(layer, nn.BatchNorm2d):
            for part, first in nn.BatchNorm2d(layer.num_features).state_dict().items():
                tensors.setdefault(f"{name}.{part}", first)
        elif isinstance(layer, nn.Conv2d | nn.Linear) and f"{name}.weight" not in tensors:
            bound = math.prod(layer.weight.shape[1:]) ** -0.5
            for part, blank in layer.named_parameters():
                tensors[f"{name}.{part}"] = torch.empty(blank.shape).uniform_(-bound, bound, generator=generator)
    tower.load_state_dict(tensors, assign=True)
    return tower


def _empty_tower(layout: Layout) -> Tower:
    """The layers and their shapes, with no memory behind them."""
    with torch.device("meta"):
        return reference.ReferenceNet(layout) if layout.encoding == "reference" else ArenaNet(layout)


def read_model(path: Path, *, trust: bool = False, gated: bool = False) -> Model:
    try:
        return parse_model(path.read_bytes(), trust=trust, gated=gated)
    except OSError as error:
        raise ArenaError(one_line(error)) from None
    except ArenaError as error:
        raise ArenaError(f"{path}: {error}") from None


def parse_model(data: bytes, *, trust: bool = False, gated: bool = False) -> Model:
    container = containers.identify(data)
    if container == "torchscript" or container == "export":
        model = Model(Layout(container), program=data)
        if not trust:
            raise ArenaError(f"a {model.layout} can run code when loaded; pass --trust if you trust its source")
    elif container == "torch":
        model = _reference_model(containers.torch_contents(data), gated)
    else:
        tensors = containers.safetensors_contents(data)
        layout = _saved_layout(data)
        model = Model(layout, _fitted(layout, tensors)) if layout else _reference_model(tensors, gated)
    if gated and not model.layout.gated:
        raise ArenaError("--gated is for the reference's networks with a policy and an `understanding` head")
    return model


def _saved_layout(data: bytes) -> Layout | None:
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    text = (header.get("__metadata__") or {}).get(_METADATA_KEY)
    try:
        return msgspec.json.decode(text, type=Layout) if text else None
    except msgspec.DecodeError as error:
        raise ArenaError(f"its layout is unknown to this version of the arena ({error})") from None


def _reference_model(found: dict[str, Tensor], gated: bool) -> Model:
    stems = [name for name, tensor in found.items() if name.endswith(_STEM) and tensor.dim() == 4]
    prefixes = [stem.removesuffix(_STEM) for stem in stems if f"{stem.removesuffix(_STEM)}value_fc.weight" in found]
    if not prefixes:
        holds = f"its tensors begin {', '.join(list(found)[:3]):.100}" if found else "it holds no tensors"
        raise ArenaError(f"this is not a Pathogen network: it has no `conv0` and `value_fc` ({holds})")
    prefix = min(prefixes, key=lambda prefix: bool(re.search(r"ema|swa|best|target|old|prev", prefix)))
    tensors = {name.removeprefix(prefix): tensor for name, tensor in found.items() if name.startswith(prefix)}
    blocks = {match[1] for name in tensors if (match := re.match(r"resblocks0\.(\d+)\.", name))}
    convolutions = {head: tensors.get(f"{head}_conv.weight") for head in reference.HEADS}
    heads = {head: len(conv) for head, conv in convolutions.items() if conv is not None and conv.dim()}
    could_gate = {"policy", "understanding"} <= heads.keys()
    layout = Layout("reference", len(blocks), len(tensors[_STEM]), {"value": 1} | heads, gated and could_gate)
    notes = []
    if len(prefixes) > 1:
        notes.append(f"the file holds {len(prefixes)} networks; took the one under `{prefix.rstrip('.')}`")
    if could_gate and not gated:
        notes.append("assumed that the policy is not gated by the `understanding` head; if it is, use --gated")
    return Model(layout, _fitted(layout, tensors), notes=tuple(notes))


def _fitted(layout: Layout, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """The tensors as float32, once they are known to be just those that `layout` needs."""
    if (
        not 0 <= layout.blocks <= len(tensors)
        or layout.channels < 1
        or not layout.heads.keys() <= reference.HEADS.keys()
    ):
        raise ArenaError("its tensors do not fit its layout")
    needed = {name: blank for name, blank in _empty_tower(layout).state_dict().items() if blank.is_floating_point()}
    fitted = {}
    for name, blank in needed.items():
        tensor = tensors.get(name)
        if tensor is None and re.search(r"conv\d?\.bias$", name):
            tensor = torch.zeros(blank.shape)
        if tensor is None:
            raise ArenaError(f"`{name}` is missing from this {layout}")
        if tensor.shape != blank.shape:
            raise ArenaError(f"`{name}` has shape {list(tensor.shape)}, but a {layout} needs {list(blank.shape)}")
        if tensor.is_meta or tensor.layout != torch.strided or not tensor.is_floating_point():
            raise ArenaError(f"`{name}` is no plain floating-point tensor")
        fitted[name] = tensor.to(torch.float32).contiguous().clone()
        if not fitted[name].isfinite().all():
            raise ArenaError(f"`{name}` holds NaN or infinite weights")
    layers = (name for name in tensors if name.endswith(".weight") and not name.endswith(f".{_STEM}"))
    nested = tuple(name.removesuffix(_STEM) for name in tensors if name.endswith(f".{_STEM}"))
    if unknown := [name for name in layers if name not in needed and not name.startswith(nested)]:
        raise ArenaError(f"`{unknown[0]:.80}` is a layer that a {layout} does not have")
    return fitted
